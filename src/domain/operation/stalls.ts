import type { CommandOf } from './commands';
import type { Fact, Stall } from './events';
import { isDue, nextStep, type Move } from './next-step';
import { LAST_LOOKUP_TIME } from './patience';
import { hasDoubt, isPacing, isProcessing, type State } from './state';
import { completionDeadline } from './timing';

/** Doubt that no worker has been able to act on for this long goes to an operator. */
const STALL_LIMIT = 3_600_000;

const LEAST_GAP = 60_000;

/** Notes why a step that is due cannot be taken, unless that is already known. */
export function stall(state: State, command: Omit<CommandOf<'stall'>, 'type' | 'gates'>, now: number): Fact[] {
  const { why, until, details, noWorkerHasAction } = command;
  if (!isDue(nextStep(state, now))) return [];

  const stalled: Fact = { type: 'stalled', why, ...(until && { until }), details };
  const isDeliberate = [why, state.stalled?.why].some((reason) => reason === 'paused' || isPacing(reason));
  const overdue = !isDeliberate && now - (state.stalled?.since ?? now) >= STALL_LIMIT;
  // A decision or a recheck takes an operation out of the inbox. If nobody can carry that out, it must come back.
  const isStranded = noWorkerHasAction && (state.decision?.applied === false || state.skipBackoff);
  const isLate = isProcessing(state) && now >= completionDeadline(state);
  const needsPerson = (overdue && hasDoubt(state)) || (isStranded && (hasDoubt(state) || isLate));
  if (needsPerson && !state.operatorNeeded) {
    return [{ type: 'operator_needed', why: 'stalled' }, stalled];
  }
  const isProlonged = why === 'retry_after' && until !== state.stalled?.until;
  return isProlonged || isNews(state, why, now) ? [stalled] : [];
}

/** When a person is asked after all, if this step is a lookup that nobody makes. */
export const askInsteadAt = (step: Move): number =>
  step.kind === 'lookup' && step.orAsk ? step.orAsk.after + LAST_LOOKUP_TIME : Infinity;

/** A lookup that nobody makes, or that does not answer, must not keep doubt from a person. */
export function stopWaiting(state: State, now: number): Fact[] {
  const step = nextStep(state, now);
  const orAsk = step.kind === 'lookup' ? step.orAsk : undefined;
  return orAsk && now >= orAsk.after ? [{ type: 'operator_needed', why: orAsk.why }] : [];
}

/** Whether its attempt is due, and only its limit has kept it back. */
export function waitsForRoom(state: State, now: number): boolean {
  return state.stalled?.why === 'limit' && nextStep(state, now).kind === 'execute';
}

/**
 * Whether a stall is worth an event. Reasons may alternate, as with two workers that each lack something different, so
 * a known reason is recorded again only at growing intervals.
 */
function isNews({ stalled }: State, why: Stall, now: number): boolean {
  if (!stalled?.reasons.includes(why)) return true;
  return stalled.why !== why && now - stalled.notedAt >= Math.max(LEAST_GAP, stalled.notedAt - stalled.since);
}
