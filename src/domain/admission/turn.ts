import { isClosed, mayHaveHappened } from '../operation/outcome';
import { speakerOf, speakers } from './generations';
import { isOnTarget } from './recognize';
import type { Admission, Call, Known, RequestFacts, TurnCall } from './situation';

/** How long a success that the user has not been told of holds new writes to its target. */
export const UNREPORTED_WINDOW = 24 * 3_600_000;

/**
 * Whether a model's call, which is no exact repeat, is a second wish or the first one over again. The call itself
 * cannot show that: a model that asks again has a new tool-call ID, and often new words.
 */
export function admitInTurn<Operation extends Known>(
  operations: readonly Operation[],
  request: RequestFacts,
  call: Call,
  turn: TurnCall,
): Admission<Operation> {
  const rivals = call.actionKey ? [] : operations;
  const onTarget = rivals.filter((operation) => isOnTarget(operation, call));
  const own = speakers(onTarget.filter((operation) => operation.request === turn.request));
  // A person can weigh a second write against one that has ended, but not against one that is still under way.
  const mayAskAbout = (operation: Known): boolean => turn.ask && isClosed(operation.summary);

  const conflicting = findConflict(own);
  if (conflicting && !mayAskAbout(conflicting)) return { kind: 'conflict', operation: conflicting };

  // The user who got a timeout, and types "try again" while the first is still in flight or in doubt.
  const inScope = onTarget.filter((operation) => !turn.sharedTarget || operation.conversation === turn.conversation);
  const open = inScope.filter(({ summary }) => !isClosed(summary));
  const underWay = open.find(({ conversation }) => conversation === turn.conversation) ?? open[0];
  if (underWay) return { kind: 'held', operation: underWay };

  const unreported = inScope.filter((operation) => isUnreported(operation, request, turn)).sort(latestFirst);
  const earlier = conflicting ?? unreported[0] ?? findHold(rivals, request, call);
  if (earlier && !mayAskAbout(earlier)) return { kind: 'held', operation: earlier };

  // One question at a time for each target, so that a looping model cannot fill the inbox.
  const asked = onTarget.find(({ follows, summary }) => follows !== null && summary.status === 'awaiting_approval');
  if (earlier && asked) return { kind: 'held', operation: asked };

  // "You were refunded" must not go out behind a refund that failed.
  if (turn.queuedBehindFailure) return { kind: 'skipped' };
  return { kind: 'new', follows: earlier, ordinal: own.length };
}

/** A model that rewords its call, or a run that is regenerated, must not write again. One that corrects a failure may. */
function findConflict<Operation extends Known>(own: Operation[]): Operation | undefined {
  const writes = own.filter(({ summary }) => summary.status !== 'failed');
  return writes.find(({ summary }) => !isClosed(summary)) ?? writes.at(-1);
}

/**
 * It succeeded, but the reply was lost, so the user asks again. Only a reply that was delivered before this request
 * arrived counts: the user may have typed it while they were still waiting.
 */
function isUnreported(operation: Known, { now, firstSeenAt }: RequestFacts, turn: TurnCall): boolean {
  const { conversation, summary, reports = [] } = operation;
  if (conversation !== turn.conversation || !endedWithin(operation, UNREPORTED_WINDOW, now)) return false;
  return !reports.some((report) => report.status === summary.status && report.at < firstSeenAt);
}

/** A request that was held stays held. Otherwise it would run when it is regenerated, after the other has ended. */
function findHold<Operation extends Known>(
  operations: readonly Operation[],
  { holds }: RequestFacts,
  call: Call,
): Operation | undefined {
  const hold = holds.find(({ targetHash }) => call.targets.includes(targetHash));
  return hold && speakerOf(operations, hold.intent);
}

/** Whether it succeeded, or was abandoned, no longer than `period` ago. */
function endedWithin({ summary, closedAt }: Known, period: number, now: number): boolean {
  return mayHaveHappened(summary) && closedAt !== null && closedAt > now - period;
}

function latestFirst(a: Known, b: Known): number {
  return (b.closedAt ?? 0) - (a.closedAt ?? 0);
}
