import type { Details, Failure, Flag, Obstacle, ResultProblem, Stall } from './events';
import { hasDoubt, type State } from './state';

const EFFECTS = {
  awaiting_approval: 'none',
  pending: 'possible',
  processing: 'possible',
  succeeded: 'happened',
  failed: 'none',
  cancelled: 'none',
  unknown: 'possible',
  abandoned: 'possible',
} as const;

export type Status = keyof typeof EFFECTS;
export type Effect = (typeof EFFECTS)[Status];
export const STATUSES = Object.keys(EFFECTS) as [Status, ...Status[]];

/** Why an operation has not succeeded. */
export type Cause = Failure | Obstacle | Stall | 'uncertain';

/** What is true of an operation. */
export interface Outcome<Result = unknown> {
  operationId: string;
  status: Status;
  effect: Effect;
  /** This call found the operation already there, and started nothing. */
  repeat: boolean;
  attempts: number;
  needsOperator: boolean;
  objectId?: string;
  result?: Result;
  /** What a success left undone, in the action's own words. */
  caveat?: string;
  /** A success whose result could not be kept. */
  resultProblem?: ResultProblem;
  /** A success that an operator must look at. */
  flag?: Flag;
  /** Only its caller can run it, as with a wrapped tool. It cannot be retried or resent by anyone else. */
  callerOnly?: true;
  /** The operation that retries this one. Read it before you tell anyone that nothing happened. */
  retriedAs?: string;
  error?: { code: Cause; message: string };
}

/** The projection: the part of an outcome that follows from events alone, and holds no personal data. */
export interface Summary {
  status: Status;
  attempts: number;
  needsOperator: boolean;
  objectId?: string;
  resultProblem?: ResultProblem;
  flag?: Flag;
  callerOnly?: true;
  cause?: Cause;
  detailSeq?: number;
}

const SENTENCES: Record<Cause, string> = {
  rejected: 'The provider rejected the request.',
  attempts_exhausted: 'All attempts are used up.',
  expired: 'It was not approved or sent in time.',
  not_executed: 'An operator found that it did not happen.',
  abandoned: 'An operator closed it without finding out whether it happened.',
  cancelled: 'It was cancelled, so nothing more is sent.',
  denied: 'A person denied it.',
  not_authorized: 'It is no longer authorized, so nothing more is sent.',
  prerequisite_failed: 'An operation that had to succeed first did not.',
  superseded: 'The operation that this one retries succeeded after all.',
  uncertain: 'A request may have taken effect. Recovery is under way.',
  restored: 'The ledger was restored from a backup and may have lost an attempt.',
  no_keys: 'The provider has no idempotency keys, so a resend could do it twice.',
  key_spent: 'The provider stored a failure under the key and would only replay it.',
  key_expired: 'The provider may have forgotten the key, so a resend could do it twice.',
  clock_stepped:
    "The ledger's clock stepped back, so the key may be older than it seems, and a resend could do it twice.",
  stalled: 'No worker has been able to take its next step.',
  unknown_action: 'The worker does not know this action. It runs once a worker is started with it.',
  schema_mismatch:
    "The worker's version of the action would not have made this payload. It runs once a worker with the caller's version takes it.",
  prepare_failed: "The action's prepare step failed.",
  authorize_failed: "The action's authorize step threw.",
  needs_approval_failed: "The action's needsApproval step threw.",
  call_over: 'The call that made it is over, and nobody else can run it.',
  local_error: 'The tool reported an error. It reaches nothing outside itself, so nobody is asked to look.',
  caller: 'It is approved, and runs when the same call is made again.',
  paused: 'An operator paused this action.',
  erased: 'The request was erased, so there is nothing to send.',
  prerequisites: 'It waits for operations that must succeed first.',
};

export function summarize(state: State): Summary {
  const { closed, operatorNeeded, stalled, flag, resultProblem, detailSeq } = state;
  const doubt = hasDoubt(state);
  const status = closed?.status ?? (doubt ? 'unknown' : state.awaitsApproval ? 'awaiting_approval' : 'pending');
  const openCause = operatorNeeded?.why ?? stalled?.why ?? (doubt ? 'uncertain' : undefined);
  return defined({
    status,
    attempts: state.attempts.length,
    needsOperator: operatorNeeded !== undefined || flag !== undefined,
    objectId: state.objectIds[0],
    resultProblem,
    flag,
    callerOnly: state.policy.callerOnly,
    cause: closed ? ('why' in closed ? closed.why : undefined) : openCause,
    detailSeq,
  });
}

export function toOutcome(operationId: string, summary: Summary, details: Details = {}, repeat = false): Outcome {
  const { status, cause, detailSeq: _, ...rest } = summary;
  const outcome: Outcome = { operationId, status, effect: EFFECTS[status], repeat, ...rest };
  if (status === 'succeeded' && details.result !== undefined) outcome.result = details.result;
  if (status === 'succeeded' && details.caveat) outcome.caveat = details.caveat;
  if (cause) {
    const said = details.message ? ` Last answer: ${details.message}` : details.reason && ` Reason: ${details.reason}`;
    outcome.error = { code: cause, message: SENTENCES[cause] + (said ?? '') };
  }
  return outcome;
}

/** "It failed" alone would be a false answer about a wish that a retry may have granted since. */
export function withSuccessor(outcome: Outcome, retriedAs: string | null | undefined): Outcome {
  if (!retriedAs) return outcome;
  const error = outcome.error && {
    ...outcome.error,
    message: `It was retried as ${retriedAs}. ${outcome.error.message}`,
  };
  return { ...outcome, retriedAs, ...(error && { error }) };
}

export const isClosed = ({ status }: { status: Status }): boolean =>
  status !== 'awaiting_approval' && status !== 'pending' && status !== 'processing' && status !== 'unknown';

/** Whether it closed with an object at the provider, or with no proof that there is none. */
export const mayHaveHappened = ({ status }: { status: Status }): boolean =>
  status === 'succeeded' || status === 'abandoned';

export const needsPerson = ({ status, needsOperator }: { status: Status; needsOperator: boolean }): boolean =>
  needsOperator || status === 'awaiting_approval';

/** Whether waiting for the operation is over. */
export const isAtRest = (summary: Summary): boolean => isClosed(summary) || needsPerson(summary);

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
