import type { Decision, Details, Fact, Setback, Stall, Success, ToolError } from './events';
import type { KeptRequest } from '../ending/evidence';
import type { Gates } from './gates';
import type { Policy } from '../action/policy';

export type AttemptAnswer =
  | ({ kind: 'success' } & Success)
  | ({ kind: 'no_effect'; retryable: boolean; replayed?: boolean } & Setback)
  | ({ kind: 'object_failed'; objectId?: string; reason: string } & Setback)
  | ({ kind: 'errored'; why: ToolError } & Setback)
  | ({ kind: 'uncertain' } & Setback);

export type LookupFinding =
  | ({ kind: 'found' } & Success)
  | { kind: 'found_failed'; objectId?: string; reason: string }
  | { kind: 'absent' | 'failed'; retryAfter?: number; details?: Details };

/** What a worker has learnt from its own version of the action, before it asks for the fence. */
export interface Clearance {
  authorized: boolean;
  needsApproval?: boolean | 'threw';
  /** The fingerprint that was frozen with the payload when the worker read it. */
  schema?: string;
  /** The worker's own fingerprint and the payload that it would send, if that has defaults which the frozen one lacks. */
  newDefaults?: { schema: string; payload: string };
}

/** A report from outside any attempt: a provider's, such as a webhook, or that of the person `by`. */
export type Report =
  | { type: 'confirm'; source: string; by?: string; success: Success }
  | { type: 'report_failure'; source: string; by?: string; objectId?: string; reason: string };

/** A report that came before the operation named its object. `report` is left out if another operation has that ID. */
export interface KeptReport {
  report?: Report;
  isFailure: boolean;
  keptAt: number;
}

/** `basedOn` names the state that the command's author saw. */
export type Command = { basedOn?: string } & (
  | { type: 'advance' }
  | { type: 'adopt_policy'; policy: Policy }
  | { type: 'detect_restore'; claimedAt?: number }
  | { type: 'detect_clock_step' }
  | { type: 'stall'; why: Stall; until?: number; details?: Details; gates: Gates; noWorkerHasAction?: boolean }
  | ({ type: 'start_attempt'; token: string; worker: string; gates: Gates } & Clearance)
  | { type: 'extend_attempt'; token: string; lease: number }
  | {
      type: 'record_answer';
      attempt: number;
      token: string;
      writes: number;
      requests?: KeptRequest[];
      answer: AttemptAnswer;
    }
  | { type: 'record_ending'; objectId: string; answer: AttemptAnswer }
  | { type: 'record_lookup'; startedAt: number; basis: number; finding: LookupFinding }
  | Report
  | ({ type: 'apply_kept' } & KeptReport)
  | { type: 'report_object'; by: string; reason: string; success: Success }
  | { type: 'clear_flag'; flagNumber: number; by: string; reason: string }
  | { type: 'approve' | 'deny'; by: string; user?: string; reason?: string }
  | { type: 'cancel'; by?: string; user?: string; reason?: string; request?: string }
  | { type: 'end_call' | 'resume_call' }
  | { type: 'await_caller'; silentSince: number }
  | { type: 'stop_waiting' }
  | { type: 'recheck'; by: string }
  | {
      type: 'reconcile';
      attempt: number;
      decision: Decision;
      by: string;
      user?: string;
      reason: string;
      success?: Success;
    }
  | { type: 'refuse_decision'; message: string }
);

export type CommandOf<Type extends Command['type']> = Command & { type: Type };

/** What a command adds to the ledger, or the sentence that says why it may not. */
export type Ruling = Fact[] | { refusal: string };
