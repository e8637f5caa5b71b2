// A command may name the state that its author saw. If the operation has changed since, the command records nothing.
import { createHash } from 'node:crypto';
import type { Event } from './events';
import { evolve, fold } from './evolve';
import type { State } from './state';

export const STALE = 'It has changed since you looked.';

/**
 * Names all that people have said of an operation, and all that is known of its objects and its end. Attempts, waits and
 * lookups that found nothing are left out: they come by themselves, and would keep a person from ever stopping them.
 */
export function basisOf(state: State): string {
  const { operationId, closed, objects, reportedBy, flag, flagNumber, decision, barred, approvedAt, restored } = state;
  const said = [decision?.attempt, decision?.decision, decision?.by, barred, approvedAt, state.awaitsApproval];
  const known = objects.map(({ id, status, detailSeq, disputed }) => [id, status, detailSeq, disputed]);
  const text = JSON.stringify([operationId, said, known, reportedBy, flag, flagNumber, closed, restored !== undefined]);
  return createHash('sha256').update(text).digest('hex').slice(0, 12);
}

/** `basedOn` has the basis of each operation that the author saw, with commas between. */
export const isStale = (state: State, basedOn?: string): boolean =>
  basedOn !== undefined && !basedOn.split(',').includes(basisOf(state));

/** The events that came after the state which the author saw. There are none if it never had that state. */
export function eventsSince(operationId: string, history: readonly Event[], basedOn: string): Event[] {
  let state = fold(operationId, history.slice(0, 1));
  let seen = isStale(state, basedOn) ? history.length : 1;
  for (const event of history.slice(1)) {
    state = evolve(state, event);
    if (!isStale(state, basedOn)) seen = event.seq;
  }
  return history.slice(seen);
}
