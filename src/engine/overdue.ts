// What a reader does for an operation that nobody else has looked at. It runs no action.
import { applyCommands } from '../domain/operation/apply';
import type { Command } from '../domain/operation/commands';
import { mayWriteUnchecked, readerMayRecord } from '../domain/operation/restore';
import { overdueOperations } from '../ledger/jobs/due';
import { wake } from '../ledger/operations/open';
import type { OperationRow } from '../ledger/operations/read';
import { readStored } from '../ledger/operations/stored';
import { record } from './attempts/record';
import type { Context } from './context';
import { takeDueSteps } from './loop';
import { recall } from './restore';

/** The most that one list brings up to date. */
const MOST_AT_ONCE = 100;

/**
 * Records what the passing of time has made true. So with no worker at all, a killed caller's attempt still turns
 * `unknown`. It returns whether anything changed, and never throws: the stored state is still a true answer.
 */
export async function advanceOverdue(
  context: Context,
  { id, overdue }: Pick<OperationRow, 'id' | 'overdue'>,
): Promise<boolean> {
  if (!overdue) return false;
  try {
    const stored = await readStored(context.ledger.database, id);
    const commands: Command[] = [{ type: 'await_caller', silentSince: stored.history.at(-1)?.at ?? 0 }];
    const { events, state } = applyCommands(stored, commands);
    if (events.length === 0) return false;
    const { remembered, bookmark } = await recall(context, id);
    if (!readerMayRecord(remembered, state)) return false;
    await record(context, bookmark, commands);
    return true;
  } catch {
    return false;
  }
}

/**
 * With no Temporal and no worker, nothing holds a step that is due. Recording that nobody can take it brings doubt to
 * the inbox: at once if a person has just taken it out, and otherwise when it has stood still for long.
 */
export async function keepInView(context: Context, operationId: string): Promise<void> {
  if (context.waker.usesTemporal) return;
  const { database, read } = context.ledger;
  const row = await read.byId(operationId);
  if (!row?.noWorker || !mayWriteUnchecked(row.summary) || row.summary.needsOperator) return;
  const stalled = await takeDueSteps(context, { operationId }, { actionFor: () => undefined });
  // The first worker to come need not wait out the stall.
  if (stalled?.state.operatorNeeded) await wake(database, [operationId]);
}

/**
 * There may be no worker, and then only a list can bring doubt to the inbox. With Temporal, all else waits for its
 * workflow.
 */
export async function advanceAllOverdue(context: Context): Promise<void> {
  const { ledger, taskQueue, waker } = context;
  const overdue = await overdueOperations(ledger.database, taskQueue, MOST_AT_ONCE, waker.usesTemporal);
  await Promise.allSettled(
    overdue.map(({ id }) => advanceOverdue(context, { id, overdue: true }).then(() => keepInView(context, id))),
  );
}
