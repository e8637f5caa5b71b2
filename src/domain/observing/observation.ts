// A call that was only watched, and the operation that it would have been.
import type { About } from '../admission/apart';
import type { Shown } from '../admission/memory';
import type { Known, Told } from '../admission/situation';
import type { Cause, Status } from '../operation/outcome';

/** What the guard would have done in place of running a call. */
export type Stop =
  'repeat' | 'conflict' | 'held' | 'offer' | 'approval' | 'skipped' | 'invalid_input' | 'misconfigured';

/** What the rules make of a call. With no `stopped` it would have run. */
export interface Finding {
  stopped: Stop | null;
  inWay: string | null;
  inWayStatus: Status | null;
  /** It is held by an earlier request of its conversation, whose turn was never finished. */
  unfinished: boolean;
  /** The model could have had it run by making the call once more. */
  passable: boolean;
  /** What the guard's answer would have told the model of earlier calls. It is null until the call is weighed. */
  named: Shown[] | null;
}

/** Times are on the ledger's clock, and names are keyed hashes. */
export interface Observation extends Finding {
  id: string;
  action: string;
  /** When the guard would have weighed it. */
  at: number;
  deadline: number;
  status: Status;
  cause: Cause | null;
  endedAt: number | null;
  finishedAt: number | null;
  conversation: string;
  request: string;
  run: string;
  beginsResponse: boolean;
  /** If it would have waited in its turn's queue, the first call of that line. */
  behind: string | null;
  person: string | null;
  actorHash: string | null;
  argumentsHash: string | null;
  targetHash: string | null;
  intent: string | null;
  about: About;
  toolCallId: string | null;
  undelivered: boolean;
}

/** Whether the guard would have made an operation of it, at once or when the model asked again. */
export const isOperation = ({ stopped, passable }: Finding): boolean => stopped === null || passable;

export function statusAt({ status, endedAt, deadline }: Observation, now: number): Status {
  if (endedAt !== null && endedAt <= now) return status;
  return now < deadline ? 'pending' : 'unknown';
}

/** When the guard would have answered the call: it waits no longer than the deadline. */
export const answeredAt = ({ endedAt, deadline }: Observation): number => Math.min(endedAt ?? Infinity, deadline);

/** The operation that the call would have been answered with, if any: its own, or the one that it repeats. */
export function answerTo(one: Observation): Shown | undefined {
  if (isOperation(one)) return { operationId: one.id, status: statusAt(one, answeredAt(one)) };
  return one.stopped === 'repeat' ? one.named?.[0] : undefined;
}

/** The operations that a ledger would have held at the time `now`. Both lists are oldest first. */
export function operationsAt(observations: readonly Observation[], now: number): Known[] {
  const reports = reportsAt(observations, now);
  return observations.filter(isOperation).map((one, index) => {
    const status = statusAt(one, now);
    const isClosed = status !== 'pending' && status !== 'unknown';
    const cause = isClosed ? (one.cause ?? undefined) : undefined;
    return {
      id: one.id,
      action: one.action,
      intent: one.intent ?? one.id,
      // Only their order counts.
      generation: index,
      namedBy: one.intent ? 'action' : 'turn',
      argumentsHash: one.argumentsHash as string,
      payloadHash: one.argumentsHash as string,
      targetHash: one.targetHash as string,
      conversation: one.conversation,
      request: one.request,
      follows: null,
      toolCallId: one.toolCallId,
      undelivered: one.undelivered,
      about: one.about,
      actorHash: one.actorHash,
      summary: { status, cause, attempts: 1, needsOperator: false, callerOnly: true },
      createdAt: one.at,
      closedAt: isClosed ? one.endedAt : null,
      erased: false,
      reports: reports.get(one.id) ?? [],
    };
  });
}

/** A finished turn has reported all that its calls were answered with. */
function reportsAt(observations: readonly Observation[], now: number): Map<string, Told[]> {
  const reports = new Map<string, Told[]>();
  for (const one of observations) {
    const { conversation, finishedAt: at } = one;
    if (at === null || at > now) continue;
    for (const { operationId, status } of [answerTo(one) ?? [], one.named ?? []].flat()) {
      reports.set(operationId, [...(reports.get(operationId) ?? []), { conversation, status, at }]);
    }
  }
  return reports;
}
