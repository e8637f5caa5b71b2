import type { Memory } from '../../../src/domain/admission/memory';
import type { Known, Told } from '../../../src/domain/admission/situation';
import type { Entry } from '../ledger';

/** An operation as admission sees it, with what is true of it whatever the ledger thinks. */
export interface Operation extends Known {
  reports: Told[];
  entry: Entry;
  /** The wish whose call made it. */
  wish: string;
  /** The provider made an object for it. */
  made: boolean;
  /** Its intent's first ID was cancelled, and that was answered "nothing happened". */
  saidNone?: boolean;
}

/** A user's message. */
export interface Request {
  conversation: string;
  /** What it asks for: one wish, or one for each finding. */
  wishes: string[];
  firstSeenAt: number;
  holds: { targetHash: string; intent: string }[];
  /** When it was sent, the user had been told how everything before it had ended. */
  informedUpTo?: number;
}

/** One run of a model. A request always has its runs: when one ends, a regenerated one takes its place. */
export interface Run {
  request: number;
  memory: Memory;
  /** Kept apart from the rules' memory: the operations that its calls were answered with, and those that it saw succeed. */
  called: string[];
  sawSucceed: string[];
}

export interface World {
  /** Counts the moves that are given a time. Only the order of times matters. */
  now: number;
  operations: Operation[];
  requests: Request[];
  runs: Run[];
  wishes: number;
  /** The operations whose end the user has been told, in any conversation. */
  told: string[];
  interventions: number;
  /** The newest version of the action that any caller has used. */
  version: 1 | 2;
}

export type Property =
  | 'never more objects than wishes'
  | 'no wish is dropped in silence'
  | 'a wish that nothing stands against is served'
  | 'no answer is false'
  | 'nothing is sent without leave'
  | 'a refused call is not sent';

/** Times appear only as the comparisons that the rules can make, so that worlds which differ in no other way are one. */
export function fingerprint({ operations, requests, runs, wishes, told, interventions, version }: World) {
  let text = `${wishes} ${interventions} ${version} ${told.toSorted()}`;
  for (const one of operations) {
    const { intent, generation, argumentsHash, targetHash, namedBy, request, follows, wish, closedAt } = one;
    text += `|${intent} ${generation} ${argumentsHash} ${targetHash} ${namedBy} ${request} ${follows} ${wish}`;
    text += ` ${one.entry.id} ${+one.made}${+!one.saidNone}`;
    if (closedAt !== null) text += operations.map(({ createdAt }) => +(closedAt >= createdAt)).join('');
    if (one.summary.withdrawnIn) text += requests.map(({ firstSeenAt }) => +(firstSeenAt > closedAt!)).join('');
    for (const { conversation, status, at } of one.reports) {
      text += ` ${conversation}${status}${requests.map(({ firstSeenAt }) => +(at < firstSeenAt)).join('')}`;
    }
  }
  for (const { conversation, wishes, holds, informedUpTo } of requests) {
    text += `/${conversation} ${wishes} ${informedUpTo} ${holds.map(({ targetHash, intent }) => targetHash + intent)}`;
  }
  const memories = runs.map(({ request, memory: { own, ends, returned }, called, sawSucceed }) => {
    // Nothing that a run remembers of a failure makes a difference.
    const live = operations.filter(({ summary }) => summary.cause !== 'rejected');
    const marks = ({ id }: Operation) =>
      `${id}${+own.has(id)}${ends.get(id)}${returned.get(id)}${+called.includes(id)}${+sawSucceed.includes(id)}`;
    return `${request} ${live.map(marks)}`;
  });
  return `${text}#${memories.sort().join('#')}`;
}
