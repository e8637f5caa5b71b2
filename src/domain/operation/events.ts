import type { Policy } from '../action/policy';

export const DECISIONS = ['executed', 'not_executed', 'resend', 'abandon'] as const;
export type Decision = (typeof DECISIONS)[number];

/** Why nothing more may be sent. */
export type Bar = 'cancelled' | 'denied' | 'not_authorized' | 'prerequisite_failed' | 'superseded';

/** Why a step that is due cannot be taken yet. It spends no attempt. */
export type Stall =
  'unknown_action' | 'schema_mismatch' | 'prepare_failed' | 'authorize_failed' | 'paused' | 'prerequisites' | 'erased';

/** Why doubt cannot be settled by a resend. */
export type Obstacle = Bar | 'restored' | 'no_keys' | 'key_spent' | 'key_expired' | 'attempts_exhausted' | 'stalled';

/** Why an operation closed without success. */
export type Failure = Bar | 'rejected' | 'attempts_exhausted' | 'expired' | 'not_executed' | 'abandoned';

export type Flag = 'contradiction' | 'second_object';
export type ResultProblem = 'invalid' | 'too_large' | 'unstorable';

/** Personal data and free text. It is stored beside its event, can be erased, and no rule reads it. */
export interface Details {
  result?: unknown;
  /** A result that failed the action's `output` schema. */
  invalidResult?: unknown;
  message?: string;
  reason?: string;
}

/** Word that the object exists. */
export interface Success {
  objectId?: string;
  requestId?: string;
  hasResult?: boolean;
  resultProblem?: ResultProblem;
  details?: Details;
}

export interface Setback {
  requestId?: string;
  keySpent?: boolean;
  retryAfter?: number;
  details?: Details;
}

interface Answered {
  attempt: number;
  /** The most outgoing writes seen with one method and URL. */
  writes: number;
}

export interface Claimed {
  type: 'claimed';
  policy: Policy;
  needsApproval: boolean;
  after: string[];
  toolCallId?: string;
}

export type Fact = { details?: Details } & (
  | Claimed
  | { type: 'policy_changed'; policy: Policy }
  | { type: 'approved'; by: string }
  | { type: 'prerequisites_met'; metAt: number }
  | { type: 'barred'; why: Bar; by?: string }
  | { type: 'stalled'; why: Stall }
  | { type: 'attempt_started'; attempt: number; key: string; deadline: number; token: string; worker: string }
  | ({ type: 'attempt_succeeded' } & Answered & Success)
  | ({ type: 'attempt_rejected'; retryable: boolean } & Answered & Setback)
  | ({ type: 'attempt_uncertain' } & Answered & Setback)
  | { type: 'attempt_expired'; attempt: number }
  | ({ type: 'lookup_found'; startedAt: number } & Success)
  // `basis` is the number of events when the lookup began; `clears` are the attempts that it proves did nothing.
  | { type: 'lookup_missed'; startedAt: number; basis: number; failed: boolean; clears: number[]; retryAfter?: number }
  | ({ type: 'confirmed'; source: string } & Success)
  | { type: 'operator_needed'; why: Obstacle }
  | { type: 'recheck_requested'; by: string }
  | ({ type: 'decision_recorded'; attempt: number; decision: Decision; by: string } & Success)
  | { type: 'decision_applied' }
  | { type: 'decision_refused' }
  // `claimedAt` is the time of the first claim, which may be among what was lost.
  | { type: 'restore_detected'; claimedAt?: number }
  | { type: 'flagged'; why: Flag }
  | { type: 'flag_cleared'; by: string }
  | { type: 'closed'; status: 'failed' | 'cancelled' | 'abandoned'; why: Failure }
);

/** A fact as the ledger holds it. `seq` counts from 1; times are milliseconds on the ledger's clock. */
export type Event = Fact & { seq: number; at: number };
