// A ledger that was restored from a backup has forgotten requests that were really sent, and would send them again.
// An operation's workflow remembers them. These rules say who must ask it, and what follows from its answer.
import type { Command } from './commands';
import type { Event } from './events';
import { isClosed, type Status } from './outcome';
import type { State } from './state';

/** The last event that a workflow has seen. Its time tells it from another with the same number. */
export interface Mark {
  seq: number;
  at: number;
  /** When the operation was first claimed. */
  claimedAt: number;
}

/** An operation, and the last of its events that the workflow or the caller has seen. */
export interface Bookmark {
  operationId: string;
  seen?: Mark;
}

/** What Temporal says of an operation's workflow. With no Temporal it is always `absent`. */
export interface Remembered {
  workflow: 'exists' | 'absent' | 'no_answer';
  seen?: Mark;
}

/** The mark of an operation's latest event. */
export function markOf(history: readonly Event[], state: State): Mark {
  const { seq, at } = history.at(-1) as Event;
  return { seq, at, claimedAt: state.firstClaimedAt ?? (history[0] as Event).at };
}

/**
 * If the ledger lacks the event that the workflow last saw, and has not noticed a restore since, that must be recorded
 * before anything else is decided.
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

/**
 * A caller has passed the fence, and finds a workflow that it took to be absent. One that cannot be read may have seen
 * the operation sent.
 */
export function detectHiddenWorkflow({ workflow }: Remembered): Command[] {
  return workflow === 'exists' ? [] : [{ type: 'detect_restore' }];
}

/** Whether an attempt that has passed the fence may still leave, after the workflow's memory was compared. */
export const mayStillSend = (state: State): boolean => !state.restored && !state.closed && state.objects.length === 0;

/** A background job can wait until Temporal answers. A caller cannot, and goes ahead unchecked. */
export const jobMayStep = ({ workflow }: Remembered): boolean => workflow !== 'no_answer';

/** Unchecked, a reader might close as expired what was in fact sent. Recording doubt is always safe. */
export function readerMayRecord({ workflow }: Remembered, after: State): boolean {
  return workflow !== 'no_answer' || !after.closed;
}

/** These commands report an object that someone has seen, so they are true even if the ledger was restored. */
const REPORTS = new Set<Command['type']>(['confirm', 'report_failure', 'report_object']);

/** Whether a restored ledger might answer this command with "nothing happened", so that the workflow must be asked. */
export function mustAskWorkflow(command: Command, operation: { status: Status }): boolean {
  return !isClosed(operation) && !REPORTS.has(command.type);
}

/** A recheck does not ask the workflow, so it may write only where a write cannot close the operation as expired. */
export const mayWriteUnchecked = ({ status }: { status: Status }): boolean =>
  status === 'unknown' || status === 'processing';

/** A call that closes with no attempt, as under a pause, has not met the workflow on its way to the provider. */
export const closedUnsent = (state: State): boolean => state.closed !== undefined && state.attempts.length === 0;

/**
 * Whether a caller that has closed an operation may end its workflow. If a worker may still be sending, it must be left
 * to record the answer. With no attempt, the workflow may yet notice a restore that the caller did not hear of.
 */
export function mayEndWorkflow({ attempts }: State): boolean {
  return attempts.length > 0 && attempts.every(({ answered }) => answered);
}
