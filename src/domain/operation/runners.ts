// Who may take an operation's steps, and for how long a caller stays to take them.
import type { Policy } from '../action/policy';
import type { Transition } from './decide';
import { isAtRest, summarize } from './outcome';
import { waitsForRoom } from './stalls';
import { isPacing, isProcessing, openAttempt } from './state';
import type { Summary } from './summary';
import { waitingOf } from './waiting';

interface Stands {
  summary: Summary;
  overdue?: boolean | null;
}

/** A worker's action and a wrapped tool may have one name, and neither may run the other's operations. */
export const canRun = (policy: Policy, summary: Summary): boolean => policy.callerOnly === summary.callerOnly;

/** Whether a call takes its operation's steps itself. A wrapped tool's always does, because nobody else has the tool. */
export function runsInCaller(policy: Policy, inline: boolean, wait: number): boolean {
  return policy.callerOnly === true || (inline && wait > 0);
}

/** A step is due, and nobody who can take it has come. */
function isUnattended({ summary: { cause }, overdue }: Stands): boolean {
  return overdue === true || cause === 'unknown_action' || cause === 'schema_mismatch' || cause === 'stalled';
}

/** Whether a caller may find a step to take. A repeat may, even after a person was asked or while it is processing. */
export function mayHaveStep(operation: Stands): boolean {
  const { summary } = operation;
  const mayLearn = summary.status === 'processing' || summary.status === 'unknown';
  return !isAtRest(summary) || (mayLearn && (summary.callerOnly === true || isUnattended(operation)));
}

/**
 * Whether a caller that is refused should take the overdue steps of the operation in its way. With no worker nobody
 * else would: a user who says "try again" never makes the same call, and would be held for ever.
 */
export function heldCallMayAdvance(holder: Stands, canWithdraw: boolean): boolean {
  // A wrapped tool is bound to the arguments of the refused call.
  if (!isUnattended(holder) || holder.summary.callerOnly) return false;
  // The user may have changed their mind, and the refusal tells the model how to withdraw what is still unsent.
  return !(canWithdraw && waitingOf(holder.summary));
}

/**
 * Whether a caller begins its first step however short its wait is. Nobody else can make a wrapped tool's attempt, and
 * with no worker, nobody else looks up an object that is processing, or one for which a person has been asked.
 */
export function mustBeginStep({ state, step }: Transition): boolean {
  if (step.kind === 'execute') return state.policy.callerOnly === true;
  return step.kind === 'lookup' && (isProcessing(state) || state.operatorNeeded !== undefined);
}

/** Whether a caller stays for the next step, or for the pause before it. */
export function callerStays({ state, step }: Transition, now: number, timeLeft: number): boolean {
  if (timeLeft <= 0) return false;
  // A recheck that went back to the inbox for want of a worker still has its resend to make.
  if (isAtRest(summarize(state))) return step.kind === 'execute';
  if (!state.policy.callerOnly || openAttempt(state) || step.kind !== 'sleep') return true;
  // Nobody else can take a wrapped tool's next step, so its call stays only for a pause that it can wait out. Under a
  // limit, room may come at any moment before the step's time.
  const endsAt = waitsForRoom(state, now) ? (state.stalled?.until ?? now) : step.until;
  return endsAt - now < timeLeft && (state.stalled === undefined || isPacing(state.stalled.why));
}
