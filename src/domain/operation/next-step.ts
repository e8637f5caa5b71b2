import type { Closed, Fact, Failure, Obstacle } from './events';
import { keyObstacle } from './keys';
import { nextPatientLookup, patienceEnd } from './patience';
import {
  attemptLimit,
  doubtfulAttempts,
  hasDoubt,
  isProcessing,
  lastMoment,
  openAttempt,
  settledAt,
  type State,
} from './state';
import {
  backOff,
  completionDeadline,
  LONGEST_LOOKUP_DELAY,
  nextAttemptAt,
  operatorLookupDelay,
  MOST_OPERATOR_LOOKUPS,
  processingDelay,
} from './timing';

export type Step =
  | { kind: 'execute'; attempt: number }
  // With `orAsk`, only this lookup keeps the doubt from a person, and it may do so only until `after`.
  | { kind: 'lookup'; orAsk?: { why: Obstacle; after: number } }
  | { kind: 'sleep'; until: number }
  | { kind: 'wait' }
  | { kind: 'finish' };

/** A step that calls the provider. */
export type DueStep = Extract<Step, { kind: 'execute' | 'lookup' }>;

export const isDue = (step: Move): step is DueStep => step.kind === 'execute' || step.kind === 'lookup';

/** A step for the workflow, or a fact that follows from the state and the time and must be recorded first. */
export type Move = Step | { kind: 'record'; fact: Fact };

const record = (fact: Fact): Move => ({ kind: 'record', fact });
const notBefore = (at: number, now: number, move: Move): Move => (now < at ? { kind: 'sleep', until: at } : move);
const execute = (state: State): Move => ({ kind: 'execute', attempt: state.attempts.length + 1 });
const canLookUp = (state: State): boolean => state.policy.hasLookup && !state.callOver;
const owesLookup = (state: State): boolean => canLookUp(state) && state.lookups.count === 0;

function close(why: Failure): Move {
  return record({ type: 'closed', status: statusFor(why), why });
}

function statusFor(why: Failure): Closed['status'] {
  if (why === 'abandoned') return 'abandoned';
  return why === 'cancelled' || why === 'denied' ? 'cancelled' : 'failed';
}

/** What comes next for an operation. */
export function nextStep(state: State, now: number): Move {
  if (state.closed) return { kind: 'finish' };

  const open = openAttempt(state);
  if (open) return notBefore(open.deadline, now, record({ type: 'attempt_expired', attempt: open.number }));

  const { decision } = state;
  if (decision?.applied === false) {
    const apply = record({ type: 'decision_applied' });
    if (decision.decision === 'abandon') return apply;
    // A deploy may have lengthened `settleTime` since the decision was accepted.
    return notBefore(settledAt(state), now, owesLookup(state) ? { kind: 'lookup' } : apply);
  }
  if (decision?.decision === 'abandon') return close('abandoned');
  if (isProcessing(state)) return awaitResult(state, now);
  if (hasDoubt(state)) return recover(state, now);
  if (decision?.decision === 'not_executed') return close('not_executed');
  // Before a cancellation or the end of the call, either of which would say that nothing happened.
  const why = state.attempts.at(-1)?.error;
  if (why) return record({ type: 'closed', status: 'errored', why });
  return proceed(state, now);
}

/** Nothing has happened at the provider, so this is the only place where an operation may fail or be cancelled. */
function proceed(state: State, now: number): Move {
  const { approveWithin, startWithin } = state.policy;
  if (state.barred) return close(state.barred);
  if (state.awaitsApproval) return notBefore(state.clearedAt + approveWithin, now, close('expired'));
  // The fence is where prerequisites are read.
  if (state.awaitsPrerequisites) return execute(state);
  if (state.attempts.at(-1)?.final && !state.skipBackoff) return close('rejected');
  if (state.callOver) return close('call_over');
  if (state.attempts.length >= attemptLimit(state)) return close('attempts_exhausted');

  const at = Math.max(now, nextAttemptAt(state));
  const staleAt = state.clearedAt + startWithin;
  return at < staleAt ? notBefore(at, now, execute(state)) : notBefore(staleAt, now, close('expired'));
}

/** There is doubt: take the first move that cannot make a second object. */
function recover(state: State, now: number): Move {
  if (owesLookup(state)) return { kind: 'lookup' };
  const { count, lastAt } = state.lookups;

  // A recheck goes back to the inbox if no worker can make it. The resend that the operator asked for still stands.
  const isAskedFor = state.operatorNeeded?.why === 'stalled' && state.skipBackoff;
  if (state.operatorNeeded && !isAskedFor) return awaitOperator(state, state.operatorNeeded.lookupsBefore, now);
  if (state.callOver) return awaitRepeat(state, now);

  const at = Math.max(now, nextAttemptAt(state));
  const why = resendObstacle(state, at);
  if (!why) return notBefore(at, now, execute(state));

  const { contract, retry } = state.policy;
  if (contract.absenceProvenAfter !== undefined && !state.restored && count <= Math.max(retry.maxAttempts, 3)) {
    // An `execute` that still runs may never end. Lookups go on meanwhile, and so it comes to a person in time.
    const ends = doubtfulAttempts(state).map((attempt) => (attempt.answered ? lastMoment(attempt) : attempt.deadline));
    const provenAt = Math.max(...ends) + contract.absenceProvenAfter;
    // A wrapped tool's call may be over by then, and nobody else can look.
    const looksMeanwhile = state.policy.callerOnly && lastAt < provenAt;
    const next = looksMeanwhile
      ? Math.min(provenAt, nextPatientLookup(state) ?? Infinity)
      : Math.max(provenAt, lastAt + backOff(state, count));
    return notBefore(next, now, { kind: 'lookup' });
  }
  return awaitLookup(state, why, now);
}

/** No safe move is left, but the object may be there and not show yet. */
function awaitLookup(state: State, why: Obstacle, now: number): Move {
  const next = nextPatientLookup(state);
  if (next === undefined) return record({ type: 'operator_needed', why });
  return notBefore(next, now, { kind: 'lookup', orAsk: { why, after: patienceEnd(state) } });
}

/** Nobody is left to take a step, but the same call may be made again, and could then look up or resend. */
function awaitRepeat(state: State, now: number): Move {
  const askOperator = record({ type: 'operator_needed', why: 'call_over' });
  const repeatMaySettle = state.policy.hasLookup || !resendObstacle(state, now);
  return repeatMaySettle ? notBefore(patienceEnd(state), now, askOperator) : askOperator;
}

/** The provider has the object. Nothing is sent, and nobody is asked until its time is up. */
function awaitResult(state: State, now: number): Move {
  if (state.operatorNeeded) return awaitOperator(state, state.operatorNeeded.lookupsBefore, now);
  const { count, lastAt } = state.lookups;
  const deadline = completionDeadline(state);
  const askOperator = record({ type: 'operator_needed', why: 'not_completed' });

  // A last lookup at the deadline may spare the operator, but one that no worker makes must not keep it from them.
  const lookupsOver = count > 0 && lastAt >= deadline;
  const lookupIsLate = now >= Math.max(deadline, lastAt) + LONGEST_LOOKUP_DELAY;
  if (!canLookUp(state) || lookupsOver || lookupIsLate) return notBefore(deadline, now, askOperator);
  const next = count === 0 ? now : lastAt + processingDelay(state, count - 1);
  return notBefore(Math.min(next, deadline), now, { kind: 'lookup' });
}

/** Lookups go on for a while, and may yet settle it. */
function awaitOperator(state: State, lookupsBefore: number, now: number): Move {
  const made = state.lookups.count - lookupsBefore;
  if (!canLookUp(state) || made >= MOST_OPERATOR_LOOKUPS) return { kind: 'wait' };
  return notBefore(state.lookups.lastAt + operatorLookupDelay(state, made), now, { kind: 'lookup' });
}

function resendObstacle(state: State, at: number): Obstacle | undefined {
  if (state.restored) return 'restored';
  const exhausted = state.attempts.length >= attemptLimit(state);
  return keyObstacle(state, at) ?? state.barred ?? (exhausted ? 'attempts_exhausted' : undefined);
}
