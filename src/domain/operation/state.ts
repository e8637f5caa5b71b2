import type { Bar, Closed, Decision, Failure, Flag, Obstacle, Stall, ToolError } from './events';
import type { ProviderObject } from './objects';
import type { Policy } from '../action/policy';

export interface Attempt {
  number: number;
  key: string;
  token: string;
  startedAt: number;
  deadline: number;
  /** If its `execute` outlived the deadline: when that ended, or until when it is known to run. */
  ranUntil?: number;
  /** `ruled_out`: a lookup's proof, a replayed refusal or an operator said that it did nothing. */
  status: 'open' | 'doubtful' | 'rejected' | 'errored' | 'ruled_out' | 'succeeded';
  /** Whether its sender has reported back. An expired attempt still may. */
  answered: boolean;
  /** With `errored`. */
  error?: ToolError;
  endedAt?: number;
  /** Rejected, and not retryable. */
  final?: boolean;
  retryAfter?: number;
}

/** Everything that the rules know about an operation: the fold of its events. */
export interface State {
  operationId: string;
  version: number;
  policy: Policy;
  /** The fingerprint of the schema that made the payload. */
  schema?: string;
  callerHadApprovalRule: boolean;
  awaitsApproval: boolean;
  approvedAt?: number;
  awaitsPrerequisites: boolean;
  /** When the wait for approval, or else the wait to be sent, began. */
  clearedAt: number;
  attempts: Attempt[];
  /** Set by an operator, in place of the policy's `maxAttempts`. */
  attemptLimit?: number;
  /** An operator asked for the next attempt, so it skips the back-off. */
  skipBackoff?: boolean;
  spentKeys: string[];
  /** Keys that were in use when the clock stepped back. */
  untimedKeys?: string[];
  barred?: Bar;
  withdrawnIn?: string;
  /** It is caller-only, and no call is there to take its steps. */
  callOver?: boolean;
  /** `reasons` are all that have been given `since` it stalled, the last of them at `notedAt`. */
  stalled?: { why: Stall; since: number; notedAt: number; reasons: Stall[]; until?: number };
  /** The ledger lost events, so a request that it knows nothing of may be out until `deadline`. */
  restored?: { deadline: number };
  /** After a restore: when it was first claimed. Requests that the ledger has lost may be as old as this. */
  firstClaimedAt?: number;
  /** After a restore: a lost attempt may have opened any key's window as early as this. */
  lostSince?: number;
  /** Only lookups begun at version `since` or later count. `lastAt` includes any wait that the provider asked for. */
  lookups: { since: number; count: number; lastAt: number };
  /** Since when its doubt has been given time to settle itself, before a person is asked. */
  patientSince?: number;
  operatorNeeded?: { why: Obstacle; lookupsBefore: number };
  decision?: { attempt: number; decision: Decision; by: string; applied: boolean };
  closed?: { status: 'succeeded' } | { status: Closed['status']; why: Failure };
  objects: ProviderObject[];
  /** The operators who have reported seeing an object, and have not since reported a failure. */
  reportedBy?: string[];
  flag?: Flag;
  /** An operator has seen an object beside these, and did not have its ID. */
  hasUnnamedObject?: true;
  /** The operator whose report raised the flag, if that report would otherwise count as news again. */
  flaggedBy?: string;
  /** How many flags have been raised, which names the latest. */
  flagNumber?: number;
  /** The event whose details hold the latest explanation. */
  detailSeq?: number;
}

/** Stalls that only keep the pace, and end by themselves. */
export const isPacing = (why?: string): why is 'limit' | 'retry_after' => why === 'limit' || why === 'retry_after';

export const isProcessing = (state: State): boolean => !state.closed && state.objects.length > 0;

/** Once the object is known, it no longer matters which attempt made it. */
const unaccountedFor = (state: State): Attempt[] => (state.objects.length > 0 ? [] : state.attempts);

export const openAttempt = (state: State): Attempt | undefined =>
  unaccountedFor(state).find(({ status }) => status === 'open');

export const attemptWith = (state: State, token: string): Attempt | undefined =>
  state.attempts.find((attempt) => attempt.token === token);

export const doubtfulAttempts = (state: State): Attempt[] =>
  unaccountedFor(state).filter(({ status }) => status === 'doubtful');

export const hasDoubt = (state: State): boolean => state.restored !== undefined || doubtfulAttempts(state).length > 0;

/** The latest time at which an attempt's request can have been out. */
export const lastMoment = ({ deadline, ranUntil = deadline }: Attempt): number => Math.max(deadline, ranUntil);

/** The latest time at which any request that is in doubt can have been out. */
const doubtDeadline = (state: State): number =>
  Math.max(state.restored?.deadline ?? 0, ...doubtfulAttempts(state).map(lastMoment));

/** The time from which an operator may say "it did not happen". */
export const settledAt = (state: State): number => doubtDeadline(state) + state.policy.contract.settleTime;

export const attemptLimit = (state: State): number => state.attemptLimit ?? state.policy.retry.maxAttempts;
