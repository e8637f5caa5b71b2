// A lookup may lag or fail for a while, and a wrapped tool's call may be made again. So doubt that could still settle
// itself waits a short time before it goes to a person. The wait proves nothing, and allows no request.
import type { Event } from './events';
import { hasDoubt, openAttempt, type State } from './state';
import { lookupPace } from './timing';

/** The wait, as a multiple of the first pause between lookups. That makes 20 seconds by default. */
const PATIENCE = 20;

/** How long after the wait its last lookup may take to begin, or to answer. */
export const LAST_LOOKUP_TIME = 5000;

/** When the wait began, given the state just after an event: at the first lookup that missed, or when the call ended. */
export function patienceStart(state: State, event: Event): number | undefined {
  if (state.closed || !hasDoubt(state)) return undefined;
  // A resend may lag in its turn. Repeats and rechecks can add attempts for ever, so those earn no new wait.
  if (event.type === 'attempt_started' && event.attempt <= state.policy.retry.maxAttempts) return undefined;
  if (state.patientSince !== undefined) return state.patientSince;
  const hasMissed = event.type === 'lookup_missed' && state.lookups.count > 0 && !openAttempt(state);
  return hasMissed || event.type === 'call_ended' ? event.at : undefined;
}

/** When the wait is over. There is none once a person has been asked. */
export function patienceEnd(state: State): number {
  if (state.patientSince === undefined || state.operatorNeeded) return -Infinity;
  return state.patientSince + PATIENCE * lookupPace(state);
}

/** When the wait's next lookup is due, if one is left. The pauses double, and the last lookup comes at its end. */
export function nextPatientLookup(state: State): number | undefined {
  const { count, lastAt } = state.lookups;
  const end = patienceEnd(state);
  if (!state.policy.hasLookup || lastAt >= end) return undefined;
  return Math.min(lastAt + Math.ceil(lookupPace(state) * 2 ** (count - 1)), end);
}
