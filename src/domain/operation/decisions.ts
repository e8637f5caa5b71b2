import ms from 'ms';
import type { CommandOf, Ruling } from './commands';
import { recordSuccess } from './answers';
import { hasDoubt, openAttempt, settledAt, type State } from './state';

/** The rules for an operator's decision, however it arrives. */
export function reconcile(state: State, command: CommandOf<'reconcile'>, now: number): Ruling {
  const { attempt, decision, by, reason, success } = command;
  const latest = state.attempts.length;
  const earlier = state.decision?.attempt === attempt ? state.decision : undefined;

  if (state.flag && decision === 'executed' && attempt === latest) {
    const named = recordSuccess(state, { type: 'confirmed', source: by, ...success });
    return [...named, { type: 'flag_cleared', by, details: { reason } }];
  }
  // Signals and HTTP requests arrive twice.
  const sameObject = success?.objectId === undefined || state.objectIds.includes(success.objectId);
  if (earlier?.decision === decision && earlier.by === by && sameObject) return [];

  if (attempt !== latest) return { refusal: `The decision names attempt ${attempt}, but the latest is ${latest}.` };
  if (earlier) {
    const decided = `Attempt ${attempt} was already decided: ${earlier.decision}, by ${earlier.by}.`;
    // It waits for a lookup that no worker can make. A decision that needs none may take its place.
    const stranded = !earlier.applied && state.operatorNeeded !== undefined;
    if (!stranded) return { refusal: decided };
    if (decision === 'not_executed' || decision === 'resend') {
      return { refusal: `${decided} That waits for a lookup: start a worker that has the action, or abandon it.` };
    }
  }
  if (state.closed) return { refusal: `The operation is already closed: ${state.closed.status}.` };

  if (decision === 'resend' && state.policy.callerOnly) {
    return {
      refusal: 'Only its caller can run it. Choose not_executed if it did not happen, and it can be asked for again.',
    };
  }
  const open = openAttempt(state);
  if (!open && !hasDoubt(state)) return { refusal: 'There is no doubt to settle: nothing has taken effect.' };
  if (open && decision !== 'executed') {
    return { refusal: `Attempt ${attempt} is in flight until ${new Date(open.deadline).toISOString()}.` };
  }
  if ((decision === 'not_executed' || decision === 'resend') && now < settledAt(state)) {
    const wait = ms(Math.max(settledAt(state) - now, 1000), { long: true });
    return { refusal: `A request may still land. Check again in about ${wait}.` };
  }
  if (decision === 'resend' && state.barred && state.barred !== 'not_authorized') {
    return { refusal: `Nothing more may be sent (${state.barred}). Choose not_executed if it did not happen.` };
  }
  const details = { ...success?.details, reason };
  return [{ type: 'decision_recorded', attempt, decision, by, ...success, details }];
}

/** A person's answer to an operation that awaits approval. Giving the same answer again changes nothing. */
export function review(state: State, { type, by, reason }: CommandOf<'approve' | 'deny'>): Ruling {
  const repeated = type === 'approve' ? !state.awaitsApproval : state.barred === 'denied';
  if (repeated) return [];
  if (state.closed) return { refusal: `The operation is already closed: ${state.closed.status}.` };
  if (!state.awaitsApproval) return { refusal: 'The operation is not awaiting approval. Cancel it instead.' };
  const details = { reason };
  return [type === 'approve' ? { type: 'approved', by, details } : { type: 'barred', why: 'denied', by, details }];
}
