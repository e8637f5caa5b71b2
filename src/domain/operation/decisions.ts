import ms from 'ms';
import type { CommandOf, Ruling } from './commands';
import type { Fact } from './events';
import { DECIDED } from './in-words';
import { objectNamed } from './objects';
import { flagsFor } from './reports';
import { hasDoubt, isProcessing, openAttempt, settledAt, type State } from './state';

const ALREADY_CLOSED = { refusal: 'The operation is already closed.' };
const TOO_LATE = { refusal: 'It is too late: the provider has it, and its result is still to come.' };

export const MAY_LAND = 'A request may still land.';

const roughly = (wait: number): string => `about ${ms(Math.max(wait, 1000), { long: true })}`;

/** The rules for an operator's decision, however it arrives. */
export function reconcile(state: State, command: CommandOf<'reconcile'>, now: number): Ruling {
  const { attempt, decision, by, user, reason, success } = command;
  const latest = state.attempts.length;
  const earlier = state.decision?.attempt === attempt ? state.decision : undefined;

  // Signals and HTTP requests arrive twice.
  const sameObject = success?.objectId === undefined || state.objects.some(({ id }) => id === success.objectId);
  if (earlier?.decision === decision && earlier.by === by && sameObject) return [];

  if (attempt !== latest) return { refusal: `The decision names attempt ${attempt}, but the latest is ${latest}.` };
  if (earlier) {
    const decided = `${earlier.by} has already decided attempt ${attempt}: ${DECIDED[earlier.decision]}.`;
    // It waits for a lookup that no worker can make. A decision that needs none may take its place.
    const stranded = !earlier.applied && state.operatorNeeded !== undefined;
    if (!stranded) return { refusal: decided };
    if (decision === 'not_executed' || decision === 'resend') {
      return { refusal: `${decided} That waits for a lookup: start a worker that has the action, or abandon it.` };
    }
  }
  if (state.closed) return ALREADY_CLOSED;

  const recorded: Fact = {
    type: 'decision_recorded',
    attempt,
    decision,
    by,
    ...success,
    details: { ...success?.details, reason, user },
  };
  if (isProcessing(state)) {
    if (decision === 'abandon') return [recorded];
    if (decision !== 'executed') return { refusal: 'The provider has it. If it failed there, report the failure.' };
    const hasFailed = objectNamed(state.objects, success?.objectId)?.status === 'failed';
    return hasFailed ? { refusal: 'That object has failed.' } : [recorded, ...flagsFor(state, success ?? {})];
  }
  if (decision === 'resend' && state.policy.callerOnly) {
    return {
      refusal: 'Only its caller can run it. If it did not happen, leave it undone, and it can be asked for again.',
    };
  }
  const open = openAttempt(state);
  if (!open && !hasDoubt(state)) return { refusal: 'There is no doubt to settle: nothing has taken effect.' };
  if (open && decision !== 'executed') {
    return { refusal: `Attempt ${attempt} is in flight, and has ${roughly(open.deadline - now)} left.` };
  }
  if ((decision === 'not_executed' || decision === 'resend') && now < settledAt(state)) {
    return { refusal: `${MAY_LAND} Check again in ${roughly(settledAt(state) - now)}.` };
  }
  if (decision === 'resend' && state.barred && state.barred !== 'not_authorized') {
    return { refusal: 'Nothing more may be sent. If it did not happen, leave it undone.' };
  }
  return [recorded];
}

/** It names the flag that the operator saw, so that a page left open cannot clear one that was raised since. */
export function clearFlag(state: State, { flagNumber, by, reason }: CommandOf<'clear_flag'>): Ruling {
  const latest = state.flagNumber ?? 0;
  if (flagNumber < 1 || flagNumber > latest) return { refusal: `The operation has had no flag ${flagNumber}.` };
  if (!state.flag) return [];
  if (flagNumber !== latest) return { refusal: 'A newer flag has been raised. Look at that one before you clear it.' };
  return [{ type: 'flag_cleared', by, details: { reason } }];
}

export function cancel(state: State, { by, user, reason, request }: CommandOf<'cancel'>): Ruling {
  if (isProcessing(state)) return TOO_LATE;
  if (state.closed || state.barred === 'cancelled') return [];
  return [{ type: 'barred', why: 'cancelled', by, request, details: { reason, user } }];
}

export function recheck(state: State, { by }: CommandOf<'recheck'>): Fact[] {
  const mayLearn = isProcessing(state) ? state.policy.hasLookup && !state.callOver : !state.closed && hasDoubt(state);
  return mayLearn ? [{ type: 'recheck_requested', by }] : [];
}

/** A person's answer to an operation that awaits approval. Giving the same answer again changes nothing. */
export function review(state: State, { type, by, user, reason }: CommandOf<'approve' | 'deny'>): Ruling {
  const repeated = type === 'approve' ? !state.awaitsApproval : state.barred === 'denied';
  if (repeated) return [];
  if (state.closed) return ALREADY_CLOSED;
  if (isProcessing(state)) return TOO_LATE;
  if (!state.awaitsApproval) return { refusal: 'The operation is not awaiting approval. Cancel it instead.' };
  const details = { reason, user };
  return [type === 'approve' ? { type: 'approved', by, details } : { type: 'barred', why: 'denied', by, details }];
}
