import { STATUSES, type Outcome, type Status } from '../../domain/operation/outcome';

export type RefusalReason = 'invalid_input' | 'not_authorized' | 'conflict' | 'held' | 'skipped';

type Shown = 'objectId' | 'result' | 'caveat' | 'waiting' | 'callerOnly';

/** The operation that stands in a call's way. Of another conversation's, only the state is shown. */
export interface Earlier extends Pick<Outcome, 'operationId' | 'status' | 'effect' | Shown> {
  /** Why it failed, errored or was cancelled. */
  error?: Outcome['error'];
  /** What it sent, or will send. */
  sent?: unknown;
  /** From the MCP proxy: it went to a server with the same command and another environment, so perhaps another account. */
  otherEnvironment?: true;
}

/** This call did nothing. */
export interface Refusal {
  status: 'refused';
  reason: RefusalReason;
  effect: 'none';
  message: string;
  earlier?: Earlier;
  /** More operations that stand in the call's way. */
  alsoEarlier?: Earlier[];
  /** With `held`: the call may be a second wish, and the model can have it run after all. `message` says how. */
  again?: string;
}

/** The ledger did not answer, so the call may have been accepted. */
export interface Unanswered {
  status: 'unknown';
  effect: 'possible';
  message: string;
  operationId?: undefined;
  earlier?: undefined;
}

export type OutcomeAnswer<Result = unknown> = Outcome<Result> & {
  message: string;
  /** With `onExtra: 'ask'`: the operation because of which a person is asked about this one. */
  earlier?: Earlier;
};

/** An operation that waits for the user's yes or no. */
export interface Question {
  operationId: string;
  action: string;
  /** The call that the framework asks about. */
  toolCallId?: string;
  /** Exactly what a yes sends. */
  payload: unknown;
  /** With `onExtra: 'ask'`: the operation that this one would be a second of. */
  earlier?: Earlier;
  /** All of that in plain text, for the user. */
  message: string;
}

/** What the status tool answers. `operations` is missing if the ledger did not answer. */
export interface StatusReport {
  operations?: (OutcomeAnswer & { action: string })[];
  message: string;
}

/** What came of an attempt to cancel. */
export interface Withdrawal {
  /** True only if the operation did not happen and never will. */
  cancelled: boolean;
  /** How it stands now. It is missing if it was not found, or the ledger did not answer. */
  operation?: Earlier;
  message: string;
}

/** What a model is given for a call. `message` says what is true and what to do. */
export type TurnResult<Result = unknown> = OutcomeAnswer<Result> | Refusal | Unanswered;

/** Whether a tool's output is one of Onceward's answers, such as a repeat or a refusal, and not the tool's own result. */
export function isAnswer(value: unknown): value is TurnResult {
  const { status, effect, message } = Object(value) as Record<string, unknown>;
  const hasStatus = status === 'refused' || STATUSES.includes(status as Status);
  return hasStatus && ['none', 'possible', 'happened'].includes(effect as string) && typeof message === 'string';
}

/** The operations that an answer tells of. It may come from a model's history, so nothing in it is certain. */
export function operationsNamedIn(answer: TurnResult): Pick<Outcome, 'operationId' | 'status'>[] {
  return [answer, answer.earlier, (answer as Refusal).alsoEarlier].flat().filter(isOfOperation);
}

export function isOfOperation(value: unknown): value is OutcomeAnswer {
  const { operationId, status } = Object(value) as OutcomeAnswer;
  return typeof operationId === 'string' && STATUSES.includes(status);
}
