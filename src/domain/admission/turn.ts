import { isUnderWay, mayHaveHappened, stillHolds } from '../operation/outcome';
import { speakerOf, speakers } from './generations';
import { sameContent } from './identity';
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
  // Two keys on one target are two intents. But a key says nothing about what a turn did before the action had one.
  const rivals = call.actionKey ? operations.filter(({ namedBy }) => namedBy === 'turn') : operations;
  const onTarget = rivals.filter((operation) => isOnTarget(operation, call));
  const own = speakers(onTarget.filter((operation) => operation.request === turn.request));
  // A person can weigh a second write against one that has ended, but not against one that is still under way.
  const mayAskAbout = (operation: Known): boolean => turn.ask && !isUnderWay(operation.summary);

  const conflicting = findConflict(own, turn);
  if (conflicting && !mayAskAbout(conflicting)) return { kind: 'conflict', operation: conflicting };

  const inScope = onTarget.filter((operation) => !turn.sharedTarget || operation.conversation === turn.conversation);
  // What this request has done is judged above, by what its run has seen.
  const ofOthers = inScope.filter((operation) => operation.request !== turn.request);
  const unreported = ofOthers.filter((operation) => isUnreported(operation, request, turn)).sort(latestFirst);
  // A refusal names them all, so that one reply can report them all.
  const heldBy = (operation: Operation): Admission<Operation> => ({
    kind: 'held',
    operation,
    others: unreported.filter((other) => other !== operation),
  });

  // The user who got a timeout, and types "try again" while the first is still in flight or in doubt.
  const open = inScope.filter(({ summary }) => isUnderWay(summary));
  const underWay = open.find(({ conversation }) => conversation === turn.conversation) ?? open[0];
  if (underWay) return heldBy(underWay);

  const cooling = onTarget.find((operation) => isCoolingDown(operation, request, call, turn));
  const earlier = conflicting ?? unreported[0] ?? cooling ?? findHold(rivals, request, call);
  if (earlier && !mayAskAbout(earlier)) return heldBy(earlier);

  // One question at a time for each target, so that a looping model cannot fill the inbox.
  const asked = onTarget.find(({ follows, summary }) => follows !== null && summary.status === 'awaiting_approval');
  if (earlier && asked) return heldBy(asked);

  // "You were refunded" must not go out behind a refund that failed.
  if (turn.queuedBehindFailure) return { kind: 'skipped' };
  return { kind: 'new', follows: earlier };
}

/**
 * The earlier write of this request that forbids the call, if any. A model that rewords its call must not write again,
 * and nor must a regenerated run. A run may correct a failure, or replace what it has itself withdrawn. Up to
 * `perRequest`, it may also write again once it has seen how every earlier write ended, since it can then only mean a
 * further write.
 */
function findConflict<Operation extends Known>(own: Operation[], turn: TurnCall): Operation | undefined {
  const writes = own.filter(({ summary }) => summary.status !== 'failed' && summary.withdrawnIn !== turn.request);
  // Nobody knows how an abandoned write ended, so the next call may well be a second try at it.
  const knowsEnd = ({ id, toolCallId, summary: { status, callerOnly } }: Known): boolean => {
    const hasResult = callerOnly && status === 'succeeded' && toolCallId && turn.answeredCalls?.has(toolCallId);
    return status !== 'abandoned' && (stillHolds(turn.seen.get(id), status) || Boolean(hasResult));
  };
  const open = writes.find(({ summary }) => isUnderWay(summary));
  if (open) return open;
  return writes.length >= turn.perRequest ? writes.at(-1) : writes.findLast((write) => !knowsEnd(write));
}

/**
 * Whether the user may not know that the operation succeeded, and so may be asking again: in the same chat, or in a new
 * one after a reload. Only a reply that was delivered before this request arrived counts, because the user may have
 * typed the request while they waited.
 */
function isUnreported(operation: Known, { now, firstSeenAt }: RequestFacts, turn: TurnCall): boolean {
  const { conversation, summary, reports = [] } = operation;
  if (conversation === null || !endedWithin(operation, UNREPORTED_WINDOW, now)) return false;
  const told = reports.filter((report) => stillHolds(report.status, summary.status) && report.at < firstSeenAt);
  return !told.some((report) => report.conversation === conversation || report.conversation === turn.conversation);
}

/** A model whose history was compacted has forgotten what it sent, though the user was told. */
function isCoolingDown(operation: Known, { now }: RequestFacts, call: Call, turn: TurnCall): boolean {
  const sentHere = operation.conversation === turn.conversation && sameContent(operation, call);
  return sentHere && turn.cooldown > 0 && endedWithin(operation, turn.cooldown, now);
}

/**
 * A request that was held stays held. Otherwise it would run when it is regenerated, after the other has ended. Only
 * withdrawing the other frees it.
 */
function findHold<Operation extends Known>(
  operations: readonly Operation[],
  { holds }: RequestFacts,
  call: Call,
): Operation | undefined {
  for (const { targetHash, intent } of holds) {
    const holder = speakerOf(operations, intent);
    if (!holder || holder.summary.withdrawnIn === call.turn?.request) continue;
    if (call.targets.includes(targetHash) || isOnTarget(holder, call)) return holder;
  }
  return undefined;
}

/** When the operation's sending ended. For one that is processing, that is when the provider accepted it. */
function endOf({ summary, closedAt }: Known): number {
  return closedAt ?? summary.processingSince ?? -Infinity;
}

/** Whether it succeeded, or was abandoned, no longer than `period` ago. */
function endedWithin(operation: Known, period: number, now: number): boolean {
  return mayHaveHappened(operation.summary) && endOf(operation) > now - period;
}

function latestFirst(a: Known, b: Known): number {
  return endOf(b) - endOf(a);
}
