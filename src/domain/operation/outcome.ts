import { sentenceFor, type Cause } from './causes';
import type { Details, Flag, ResultProblem } from './events';
import { leadingObject } from './objects';
import { hasDoubt, isProcessing, type State } from './state';
import type { Status, Summary } from './summary';
import { backoffOf, waitingOf, type Waiting } from './waiting';

export type { Cause, Status, Summary };

const EFFECTS = {
  awaiting_approval: 'none',
  pending: 'possible',
  processing: 'possible',
  succeeded: 'happened',
  failed: 'none',
  cancelled: 'none',
  unknown: 'possible',
  abandoned: 'possible',
  errored: 'possible',
} as const satisfies Record<Status, string>;

export type Effect = (typeof EFFECTS)[Status];
export const STATUSES = Object.keys(EFFECTS) as [Status, ...Status[]];

/** What is true of an operation. */
export interface Outcome<Result = unknown> {
  operationId: string;
  status: Status;
  /** Whether it `happened`, has had no effect so far (`none`), or is `possible`. Go by this when you tell a user. */
  effect: Effect;
  /** This call found the operation already there, and started nothing. */
  repeat: boolean;
  /** How many attempts have passed the fence. */
  attempts: number;
  /** Whether it waits for an operator's decision, or has a flag. */
  needsOperator: boolean;
  /** The provider's ID of the object that it made. */
  objectId?: string;
  /** What `execute` or a lookup gave as the `result`. */
  result?: Result;
  /** What a success left undone, in the action's own words. */
  caveat?: string;
  /** A success whose result could not be kept. */
  resultProblem?: ResultProblem;
  /** Set when a report about its object was a surprise, such as a second object. An operator must look at it. */
  flag?: Flag;
  /** Since when it has been `processing`, on the ledger's clock. */
  processingSince?: number;
  /** It is `pending` and has not been sent yet. Without this, a request of a `pending` operation may be in flight. */
  waiting?: Waiting;
  /** Only its caller can run it, as with a wrapped tool. It cannot be retried or resent by anyone else. */
  callerOnly?: true;
  /** It is open, and no running worker has its action. It moves only when one starts, or in an inline call. */
  noWorker?: true;
  /** The operation that retries this one. Read it before you tell anyone that nothing happened. */
  retriedAs?: string;
  /** Why it has not succeeded. */
  error?: { code: Cause; message: string };
}

export function summarize(state: State): Summary {
  const { closed, operatorNeeded, flag } = state;
  const status = statusOf(state);
  const object = leadingObject(state.objects);
  return defined({
    status,
    attempts: state.attempts.length,
    needsOperator: operatorNeeded !== undefined || flag !== undefined,
    objectId: object?.id,
    resultProblem: object?.resultProblem,
    flag,
    callerOnly: state.policy.callerOnly,
    processingSince: closed ? undefined : object?.processingSince,
    backoff: status === 'pending' ? backoffOf(state) : undefined,
    withdrawnIn: status === 'cancelled' ? state.withdrawnIn : undefined,
    cause: causeOf(state, status),
    detailSeq: object?.detailSeq ?? state.detailSeq,
  });
}

function causeOf({ closed, operatorNeeded, stalled, callOver, decision }: State, status: Status): Cause | undefined {
  if (closed) return 'why' in closed ? closed.why : undefined;
  // Once its call is over, no recovery is under way, even if nobody has been asked yet.
  const doubt = callOver && decision?.applied !== false ? 'call_over' : 'uncertain';
  return operatorNeeded?.why ?? stalled?.why ?? (status === 'unknown' ? doubt : undefined);
}

function statusOf(state: State): Status {
  if (state.closed) return state.closed.status;
  if (isProcessing(state)) return 'processing';
  if (hasDoubt(state)) return 'unknown';
  return state.awaitsApproval ? 'awaiting_approval' : 'pending';
}

export function toOutcome(
  operationId: string,
  summary: Summary,
  details: Details = {},
  repeat = false,
  noWorker = false,
): Outcome {
  const { status, cause, detailSeq: _seq, backoff: _backoff, withdrawnIn: _request, ...rest } = summary;
  const effect = cause === 'disputed' ? 'possible' : EFFECTS[status];
  const outcome: Outcome = { operationId, status, effect, repeat, ...rest };
  if (noWorker) outcome.noWorker = true;
  if (isAccepted(summary) && details.result !== undefined) outcome.result = details.result;
  if (isAccepted(summary) && details.caveat) outcome.caveat = details.caveat;
  const said = details.message ? ` Last answer: ${details.message}` : details.reason && ` Reason: ${details.reason}`;
  if (cause) outcome.error = { code: cause, message: sentenceFor(cause, noWorker) + (said ?? '') };
  const waiting = waitingOf(summary, said, noWorker);
  if (waiting) outcome.waiting = waiting;
  return outcome;
}

/**
 * Names the retry of a failed operation. "It failed" alone would be a false answer if the retry has succeeded since.
 */
export function withSuccessor(outcome: Outcome, summary: Summary, retriedAs: string | null | undefined): Outcome {
  // The operation that follows a withdrawn one under its key is another wish, and no retry.
  if (!retriedAs || summary.withdrawnIn) return outcome;
  const error = outcome.error && {
    ...outcome.error,
    message: `It was retried as ${retriedAs}. ${outcome.error.message}`,
  };
  return { ...outcome, retriedAs, ...(error && { error }) };
}

/** Whether a request may yet be sent, or one that was sent has no known end. */
export const isUnderWay = ({ status }: { status: Status }): boolean =>
  status === 'awaiting_approval' || status === 'pending' || status === 'unknown';

export const isClosed = ({ status }: { status: Status }): boolean => status !== 'processing' && !isUnderWay({ status });

/** Whether the provider is known to have its object. */
export const isAccepted = ({ status }: { status: Status }): boolean =>
  status === 'succeeded' || status === 'processing';

/** Whether its sending ended with an object at the provider, or with no proof that there is none. */
export const mayHaveHappened = ({ status }: { status: Status }): boolean =>
  isAccepted({ status }) || status === 'abandoned';

/**
 * Whether a user who was told the status `told` needs no further news. One who heard "processing" expects the success.
 */
export const stillHolds = (told: Status | undefined, now: Status): boolean =>
  told === now || (told === 'processing' && now === 'succeeded');

export const needsPerson = ({ status, needsOperator }: { status: Status; needsOperator: boolean }): boolean =>
  needsOperator || status === 'awaiting_approval';

/** Whether waiting for the operation is over. A provider that answers later may take days. */
export const isAtRest = (summary: Summary): boolean => !isUnderWay(summary) || needsPerson(summary);

export type Notice = 'settled' | 'needs_person';

/** What the application must be told about a change. */
export function noticesFor(before: Summary | undefined, after: Summary): Notice[] {
  const moved = before?.status !== after.status;
  const notices: Notice[] = moved && isClosed(after) ? ['settled'] : [];
  const alreadyTold = before && needsPerson(before) && !moved && before.flag === after.flag;
  return needsPerson(after) && !alreadyTold ? [...notices, 'needs_person'] : notices;
}

function defined<T extends object>(value: T): T {
  const kept: Partial<T> = {};
  for (const key in value) if (value[key] !== undefined) kept[key] = value[key];
  return kept as T;
}
