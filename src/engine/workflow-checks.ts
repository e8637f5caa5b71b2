// A workflow remembers what a restored ledger has forgotten. Callers that act on an operation themselves ask it first.
import { timeLeft, type Fenced } from './attempts/fence';
import { record } from './attempts/record';
import type { Mark } from '../domain/operation/restore';
import { wake } from '../ledger/operations/open';
import type { Written } from '../ledger/operations/write';
import type { Context } from './context';

/** What an operation's workflow has seen. None exists if Temporal is off, or if the operation has never had one. */
export interface Witness {
  exists: boolean;
  seen?: Mark;
}

/** Returns nothing if Temporal does not answer in time. */
export async function readWitness(
  { workflows }: Context,
  operationId: string,
  wait?: number,
): Promise<Witness | undefined> {
  if (!workflows.enabled) return { exists: false };
  const asked = workflows.lastSeen(operationId).then(
    (seen): Witness => ({ exists: true, seen }),
    (error: unknown): Witness | Promise<never> =>
      workflows.isNotFound(error) ? { exists: false } : Promise.reject(error),
  );
  return workflows.bestEffort(asked, wait);
}

/**
 * Tells the workflow of an attempt that has been won inline, and returns whether the request may leave. If Temporal
 * does not answer in a second, the request goes ahead, and the sweeper starts the workflow. `consulted` means that the
 * workflow exists, and that the fence has already compared the ledger with what it had seen.
 */
export async function witness(
  context: Context,
  won: Pick<Fenced, 'row' | 'attempt' | 'fence'>,
  consulted: boolean,
): Promise<boolean> {
  const { workflows } = context;
  const { row, fence } = won;
  if (!workflows.enabled) return true;
  if (!consulted) {
    // With the mark, the workflow waits for this attempt and does not go for the fence itself.
    const starting = workflows.startAsWitness({ operationId: row.id, seen: fence.seen }, row.taskQueue, timeLeft(won));
    const taken = starting.then(
      () => false,
      (error: Error) => error.name === 'WorkflowExecutionAlreadyStartedError' || Promise.reject(error),
    );
    const wasTaken = await workflows.bestEffort(taken);
    if (wasTaken === undefined) workflows.warn('no answer in time', 'requests leave with no check for a restore');
    if (!wasTaken) return true;
    if (await mayHaveBeenSent(context, row.id)) return false;
  }
  await workflows.bestEffort(workflows.noteAttempt(row.id, fence.seen));
  return true;
}

/** A workflow that is there already may have seen this operation sent before a restore. */
async function mayHaveBeenSent(context: Context, operationId: string): Promise<boolean> {
  const earlier = await readWitness(context, operationId, 3000);
  const recorded = earlier?.exists
    ? await record(context.deps, { operationId, seen: earlier.seen })
    : await record(context.deps, { operationId }, [{ type: 'detect_restore' }]);
  return recorded === undefined || recorded.state.restored !== undefined;
}

/**
 * Lets go of an operation after a caller's last write, and returns the write from which to answer. An operation that
 * is open is left to the sweeper.
 */
export async function handOver(context: Context, last: Written): Promise<Written> {
  const { ledger, workflows } = context;
  const written = await checkUnsent(context, last);
  const { state, events, seen } = written;
  const { operationId, closed, attempts } = state;
  if (!closed) {
    await wake(ledger.database, [operationId]);
  } else if (workflows.enabled) {
    // If a worker closed the operation, it also ends the workflow. If one may still be sending, it must be left to
    // record the answer. With no attempt, the workflow may yet notice a restore that `checkUnsent` did not hear of.
    const isDone = events.length > 0 && attempts.length > 0 && attempts.every(({ answered }) => answered);
    void workflows.bestEffort(isDone ? workflows.dismiss(operationId, seen) : workflows.signal(operationId));
  }
  return written;
}

/**
 * A call that closes with no attempt, as under a pause, has not been past `witness`. If a restore has lost an earlier
 * attempt, its "nothing happened" would be false, and would let the next call through.
 */
async function checkUnsent(context: Context, last: Written): Promise<Written> {
  const { operationId, closed, attempts } = last.state;
  if (!closed || attempts.length > 0) return last;
  const seen = (await readWitness(context, operationId))?.seen;
  const checked = seen && (await record(context.deps, { operationId, seen }));
  return checked?.events.length ? checked : last;
}
