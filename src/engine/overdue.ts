import { applyCommands } from '../domain/operation/apply';
import type { Command } from '../domain/operation/commands';
import { overdueOperations } from '../ledger/jobs/due';
import type { OperationRow } from '../ledger/operations/read';
import { readStored } from '../ledger/operations/stored';
import { write } from '../ledger/operations/write';
import type { Context } from './context';
import { readWitness } from './workflow-checks';

/** The most that one list brings up to date. */
const MOST_AT_ONCE = 100;

/**
 * Records what the passing of time has made true of an operation that no worker has looked at. So with no worker at all,
 * a killed caller's attempt still turns `unknown`. It returns whether anything changed, and never throws: the stored
 * state is still a true answer.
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
    // Unless the workflow has answered, a restored ledger might close as expired what was in fact sent. Recording doubt
    // is always safe.
    const witness = await readWitness(context, id);
    if (!witness && state.closed) return false;
    await write(context.ledger, id, commands, witness?.seen);
    return true;
  } catch {
    return false;
  }
}

/** Where there is no Temporal there may be no worker, and only a list can bring a dead caller's doubt to the inbox. */
export async function advanceAllOverdue(context: Context): Promise<void> {
  if (context.workflows.enabled) return;
  const ids = await overdueOperations(context.ledger.database, context.taskQueue, MOST_AT_ONCE);
  await Promise.all(ids.map((id) => advanceOverdue(context, { id, overdue: true })));
}
