// Waits for an operation whose steps someone else takes.
import { isAtRest, isUnderWay, type Summary } from '../domain/operation/outcome';
import { HANDOVER, isDelayed } from '../domain/operation/waiting';
import type { OperationRow } from '../ledger/operations/read';
import type { Context } from './context';
import { advanceOverdue } from './overdue';

export async function waitForWorker(
  context: Context,
  row: OperationRow,
  { wait, isNew, stopsWhenDelayed }: { wait: number; isNew?: boolean; stopsWhenDelayed?: boolean },
): Promise<OperationRow> {
  const { clock, waiters } = context.ledger;
  const began = performance.now();
  const waited = (): number => performance.now() - began;
  const isEnough = stopsWhenDelayed ? (summary: Summary) => isDelayed(summary, clock.now(), waited()) : undefined;

  let latest = await upToDate(context, row);
  while (!isAtRest(latest.summary) && !isEnough?.(latest.summary) && waited() < wait && !waiters.closed) {
    const isEarly = waited() < HANDOVER;
    const { summary } = latest;
    // With no worker at all, nobody records why it stands still.
    if (isEnough && !isEarly && latest.noWorker && summary.status === 'pending' && summary.attempts === 0) {
      return { ...latest, summary: { ...summary, cause: 'unknown_action' } };
    }
    const until = isEnough && isEarly ? Math.min(wait, HANDOVER) : wait;
    await waiters.untilAtRest(row.id, Math.ceil(until - waited()), isEnough);
    latest = await upToDate(context, await readAgain(context, latest));
  }
  // Admission does not read whether a worker runs, and the answer is about to say what comes next. Of an operation
  // that was made a moment ago it says only that, unless it awaits approval.
  const { summary } = latest;
  const saysWhatIsNext = isNew ? summary.status === 'awaiting_approval' : isUnderWay(summary) && !summary.callerOnly;
  return saysWhatIsNext && latest.noWorker === undefined && latest === row ? readAgain(context, row) : latest;
}

export async function upToDate(context: Context, row: OperationRow): Promise<OperationRow> {
  return (await advanceOverdue(context, row)) ? readAgain(context, row) : row;
}

/** If the ledger does not answer, the earlier row stands, but without its "not sent yet", which may no longer be true. */
export async function readAgain({ ledger }: Context, row: OperationRow): Promise<OperationRow> {
  const latest = await ledger.read.byId(row.id).catch(() => undefined);
  if (latest || row.summary.status !== 'pending') return latest ?? row;
  return { ...row, summary: { ...row.summary, cause: undefined, backoff: undefined } };
}
