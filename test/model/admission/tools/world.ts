import type { Memory } from '../../../../src/domain/admission/memory';
import type { Known, Told } from '../../../../src/domain/admission/situation';
import type { Status } from '../../../../src/domain/operation/outcome';
import type { Entry } from '../../ledger';
import type { Wish } from './wishes';

/** A wish in one of its wordings. */
export interface Ask {
  wish: Wish;
  wording: number;
}

/** An operation as admission sees it, with what is true of it whatever the ledger thinks. */
export interface Operation extends Known, Ask {
  reports: Told[];
  entry: Entry;
  message: number;
  /** The provider has an object for it. */
  made: boolean;
  /** A reply was lost, which is the one reason to ask a person. */
  wasLost?: boolean;
  isInner?: boolean;
}

type Statuses = Readonly<Record<string, Status>>;

/** One run of a model. All but `memory` is what the model itself has read, which the rules never touch. */
export interface Run {
  memory: Memory;
  /** Every operation that it was shown, in refusals too. */
  read: Statuses;
  /** Those that were the answer to a call of its own, in the order in which it learnt their present status. */
  answered: Statuses;
  /** Of those, the ones whose answer was the tool's own result. */
  firstHand: string[];
  /** Of wishes that are in order, how many it believes to be done. */
  done: number;
  /** How often it has looked, with a call that only reads, since its latest write. */
  looks: number;
  /** The offer that its latest write got. */
  offered?: { input: string; again: string };
  /** Behind the proxy: the value of the last offer that it took, and the errors that another tool's write followed. */
  spent?: string;
  outdated: string[];
}

/** A message that has arrived. */
export interface Request {
  wishes: Wish[];
  firstSeenAt: number;
  /** The intents that have held it. */
  holds: string[];
  /** What the user had been told when it arrived, in each chat. */
  knew: Heard[];
  run?: Run;
}

export interface Heard {
  chat: string;
  id: string;
  status: Status;
}

export interface World {
  /** Only the order of times matters. */
  now: number;
  operations: Operation[];
  requests: Request[];
  heard: Heard[];
  faults: number;
}

export type Property =
  | 'never more objects than wishes'
  | 'no answer is false'
  | 'a wish that nothing stands against is served'
  | 'no step is needless'
  | 'nobody is paged without doubt'
  | 'nothing is sent without leave';

const heardIn = (heard: Heard[]) => heard.map(({ chat, id, status }) => chat + id + status).sort();

export function fingerprint({ operations, requests, heard, faults }: World) {
  let text = `${faults} ${heardIn(heard)}`;
  for (const { wish, wording, message, entry, made, reports } of operations) {
    text += `|${wish.name} ${wording} ${message} ${entry.id} ${+made}`;
    for (const { conversation, status, at } of reports) {
      text += ` ${conversation}${status}${requests.map(({ firstSeenAt }) => +(at < firstSeenAt)).join('')}`;
    }
  }
  for (const { holds, knew, run } of requests) {
    text += `/${holds.toSorted()} ${heardIn(knew)}`;
    if (!run) continue;
    const { own, ends, returned, shown, answeredCalls, offer } = run.memory;
    // The order in which a run saw its writes end is part of what it knows.
    text += `#${[...ends.keys()]} ${Object.keys(run.answered)} ${run.done} ${run.looks} ${run.memory.looks} ${offer} ${run.offered?.again} ${run.spent} ${run.outdated}`;
    for (const { id } of operations) {
      text += ` ${+own.has(id)}${+answeredCalls.has(id)}${ends.get(id)}${returned.get(id)}${shown.get(id)}`;
      text += `${run.read[id]}${run.answered[id]}${+run.firstHand.includes(id)}`;
    }
  }
  return text;
}

export const textOf = ({ wish, wording }: Ask) => JSON.stringify(wish.inputs[wording]);

export function withRun(world: World, message: number, run: Run | undefined): World {
  return { ...world, requests: world.requests.with(message, { ...world.requests[message]!, run }) };
}
