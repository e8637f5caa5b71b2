import type { Failure, Obstacle, Stall } from './events';

/** Why an operation has not succeeded. */
export type Cause = Failure | Obstacle | Stall | 'uncertain';

export const SENTENCES: Record<Cause, string> = {
  rejected: 'The provider rejected the request.',
  failed_at_provider: 'The provider took the request, and later reported that it failed.',
  disputed: 'It was reported as failed at the provider, and also as done, so it may have happened.',
  not_completed: 'The provider has it, and has not said in time how it ended.',
  attempts_exhausted: 'All attempts are used up.',
  expired: 'It was not approved or sent in time.',
  not_executed: 'An operator found that it did not happen.',
  abandoned: 'An operator closed it, and nobody will check again.',
  cancelled: 'It was cancelled, so nothing more is sent.',
  denied: 'A person denied it.',
  not_authorized: 'It is no longer authorized, so nothing more is sent.',
  prerequisite_failed: 'An operation that had to succeed first did not.',
  superseded: 'The operation that this one retries succeeded after all, or is reported to have.',
  uncertain: 'A request may have taken effect. Recovery is under way.',
  restored: 'The ledger was restored from a backup and may have lost an attempt.',
  no_keys: 'The provider has no idempotency keys, so a resend could do it twice.',
  key_spent: 'The provider stored a failure under the key and would only replay it.',
  key_expired: 'The provider may have forgotten the key, so a resend could do it twice.',
  clock_stepped:
    "The ledger's clock stepped back, so the key may be older than it seems, and a resend could do it twice.",
  stalled: 'No worker has been able to take its next step.',
  unknown_action: 'No worker that has this action has taken it. It runs once one is started.',
  schema_mismatch:
    "The worker's version of the action would not have made this payload. It runs once a worker with the caller's version takes it.",
  prepare_failed: "The action's prepare step failed.",
  authorize_failed: "The action's authorize step threw.",
  needs_approval_failed: "The action's needsApproval step threw.",
  call_over: 'The call that made it is over, and nobody else can run it.',
  local_error: 'The tool reported an error. It reaches nothing outside itself, so nobody is asked to look.',
  plain_error: 'The tool said, or its provider did, that the request itself was wrong.',
  unclear_error: 'The tool reported an error that does not say how far it got.',
  not_taken: 'Its requests were rate limited, or never left.',
  caller: 'It is approved, and runs when the same call is made again.',
  paused: 'An operator paused this action.',
  limit: "It waits for its turn under the action's limit.",
  retry_after: 'The provider has asked for a wait before any more are sent.',
  erased: 'The request was erased, so there is nothing to send.',
  prerequisites: 'It waits for operations that must succeed first.',
};

export const NO_WORKER =
  'No running worker has its action, so it goes on only when one starts, or when an inline client repeats the call.';

/** Where nothing will run an operation, its cause must not suggest that something will. */
export function sentenceFor(cause: Cause, noWorker = false): string {
  if (noWorker && cause === 'uncertain') return `A request may have taken effect. ${NO_WORKER}`;
  return noWorker && (cause === 'limit' || cause === 'retry_after')
    ? `${SENTENCES[cause]} ${NO_WORKER}`
    : SENTENCES[cause];
}
