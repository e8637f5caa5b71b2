import type { Command } from './commands';
import type { Event } from './events';
import type { State } from './state';

/** The last event that a workflow has seen. Its time tells it from another with the same number. */
export interface Mark {
  seq: number;
  at: number;
  /** When the operation was first claimed. */
  claimedAt: number;
}

/** The mark of an operation's latest event. */
export function markOf(history: readonly Event[], state: State): Mark {
  const { seq, at } = history.at(-1) as Event;
  return { seq, at, claimedAt: state.firstClaimedAt ?? (history[0] as Event).at };
}

/**
 * A ledger that was restored from a backup has forgotten requests that were really sent, and would send them again.
 * The workflow is the other witness: if the ledger lacks the event that it last saw, and has not noticed a restore
 * since, that must be recorded before anything else is decided.
 */
export function detectRestore(history: readonly Event[], seen: Mark | undefined): Command[] {
  if (!seen || history[seen.seq - 1]?.at === seen.at) return [];
  const noticedSince = history.some((event) => event.type === 'restore_detected' && event.at > seen.at);
  return noticedSince ? [] : [{ type: 'detect_restore', claimedAt: seen.claimedAt }];
}

/**
 * A workflow completes only after the ledger has closed its operation. So if a completed workflow left no mark to
 * compare, and the ledger has the operation open, the ledger has lost events.
 */
export function detectLostClose(state: State, workflow: { completed: boolean; seen?: Mark }): Command[] {
  return workflow.completed && !workflow.seen && !state.closed ? [{ type: 'detect_restore' }] : [];
}
