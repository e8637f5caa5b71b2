import type { Queryable } from '../connection/database';
import { GRACE, LEASE_END } from './due';

export interface Leased {
  id: string;
  action: string;
}

/** Takes up to `$2` of the queue's operations, and keeps other workers off them. Unlike a sweeper's, no write ends this lease. */
function lease(db: Queryable, which: string, values: unknown[]): Promise<Leased[]> {
  return db.prepared(
    `update onceward.operations set taken_until = ${LEASE_END}
     where id = any(array(
       select id from onceward.operations o
       where task_queue = $1 and (taken_until > (select onceward.now())) is not true and ${which}
       limit $2 for update skip locked))
     returning id, action`,
    values,
  );
}

/**
 * Takes the operations of these actions whose next step is due. It also takes any other that is overdue and that no
 * running worker has the action for, such as a wrapped tool's whose caller has died. A worker with no actions, such
 * as the proxy's, leaves an action's operations even to a worker that is stopped, which may be one with Temporal.
 */
export function leaseDueSteps(db: Queryable, taskQueue: string, actions: string[], limit: number): Promise<Leased[]> {
  const due = `due_at <= (select onceward.now() + interval '${GRACE} ms') and case
      when summary->>'callerOnly' is not null then due_at <= (select onceward.now())
      else action = any($3) or due_at <= (select onceward.now()) and not exists (
        select from onceward.workers where task_queue = $1 and action = o.action
          and (alive_until > onceward.now() or cardinality($3) = 0)) end
    order by due_at`;
  return lease(db, due, [taskQueue, limit, actions]);
}

/**
 * Takes operations whose last worker lacked their action, or had another version of it than the one that they were made
 * by. `schemas` has the fingerprint of each action that the taker has, by name.
 */
export function leaseMisplaced(
  db: Queryable,
  taskQueue: string,
  schemas: Map<string, string>,
  limit: number,
): Promise<Leased[]> {
  const misplaced = `action = any($3) and summary->>'cause' in ('unknown_action', 'schema_mismatch')
    and (summary->>'cause' = 'unknown_action' or schema_hash = ($4::text[])[array_position($3, action)])`;
  return lease(db, misplaced, [taskQueue, limit, [...schemas.keys()], [...schemas.values()]]);
}

/** The step was taken, so the next one may be taken over at once. */
export async function releaseLease(db: Queryable, id: string): Promise<void> {
  await db.query('update onceward.operations set taken_until = null where id = $1 and taken_until is not null', [id]);
}
