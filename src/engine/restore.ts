// A workflow remembers what a restored ledger has forgotten. Anyone else who moves an operation goes through here.
import { closedUnsent, detectHiddenWorkflow, mayEndWorkflow, mayStillSend } from '../domain/operation/restore';
import type { Bookmark, Remembered } from '../domain/operation/restore';
import { wake } from '../ledger/operations/open';
import type { Written } from '../ledger/operations/write';
import { timeLeft } from './attempts/fence';
import { record } from './attempts/record';
import type { Fenced } from './attempts/runner';
import type { Context } from './context';

/** How long to wait for Temporal where an answer matters more than a quick one. */
export const RECALL_PATIENCE = 3000;

export interface Recalled {
  remembered: Remembered;
  /** Give it to the first write, which then notices a restore. */
  bookmark: Bookmark;
  /** Leaves a second record of an attempt, in the workflow, and says whether its request may leave. */
  maySend(fenced: Fenced): Promise<boolean>;
}

/** Asks the operation's workflow what it has seen. An operation that was made a moment ago is taken to have none. */
export async function recall(
  context: Context,
  operationId: string,
  { isNew, wait }: { isNew?: boolean; wait?: number } = {},
): Promise<Recalled> {
  const { waker } = context;
  const remembered: Remembered = isNew ? { workflow: 'absent' } : await waker.recall(operationId, wait);
  let hasWorkflow = remembered.workflow === 'exists';

  async function maySend(fenced: Fenced): Promise<boolean> {
    const attempt = { operationId, seen: fenced.fence.seen };
    if (!hasWorkflow) {
      hasWorkflow = true;
      const wasThere = await waker.startForAttempt(attempt, fenced.row.taskQueue, timeLeft(fenced));
      if (!wasThere) return true;
      const hidden = await waker.recall(operationId, RECALL_PATIENCE);
      const compared = await record(context, { operationId, seen: hidden.seen }, detectHiddenWorkflow(hidden));
      if (!compared || !mayStillSend(compared.state)) return false;
    }
    await waker.noteAttempt(attempt);
    return true;
  }
  return { remembered, bookmark: { operationId, seen: remembered.seen }, maySend };
}

/** Lets go of an operation after a caller's last write, and returns the write from which to answer. */
export async function handOver(context: Context, last: Written): Promise<Written> {
  const { ledger, waker } = context;
  const { operationId } = last.state;
  // If a restore has lost an earlier attempt, "nothing happened" would be false, and would let the next call through.
  const remembered = closedUnsent(last.state) ? await waker.recall(operationId) : undefined;
  const compared = remembered?.seen && (await record(context, { operationId, seen: remembered.seen }));
  const written = compared?.events.length ? compared : last;

  const { state, events, seen } = written;
  if (!state.closed) await wake(ledger.database, [operationId]);
  // If a worker closed the operation, it also ends the workflow.
  else if (events.length > 0 && mayEndWorkflow(state)) void waker.dismiss({ operationId, seen });
  else void waker.signal(operationId);
  return written;
}
