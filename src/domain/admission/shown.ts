// What the model that makes a call knows of an earlier operation, and what that leaves of the operation's hold.
import { stillHolds, type Status } from '../operation/outcome';
import { areApart } from './apart';
import { hasOwnResult, type OfRequest } from './memory';
import type { Call, Known, RequestFacts, TurnCall } from './situation';

export function ofRequest({ id, toolCallId, action, argumentsHash, undelivered, closedAt, summary }: Known): OfRequest {
  const { status, callerOnly = false } = summary;
  return { operationId: id, status, callerOnly, toolCallId, action, argumentsHash, undelivered, closedAt };
}

/** Whether this run has seen for itself how an operation of its request ended. */
export function hasSeenEnd(operation: Known | OfRequest, turn: TurnCall): boolean {
  const made = 'summary' in operation ? ofRequest(operation) : operation;
  // Nobody knows how an abandoned write ended, so the next call may well be a second try at it.
  if (made.status === 'abandoned') return false;
  return stillHolds(turn.seen.get(made.operationId), made.status) || hasOwnResult(made, turn.answeredCalls);
}

/**
 * Whether an operation that would hold a call still does. One that the model has not been shown holds every call, since
 * any of them may be the same wish in new words. Once it has been, the model has no cause to ask for it by another name.
 */
export function isInTheWay(operation: Known, request: RequestFacts, call: Call, turn: TurnCall): boolean {
  const shownAs = statusesShown(operation, request, turn);
  if (operation.summary.status === 'errored') return !shownAs.includes('errored');
  const wasShown = shownAs.length > 0 || turn.own?.has(operation.id) === true;
  return !wasShown || holdsOnceShown(operation, call, turn);
}

export function holdsOnceShown({ summary, about }: Known, call: Call, turn: TurnCall): boolean {
  return summary.status !== 'errored' && !(turn.untargeted && areApart(about, call.about));
}

/** In this run, or in a turn of this conversation that was finished before this request arrived. */
function statusesShown(operation: Known, { firstSeenAt }: RequestFacts, turn: TurnCall): Status[] {
  const { id, request, summary, reports = [] } = operation;
  const inEarlierTurns = reports.filter(
    ({ conversation, at }) => conversation === turn.conversation && at < firstSeenAt,
  );
  const asOwn = request === turn.request && hasSeenEnd(operation, turn) ? summary.status : undefined;
  const elsewhere = [turn.shown?.get(id), turn.proxy?.told?.get(id), asOwn].filter((one) => one !== undefined);
  return [...inEarlierTurns.map(({ status }) => status), ...elsewhere];
}
