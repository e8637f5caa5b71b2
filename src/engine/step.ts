import type { DueStep } from '../domain/operation/next-step';
import { isAtRest } from '../domain/operation/outcome';
import type { Bookmark } from '../domain/operation/restore';
import { canRun } from '../domain/operation/runners';
import { isIntact, readFull, type FullRow } from '../ledger/operations/requests';
import { sendAndRecord } from './attempts/execute';
import { winFence } from './attempts/fence';
import { lookup } from './attempts/lookup';
import { record, recordStall, type Recorded } from './attempts/record';
import type { Runner } from './attempts/runner';
import type { Context } from './context';

/** A worker runs the actions that it was started with. */
export const asWorker = ({ actions }: Context): Runner => ({ actionFor: (name) => actions.get(name) });

/**
 * Makes the attempt or the lookup that was planned, if the ledger still allows it. A runner that cannot make it records
 * why. `read` is the operation, if the runner has just read it.
 */
export async function takeStep(
  context: Context,
  bookmark: Bookmark,
  step: DueStep,
  runner: Runner,
  read?: FullRow,
): Promise<Recorded> {
  const row = read ?? (await readFull(context.ledger.database, bookmark.operationId));
  if (!row) return undefined;
  const own = runner.actionFor(row.action);
  const action = own && canRun(own.policy, row.summary) ? own : undefined;
  if (step.kind === 'lookup') {
    return action
      ? lookup(context, bookmark, row, action, runner)
      : recordStall(context, bookmark, row, { why: 'unknown_action' });
  }

  const alreadyMade = row.summary.attempts >= step.attempt;
  if (alreadyMade) noteLostFence(context, row, step.attempt);
  if (isAtRest(row.summary)) {
    // The action's own checks are not run for an attempt that is no longer due.
    const current = await record(context, bookmark);
    if (current?.step.kind !== 'execute') return current;
  }
  if (!isIntact(row)) return recordStall(context, bookmark, row, { why: 'erased' });
  if (!action) return recordStall(context, bookmark, row, { why: 'unknown_action' });

  const { fence, fenced } = await winFence(context, bookmark, row, action);
  if (fenced) return sendAndRecord(context, fenced, runner);
  if (fence && !alreadyMade && fence.state.attempts.length > row.summary.attempts)
    noteLostFence(context, row, step.attempt);
  return fence;
}

/** Evidence for `explain`: two runners went for one attempt. */
function noteLostFence({ ledger }: Context, { id, action }: FullRow, attempt: number): void {
  ledger.emit('sighting', { operationId: id, action, kind: 'fence_lost', ref: String(attempt) });
}
