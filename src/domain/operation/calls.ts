// An operation that only its caller can run, such as a wrapped tool's, can move only while a call is there to move it.
import type { AttemptAnswer, Command } from './commands';
import type { Fact } from './events';
import { keyObstacle } from './keys';
import { isDue, nextStep } from './next-step';
import { stall } from './stalls';
import { attemptWith, hasDoubt, isProcessing, openAttempt, type State } from './state';

/** Longer than a live caller pauses between two steps. */
const CALLER_PATIENCE = 35_000;

/** The caller stops waiting. Nothing is recorded while an attempt is in flight or an approval is awaited. */
export function endCall(state: State, now: number): Fact[] {
  const moves = !['finish', 'wait'].includes(nextStep(state, now).kind);
  const applies = state.policy.callerOnly && moves && !state.callOver && !state.awaitsApproval && !openAttempt(state);
  return applies ? [{ type: 'call_ended' }] : [];
}

/**
 * The same call is made again. It takes the operation back from the operator only if it can look up or safely resend.
 */
export function resumeCall(state: State, now: number): Fact[] {
  if (isProcessing(state)) return state.callOver && state.policy.hasLookup ? [{ type: 'call_resumed' }] : [];
  const hasMove = state.policy.hasLookup || (!state.barred && keyObstacle(state, now) === undefined);
  // A call that used up its attempts, and had no lookup to make, left nothing to end.
  const wasLeft = state.callOver || state.operatorNeeded?.why === 'attempts_exhausted';
  return wasLeft && !state.closed && hasDoubt(state) && hasMove ? [{ type: 'call_resumed' }] : [];
}

/**
 * A worker or a reader finds that a step is due. A caller that has been silent for too long is taken for dead. Ending
 * its call is safe even if it is alive: that closes only what has done nothing, and hands any doubt to a person.
 */
export function awaitCaller(state: State, silentSince: number, now: number): Fact[] {
  const isUnsure = hasDoubt(state) || isProcessing(state);
  // Its call ended when it was told to wait for approval. The next one runs it.
  if (state.approvedAt !== undefined && state.attempts.length === 0 && !isUnsure)
    return stall(state, { why: 'caller' }, now);
  const patience = CALLER_PATIENCE + (state.policy.hasLookup && isUnsure ? state.policy.timeout : 0);
  const due = isDue(nextStep(state, now));
  return due && now - silentSince >= patience ? endCall(state, now) : [];
}

/**
 * What a sender in another program asks of the fence. Its request may come twice, so its token wins at most one attempt.
 * If it wins none, nobody is left to take the next step; `end_call` does nothing while an attempt is open.
 */
export function askRemotely(state: State, token: string, start: Command[]): Command[] {
  return attemptWith(state, token) ? [] : [{ type: 'resume_call' }, ...start, { type: 'end_call' }];
}

/** What such a sender's report records. An attempt has one answer, so a success that it learns of later is a confirmation. */
export function reportRemotely(state: State, token: string, answer: AttemptAnswer): Command[] {
  const own = attemptWith(state, token);
  if (!own) return [];
  if (!own.answered)
    return [{ type: 'record_answer', attempt: own.number, token, writes: 0, answer }, { type: 'end_call' }];
  if (answer.kind !== 'success') return [];
  const { kind: _, ...success } = answer;
  return [{ type: 'confirm', source: `attempt ${own.number}`, success }];
}
