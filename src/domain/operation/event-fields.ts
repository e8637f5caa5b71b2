// What several kinds of event say: why something came about, and what an answer held.

/** Why nothing more may be sent. */
export type Bar = 'cancelled' | 'denied' | 'not_authorized' | 'prerequisite_failed' | 'superseded';

/** Why a step that is due cannot be taken yet. It spends no attempt. */
export type Stall =
  | 'unknown_action'
  | 'schema_mismatch'
  | 'prepare_failed'
  | 'authorize_failed'
  | 'needs_approval_failed'
  | 'paused'
  | 'limit'
  | 'retry_after'
  | 'prerequisites'
  | 'caller'
  | 'erased';

/** Why an operator is needed: doubt that no resend can settle, or a provider that has not finished in time. */
export type Obstacle =
  | Bar
  | 'restored'
  | 'no_keys'
  | 'key_spent'
  | 'key_expired'
  | 'clock_stepped'
  | 'attempts_exhausted'
  | 'stalled'
  | 'call_over'
  | 'not_completed';

/**
 * The kind of a wrapped tool's error that claims nothing. `plain_error`: the request itself was wrong. `not_taken`: every
 * write was answered 429 or never left.
 */
export type ToolError = 'plain_error' | 'unclear_error' | 'not_taken';

/** Why an operation closed without success. Only 0.2 stored `local_error`. */
export type Failure =
  | Bar
  | 'rejected'
  | 'attempts_exhausted'
  | 'expired'
  | 'not_executed'
  | 'abandoned'
  | 'call_over'
  | 'local_error'
  | ToolError
  | 'failed_at_provider'
  | 'disputed';

export type Flag = 'contradiction' | 'second_object' | 'shared_object';
export type ResultProblem = 'invalid' | 'too_large' | 'unstorable';

/** Personal data and free text. It is stored beside its event, can be erased, and no rule reads it. */
export interface Details {
  /** The result came from a person or a webhook, through a process that did not have the action's `output` schema. */
  unchecked?: boolean;
  result?: unknown;
  /** A result that failed the action's `output` schema. */
  invalidResult?: unknown;
  caveat?: string;
  /** The JSON text of a payload with new defaults. */
  payload?: string;
  message?: string;
  reason?: string;
  /** The name of "the user" in the event's `by`. Readers are given it there. */
  user?: string;
}

/** A report that the object exists. */
export interface Success {
  objectId?: string;
  requestId?: string;
  /** The provider has it, and its result is still to come. */
  processing?: true;
  hasResult?: boolean;
  resultProblem?: ResultProblem;
  details?: Details;
}

/** What comes with an answer that is not a success. */
export interface Setback {
  requestId?: string;
  keySpent?: boolean;
  retryAfter?: number;
  details?: Details;
}
