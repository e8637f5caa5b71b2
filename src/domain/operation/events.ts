import type { Policy } from '../action/policy';
import type { KeptRequest } from '../ending/evidence';
import type { Bar, Details, Failure, Flag, Obstacle, Setback, Stall, Success, ToolError } from './event-fields';

export type * from './event-fields';

export const DECISIONS = ['executed', 'not_executed', 'resend', 'abandon'] as const;
export type Decision = (typeof DECISIONS)[number];

interface Answered {
  attempt: number;
  /** The most times that one write was seen to leave: with one method and URL, or by a redirect that got no answer. */
  writes: number;
  /** The HTTP writes of a wrapped tool, and those of an action whose resend was stopped. */
  requests?: KeptRequest[];
}

/** The operation was admitted, and its request frozen. Always the first event. */
export interface Claimed {
  type: 'claimed';
  policy: Policy;
  needsApproval: boolean;
  /** Whether the caller's version of the action had a `needsApproval`. 0.1 does not say. */
  hasApprovalRule?: boolean;
  after: string[];
  toolCallId?: string;
  /** The fingerprint of the schema that made the payload. 0.1 has none. */
  schema?: string;
  /** The failed operation that this one retries, and who asked for that. */
  retryOf?: string;
  by?: string;
  /** It was made in the caller's own transaction. */
  inTransaction?: boolean;
}

/** A deploy changed the action's limits, or made its contract stricter. */
export interface PolicyChanged {
  type: 'policy_changed';
  policy: Policy;
}

/** A newer schema has defaults that the payload lacked. The payload in the details replaces it. */
export interface DefaultsFrozen {
  type: 'defaults_frozen';
  schema: string;
}

/** The worker's `needsApproval` asks for a person, though the caller's did not. */
export interface ApprovalRequired {
  type: 'approval_required';
}

/** A person allowed it to run. */
export interface Approved {
  type: 'approved';
  by: string;
}

/** Everything in its `after` has succeeded, the last of them at `metAt`. */
export interface PrerequisitesMet {
  type: 'prerequisites_met';
  metAt: number;
}

/** Nothing more may be sent. This does not close an operation that is in flight or in doubt. */
export interface Barred {
  type: 'barred';
  why: Bar;
  by?: string;
  /** The keyed hash of the request in which a model withdrew its own operation. */
  request?: string;
}

/** A step is due and cannot be taken yet. */
export interface Stalled {
  type: 'stalled';
  why: Stall;
  /** When the provider's wait ends, or about when the limit will have room for it. */
  until?: number;
}

/** The fence was won: the holder of `token` may send one request, before `deadline`. */
export interface AttemptStarted {
  type: 'attempt_started';
  attempt: number;
  key: string;
  deadline: number;
  token: string;
  worker: string;
}

export interface AttemptSucceeded extends Answered, Success {
  type: 'attempt_succeeded';
}

/** The request certainly did nothing. */
export interface AttemptRejected extends Answered, Setback {
  type: 'attempt_rejected';
  retryable: boolean;
  /** The refusal was a replay, and so speaks for these other attempts under its key. */
  clears?: number[];
}

/** The request may have taken effect, which leaves doubt. */
export interface AttemptUncertain extends Answered, Setback {
  type: 'attempt_uncertain';
}

/** A wrapped tool reported an ordinary error. Nothing shows that it had an effect, and nothing proves that it had none. */
export interface AttemptErrored extends Answered, Setback {
  type: 'attempt_errored';
  why: ToolError;
}

/** The deadline passed with no answer, which leaves doubt. An answer may still come. */
export interface AttemptExpired {
  type: 'attempt_expired';
  attempt: number;
}

/** The attempt's `execute` is still running after its deadline, and so may send until `until`. */
export interface AttemptExtended {
  type: 'attempt_extended';
  attempt: number;
  until: number;
}

/** The ledger's clock went back, so nobody knows how old the keys used so far are. */
export interface ClockStepped {
  type: 'clock_stepped';
}

export interface LookupFound extends Success {
  type: 'lookup_found';
  startedAt: number;
}

/** A lookup found nothing, or failed. */
export interface LookupMissed {
  type: 'lookup_missed';
  startedAt: number;
  /** The number of events when the lookup began. */
  basis: number;
  failed: boolean;
  /** The attempts that it proves did nothing. */
  clears: number[];
  retryAfter?: number;
}

/** A report of success from outside an attempt, such as a provider's webhook. */
export interface Confirmed extends Success {
  type: 'confirmed';
  source: string;
  /** The operator who saw the object, if a person reported it. */
  by?: string;
  /** The object had been reported as failed. This report takes that one's place, or stands beside it. */
  failure?: 'corrected' | 'disputed';
}

/** The object has failed. If the provider says so, no later report changes that. A person's report can be corrected. */
export interface FailureReported {
  type: 'failure_reported';
  source: string;
  /** The operator who found it so, if a person reported it. */
  by?: string;
  objectId?: string;
}

/** There is doubt and no safe move is left, or it has been processing for too long. */
export interface OperatorNeeded {
  type: 'operator_needed';
  why: Obstacle;
}

/** The only process that can run it has stopped waiting for it. */
export interface CallEnded {
  type: 'call_ended';
}

/** The same call was made again, and may take the steps that are due. */
export interface CallResumed {
  type: 'call_resumed';
}

export interface RecheckRequested {
  type: 'recheck_requested';
  by: string;
}

/** An operator decided on `attempt` and all before it. */
export interface DecisionRecorded extends Success {
  type: 'decision_recorded';
  attempt: number;
  decision: Decision;
  by: string;
}

/** The decision took effect, after one more lookup if the action has one. */
export interface DecisionApplied {
  type: 'decision_applied';
}

/** A decision that came as a Temporal signal was refused. The details say why. */
export interface DecisionRefused {
  type: 'decision_refused';
}

/** The ledger has lost events of this operation, which leaves doubt. */
export interface RestoreDetected {
  type: 'restore_detected';
  /** The time of the first claim, which may be among what was lost. */
  claimedAt?: number;
}

/** A report about its object was a surprise, and an operator must look at it. */
export interface Flagged {
  type: 'flagged';
  why: Flag;
  /** The operator whose report had no ID: of another object, or in correction of a failure. */
  by?: string;
}

export interface FlagCleared {
  type: 'flag_cleared';
  by: string;
}

/** It ended without success. A late success still overrides this. */
export interface Closed {
  type: 'closed';
  status: 'failed' | 'cancelled' | 'abandoned' | 'errored';
  why: Failure;
}

export type Fact = { details?: Details } & (
  | Claimed
  | PolicyChanged
  | DefaultsFrozen
  | ApprovalRequired
  | Approved
  | PrerequisitesMet
  | Barred
  | Stalled
  | AttemptStarted
  | AttemptSucceeded
  | AttemptRejected
  | AttemptUncertain
  | AttemptErrored
  | AttemptExpired
  | AttemptExtended
  | ClockStepped
  | LookupFound
  | LookupMissed
  | Confirmed
  | FailureReported
  | OperatorNeeded
  | CallEnded
  | CallResumed
  | RecheckRequested
  | DecisionRecorded
  | DecisionApplied
  | DecisionRefused
  | RestoreDetected
  | Flagged
  | FlagCleared
  | Closed
);

/** A fact as the ledger holds it. `seq` counts from 1; times are milliseconds on the ledger's clock. */
export type Event = Fact & { seq: number; at: number };
