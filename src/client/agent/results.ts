import type { Effect, Outcome, Status } from '../../domain/outcome';

export type RefusalReason = 'invalid_input' | 'not_authorized' | 'conflict' | 'held' | 'skipped';

/** The operation that stands in a call's way. Of another conversation's, only the state is shown. */
export interface Earlier {
  operationId: string;
  status: Status;
  effect: Effect;
  objectId?: string;
  result?: unknown;
  /** What it sent, or will send. */
  sent?: unknown;
}

/** This call did nothing. */
export interface Refusal {
  status: 'refused';
  reason: RefusalReason;
  effect: 'none';
  message: string;
  earlier?: Earlier;
}

/** The ledger did not answer, so the call may have been accepted. */
export interface Unanswered {
  status: 'unknown';
  effect: 'possible';
  message: string;
  operationId?: undefined;
}

export type Told<Result = unknown> = Outcome<Result> & { message: string };

/** What a model is given for a call. `message` says what is true and what to do. */
export type TurnResult<Result = unknown> = Told<Result> | Refusal | Unanswered;

const LEAVE_IT = 'Do not repeat it or work around it.';

const STATES: Record<Status, string> = {
  succeeded: 'was already done',
  failed: 'failed and did not happen',
  cancelled: 'was cancelled and did not happen',
  awaiting_approval: 'is waiting for a person to approve it',
  pending: 'is in progress and may have happened',
  unknown: 'may have happened and is being checked',
  abandoned: 'may have happened, and nobody could find out',
};

function sentenceFor({ status, repeat }: Outcome): string {
  if (status === 'succeeded') return repeat ? 'This was already done, and was not done again.' : 'Done.';
  const state = `This ${STATES[status]}.`;
  if (status === 'failed') return `${state} Tell the user why.`;
  if (status === 'cancelled') return `${state} ${LEAVE_IT}`;
  if (status === 'awaiting_approval') return `${state} It has not happened, and will run if approved. ${LEAVE_IT}`;
  return `${state} ${LEAVE_IT} Tell the user that it is not confirmed.`;
}

export const tell = (outcome: Outcome): Told => ({ ...outcome, message: sentenceFor(outcome) });

export const unanswered = (): Unanswered => ({
  status: 'unknown',
  effect: 'possible',
  message: `This may have happened: its record cannot be reached. ${LEAVE_IT} Tell the user that it is not confirmed.`,
});

const refusal = (reason: RefusalReason, why: string): Refusal => ({
  status: 'refused',
  reason,
  effect: 'none',
  message: `This call did nothing. ${why}`,
});

export const unreadable = (problem: string): Refusal => refusal('invalid_input', `${problem}. Correct the arguments.`);

export const forbidden = (): Refusal => refusal('not_authorized', `It is not authorized. ${LEAVE_IT}`);

export const skipped = (): Refusal =>
  refusal('skipped', 'An action called before it has not succeeded. Read that result before you go on.');

export function blocked(reason: 'conflict' | 'held', earlier: Earlier): Refusal {
  const which = reason === 'conflict' ? 'The same action with other arguments' : 'An earlier action on the same target';
  const why = `${which} (${earlier.operationId}) ${STATES[earlier.status]}. ${LEAVE_IT}`;
  return { ...refusal(reason, `${why} Tell the user; another one needs a new request from them.`), earlier };
}
