// A host's cancellation, for the process that is serving its call. It is kept as a request that has no conversation and
// no operations, so it is pruned as they are.
import type { Queryable } from '../connection/database';

/** A host may use an ID again, so only the latest time is kept. */
export async function noteCancellation(db: Queryable, tenant: string, name: string): Promise<void> {
  await db.query(
    `insert into onceward.turns (request, first_seen_at, tenant) values ($1, onceward.now(), $2)
     on conflict (request) do update set first_seen_at = excluded.first_seen_at`,
    [name, tenant],
  );
}

/** How many milliseconds ago each was noted, if it was. */
export function readCancellations(db: Queryable, names: string[]): Promise<{ name: string; ago: number }[]> {
  return db.query(
    `select request as name, extract(epoch from onceward.now() - first_seen_at)::float8 * 1000 as ago
     from onceward.turns where request = any($1)`,
    [names],
  );
}
