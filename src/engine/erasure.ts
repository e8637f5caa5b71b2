import { messageOf } from '../domain/errors';
import { whyKept, type WhyKept } from '../domain/operation/erasure';
import type { Status } from '../domain/operation/outcome';
import { awaitingErasure, ERASE_BATCH, eraseBatch } from '../ledger/erasure/erase';
import type { Context, OperationRef } from './context';

/** An operation that keeps its data for now. */
export interface Left extends OperationRef {
  status: Status;
  why: WhyKept;
  /**
   * Whether it will be erased as soon as `why` no longer holds. It is false only for an open operation that
   * `prune` lists: its age counts from when it closes, so it is for a later `prune`.
   */
  scheduled: boolean;
}

export interface ErasureReport {
  /** How many operations this call erased. */
  erased: number;
  left: Left[];
}

/** Whoever closes an operation carries out the erasure that waited for that, since there may be no worker to. */
export function eraseWhenClosed(context: Context): void {
  context.ledger.on('change', ({ state, summary, awaitsErasure }) => {
    if (!awaitsErasure || whyKept({ summary, hasNotice: false })) return;
    const erasing = eraseOrSchedule(context, [state.operationId], { erased: 0, left: [] }).catch((error: unknown) => {
      context.logger.warn(
        { operationId: state.operationId, error: messageOf(error) },
        'An erasure is left to a worker',
      );
    });
    context.steps.add(erasing);
  });
}

/** A worker's job: carries out the erasures that had to wait and now can be. Returns whether there may be more. */
export async function eraseRequested(context: Context): Promise<boolean> {
  const report: ErasureReport = { erased: 0, left: [] };
  await eraseOrSchedule(context, await awaitingErasure(context.ledger.database), report);
  if (report.erased > 0) context.logger.info({ erased: report.erased }, 'erased as requested earlier');
  return report.erased === ERASE_BATCH;
}

/** Erases what can go, leaves the rest to `eraseRequested`, and adds both to the report. */
export async function eraseOrSchedule({ ledger }: Context, ids: string[], report: ErasureReport): Promise<void> {
  for (let start = 0; start < ids.length; start += ERASE_BATCH) {
    const batch = ids.slice(start, start + ERASE_BATCH);
    const candidates = await eraseBatch(ledger.database, batch, (locked) => whyKept(locked) !== undefined);
    for (const candidate of candidates) {
      const { id, tenant, summary } = candidate;
      const why = whyKept(candidate);
      if (why) report.left.push({ tenant, operationId: id, status: summary.status, why, scheduled: true });
      else report.erased++;
    }
  }
}
