import type { Queryable } from '../connection/database';
import { LEASE_END } from './due';

/**
 * Takes operations whose last worker lacked their action, or had another version of it than the one that they were made
 * by. `schemas` has the fingerprint of each action that the taker has, by name.
 */
export async function leaseMisplaced(
  db: Queryable,
  taskQueue: string,
  schemas: Map<string, string>,
  limit: number,
): Promise<string[]> {
  const rows = await db.query<{ id: string }>(
    `update onceward.operations set taken_until = ${LEASE_END}
     where id = any(array(
       select id from onceward.operations
       where task_queue = $1 and action = any($2) and summary->>'cause' in ('unknown_action', 'schema_mismatch')
         and (summary->>'cause' = 'unknown_action' or schema_hash = ($3::text[])[array_position($2, action)])
         and (taken_until is null or taken_until < (select onceward.now()))
       limit $4 for update skip locked))
     returning id`,
    [taskQueue, [...schemas.keys()], [...schemas.values()], limit],
  );
  return rows.map(({ id }) => id);
}

/** The step was taken, so the next one may be taken over at once. */
export async function releaseLease(db: Queryable, id: string): Promise<void> {
  await db.query('update onceward.operations set taken_until = null where id = $1 and taken_until is not null', [id]);
}
