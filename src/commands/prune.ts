import { z } from 'zod';
import { filterFields } from '../queries/list';
import { eraseOrSchedule, type ErasureReport } from '../engine/erasure';
import { observerOf } from '../engine/observing/observer';
import { turnsToKeep } from '../domain/admission/lifting';
import { duration, type Duration } from '../domain/duration';
import { closedBy, openSince } from '../ledger/erasure/erase';
import { readClock } from '../ledger/operations/history';
import { pruneObservations } from '../ledger/erasure/observations';
import { pruneTurns } from '../ledger/erasure/prune-turns';
import { erasedSchema, sumUp, type Erased } from './erase';
import { defineCommand } from './command';

export interface PruneRequest {
  /** How long ago an operation must have closed. */
  olderThan: Duration;
  /** The tenant to prune. The default is all tenants. */
  tenant?: string;
}

// `6m` is six minutes. Someone who meant six months would erase nearly everything, for good.
const olderThan = z
  .custom<Duration>()
  .refine(
    (given) => !/\d\s*m\s*$/i.test(String(given)),
    "'m' could be minutes or months; write minutes as '6min', and months in days, as '180d'",
  )
  .pipe(duration)
  .describe('How long ago they must have closed, such as 90d');

export const prune = defineCommand({
  name: 'prune',
  summary: 'Remove personal data from operations that closed long ago, for good',
  // It can run for longer than a request may last, and one mistyped age would erase a tenant's whole history.
  role: null,
  schema: z.strictObject({ olderThan, tenant: filterFields.tenant }),
  arguments: [],
  answer: erasedSchema,
  async run(context, { olderThan, tenant }): Promise<Erased> {
    const { database } = context.ledger;
    await observerOf(context)?.flush();
    const now = await readClock(database);
    const cutoff = now - olderThan;

    const report: ErasureReport = { erased: 0, left: [] };
    for await (const ids of closedBy(database, cutoff, tenant)) await eraseOrSchedule(context, ids, report);
    const reached = report.erased + report.left.length;
    // Open operations are listed, but not scheduled for erasure: each must keep its result for `olderThan` after it closes.
    for (const open of await openSince(database, cutoff, tenant)) {
      const { id, status, eraseRequested } = open;
      report.left.push({ tenant: open.tenant, operationId: id, status, why: 'open', scheduled: eraseRequested });
    }

    const deleted = await pruneTurns(database, { ...turnsToKeep(now, olderThan), tenant });
    const observations = await pruneObservations(database, cutoff, tenant);
    context.logger.info(
      { tenant, erased: report.erased, left: report.left.length, observations, ...deleted },
      'pruned',
    );
    const changed = reached + observations + deleted.holds + deleted.reports + deleted.turns;
    // Leaving some operations is a scheduled prune's normal course, so it asks for no attention.
    return {
      ...report,
      change: changed > 0 ? 'recorded' : 'none',
      message: sumUp(report, observations),
      attention: false,
    };
  },
});
