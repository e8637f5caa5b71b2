import type { Evidence, Layer } from './diagnosis';
import type { Event } from './events';
import { evolve, fold } from './evolve';
import { summarize } from './outcome';

/**
 * Duplicates by the layer that made them: `agent_loop` is a new tool call that an earlier operation answered or stopped,
 * `replay` a tool call or key that had come before, and `delivery` an execution of an attempt that another had won.
 * An SDK's own retries are not counted.
 */
export type Stopped = Record<Exclude<Layer, 'transport'>, number>;

/** Some of the sightings that one row of evidence counts. */
export interface Sightings extends Pick<Evidence, 'kind' | 'ref' | 'count'> {
  /** The row's first sighting is among them. */
  hasFirst: boolean;
  /** The ID of the tool call that made the operation. */
  toolCallId: string | null;
}

/** Gives each sighting to one layer, by the signs that `diagnose` reads. */
export function stoppedBy({ kind, ref, count, hasFirst, toolCallId }: Sightings): Stopped {
  if (kind === 'fence_lost') return { agent_loop: 0, replay: 0, delivery: count };
  // A new tool call is the model asking again. The same call or the same key once more is a replay.
  const isOwnCall = kind === 'repeat' && (ref === '' || ref === toolCallId);
  if (isOwnCall) return { agent_loop: 0, replay: count, delivery: 0 };
  const newCalls = ref === '' ? count : Number(hasFirst);
  return { agent_loop: newCalls, replay: count - newCalls, delivery: 0 };
}

/** A time for which an operation was `unknown`, and that is over. */
export interface SettledDoubt {
  /** The event that ended it. */
  seq: number;
  at: number;
  lasted: number;
  /** An operator decided it, reported how it ended or had it rechecked. To have been in the inbox is not enough. */
  withPerson: boolean;
}

export function settledDoubts(operationId: string, history: readonly Event[]): SettledDoubt[] {
  const settled: SettledDoubt[] = [];
  let state = fold(operationId, history.slice(0, 1));
  let doubt: { since: number; withPerson: boolean } | undefined;
  for (const event of history.slice(1)) {
    state = evolve(state, event);
    const { status } = summarize(state);
    if (status === 'unknown') doubt ??= { since: event.at, withPerson: false };
    if (!doubt) continue;
    // A cancellation settles nothing.
    if (event.type !== 'barred' && 'by' in event && event.by !== undefined) doubt.withPerson = true;
    if (status === 'unknown') continue;

    const { since, withPerson } = doubt;
    doubt = undefined;
    // Nobody found out, and nobody was asked to.
    if (status === 'abandoned' && !withPerson) continue;
    settled.push({ seq: event.seq, at: event.at, lasted: Math.max(0, event.at - since), withPerson });
  }
  return settled;
}
