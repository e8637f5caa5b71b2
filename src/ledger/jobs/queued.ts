// The operations that wait for room under their action's limit.
import type { Queryable } from '../connection/database';

/** `action` is the name under which they were made. */
export interface Queue {
  action: string;
  tenant: string;
}

const QUEUED = `onceward.operations where summary->>'cause' = 'limit' and task_queue = $1`;

/** Longer than a worker waits for room with an operation in hand. */
const LEASE = 15_000;

/** The queues that are not empty. It steps from each to the next, so that a long one costs no more than a short one. */
export function readQueues(db: Queryable, taskQueue: string): Promise<Queue[]> {
  return db.query(
    `with recursive queue as (
       (select action, tenant from ${QUEUED} order by action, tenant limit 1)
       union all
       select next.* from queue, lateral (
         select action, tenant from ${QUEUED} and (action, tenant) > (queue.action, queue.tenant)
         order by action, tenant limit 1) next)
     select * from queue`,
    [taskQueue],
  );
}

/**
 * Takes the oldest of a queue, those in doubt first, because their keys run out. It takes none while a Retry-After
 * holds the action under any of its `names`.
 */
export async function leaseNext(
  db: Queryable,
  taskQueue: string,
  { action, tenant }: Queue,
  names: string[],
): Promise<string | undefined> {
  const [row] = await db.query<{ id: string }>(
    `update onceward.operations set taken_until = onceward.now() + interval '${LEASE} ms'
     where id = (
       select id from ${QUEUED} and action = $2 and tenant = $3 and (taken_until > (select onceward.now())) is not true
         and not exists (
           select from onceward.delays where tenant = $3 and action = any($4) and until > onceward.ms(onceward.now()))
       order by status <> 'unknown', seq limit 1 for update skip locked)
     returning id`,
    [taskQueue, action, tenant, names],
  );
  return row?.id;
}
