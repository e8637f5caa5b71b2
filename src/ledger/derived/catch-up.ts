// Search terms and hourly figures are derived in batches, so that no call pays for them. Workers keep them close to the
// ledger, and whoever reads them does the rest first.
import type { Queryable } from '../connection/database';
import type { Ledger } from '../ledger';
import { countFigures, UNCOUNTED } from './figures';
import { storeTerms } from './terms';
import { takeUnread, UNREAD_COUNT } from './unread';

// A batch that a crash loses is lost whole, and done again. The planner takes its statements for large ones.
const SETTINGS = 'set local synchronous_commit = off; set local jit = off; select onceward.lock_derived()';

/** Roughly how much there is to catch up on. It is 0 only if there is nothing, and it takes no lock. */
export async function readBacklog(db: Queryable): Promise<number> {
  const rows = await db.query(`select (${UNREAD_COUNT} + ${UNCOUNTED})::float8 as backlog`);
  return (rows[0] as { backlog: number }).backlog;
}

/** Does one batch, newest operations first, and returns whether there may be more. Processes take turns. */
export function catchUpBatch({ database, identity }: Ledger): Promise<boolean> {
  return database.transaction(async (tx) => {
    const { operations, more } = await takeUnread(tx);
    await storeTerms(tx, identity, operations);
    const moreToCount = await countFigures(tx, operations);
    return more || moreToCount;
  }, SETTINGS);
}
