import { STATUSES, type Effect, type Outcome, type Status } from '../domain/operation/outcome';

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
  /** With `held`: more operations on the target that the user has not been told of. */
  alsoEarlier?: Earlier[];
}

/** The ledger did not answer, so the call may have been accepted. */
export interface Unanswered {
  status: 'unknown';
  effect: 'possible';
  message: string;
  operationId?: undefined;
  earlier?: undefined;
}

export type Told<Result = unknown> = Outcome<Result> & {
  message: string;
  /** With `onExtra: 'ask'`: the operation because of which a person is asked about this one. */
  earlier?: Earlier;
};

/** What the status tool answers. `operations` is missing if the ledger did not answer. */
export interface StatusReport {
  operations?: (Told & { action: string })[];
  message: string;
}

/** What a model is given for a call. `message` says what is true and what to do. */
export type TurnResult<Result = unknown> = Told<Result> | Refusal | Unanswered;

const LEAVE_IT = 'Do not repeat it or work around it.';

const STATES: Record<Status, string> = {
  succeeded: 'was already done',
  failed: 'failed and did not happen',
  cancelled: 'was cancelled and did not happen',
  awaiting_approval: 'is waiting for a person to approve it',
  pending: 'is in progress and may have happened',
  processing: 'was accepted by the provider, and its result is still to come',
  unknown: 'may have happened',
  abandoned: 'may have happened, and nobody could find out',
};

const stateOf = (which: string, { operationId, status }: Earlier): string =>
  `${which} (${operationId}) ${STATES[status]}.`;

function sentenceFor({ status, repeat, retriedAs }: Outcome): string {
  if (status === 'failed' && retriedAs)
    return `This failed and was retried as ${retriedAs}. Check that one. ${LEAVE_IT}`;
  if (status === 'succeeded') return repeat ? 'This was already done, and was not done again.' : 'Done.';
  const state = `This ${STATES[status]}.`;
  if (status === 'failed') return `${state} Tell the user why.`;
  if (status === 'cancelled') return `${state} ${LEAVE_IT}`;
  if (status === 'awaiting_approval') return `${state} It has not happened, and will run if approved. ${LEAVE_IT}`;
  return `${state} ${LEAVE_IT} Tell the user that it is not confirmed.`;
}

export const tell = (outcome: Outcome): Told => ({ ...outcome, message: sentenceFor(outcome) });

export function asked(outcome: Outcome, earlier: Earlier): Told {
  return {
    ...outcome,
    message: `${stateOf('An earlier action on the same target', earlier)} ${sentenceFor(outcome)}`,
    earlier,
  };
}

export function statusReport(operations: (Told & { action: string })[]): StatusReport {
  const none = 'Nothing was found in this conversation. That says nothing of what was done outside it.';
  return { operations, message: operations.length > 0 ? 'Newest first. Nothing was changed.' : none };
}

export const statusUnread = (): StatusReport => ({
  message: 'The record cannot be reached, so any action called earlier may have happened. Do not repeat one.',
});

export const unanswered = (): Unanswered => ({
  status: 'unknown',
  effect: 'possible',
  message: `This may have happened: its record cannot be reached. ${LEAVE_IT} Tell the user that it is not confirmed.`,
});

/** A protected tool runs only behind the fence, so this much is known even without the ledger. */
export const notRun = (): Unanswered => ({
  ...unanswered(),
  message: `This call was not run, because its record cannot be reached. An earlier call of it may have happened. ${LEAVE_IT} Tell the user.`,
});

/** A protected tool threw. The model gets its words, which may be all that it can tell the user. */
export function inDoubtAfter(error: string, answer: TurnResult): TurnResult {
  const holdsNothing = 'error' in answer && answer.error?.code === 'local_error';
  const advice = holdsNothing ? 'Check before you repeat it.' : `${LEAVE_IT} Tell the user that it is not confirmed.`;
  return { ...answer, message: `The tool reported an error: ${error.slice(0, 2000)}\nIt may have happened. ${advice}` };
}

/** Whether a tool's output is one of Onceward's answers, such as a repeat or a refusal, and not the tool's own result. */
export function isAnswer(value: unknown): value is TurnResult {
  const { status, effect, message } = Object(value) as Record<string, unknown>;
  const hasStatus = status === 'refused' || STATUSES.includes(status as Status);
  return hasStatus && ['none', 'possible', 'happened'].includes(effect as string) && typeof message === 'string';
}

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

export const cutOff = (): Refusal => unreadable('The response was cut off before its arguments were complete');

export const noSuchTool = (): Refusal => refusal('invalid_input', 'There is no tool of this name.');

export function blocked(reason: 'conflict' | 'held', earlier: Earlier, others: Earlier[] = []): Refusal {
  const which = reason === 'conflict' ? 'The same action with other arguments' : 'An earlier action on the same target';
  const more = others.length > 0 ? ' Others on that target are listed in alsoEarlier.' : '';
  const refused = { ...refusal(reason, `${stateOf(which, earlier)}${more} ${LEAVE_IT} Tell the user.`), earlier };
  return others.length > 0 ? { ...refused, alsoEarlier: others } : refused;
}

/** The action's checks refuse arguments that once made an operation, often because that operation has done its work. */
export function refusedNow(reason: 'not_authorized' | 'invalid_input', earlier: Earlier): Refusal {
  const why = reason === 'not_authorized' ? 'It is not authorized now.' : 'Its arguments are not accepted now.';
  const state = stateOf('An earlier call with the same arguments', earlier);
  return { ...refusal(reason, `${why} ${state} ${LEAVE_IT} Tell the user.`), earlier };
}

/** The fault is the host's, so other arguments would not help. */
export const misnamed = (problem: string): Refusal => refusal('invalid_input', `${problem}. Tell the user.`);
