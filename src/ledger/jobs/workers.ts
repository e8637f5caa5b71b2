import type { Action } from '../../domain/action/definition';
import type { Queryable } from '../connection/database';

/** A worker that has not renewed its rows for this long is taken for dead. */
export const WORKER_LEASE = 30_000;

/** One worker, and its actions under each of their names. */
interface Presence {
  worker: string;
  taskQueue: string;
  actions: ReadonlyMap<string, Action>;
}

/** Says that the worker runs, and forgets the dead workers that it succeeds. */
export async function announce(db: Queryable, { worker, taskQueue, actions }: Presence): Promise<void> {
  await db.query(
    `with dead as (
       delete from onceward.workers where ctid = any(array(
         select ctid from onceward.workers
         where task_queue = $1 and action = any($3) and worker <> $2 and alive_until < onceward.now() for update skip locked))
     )
     insert into onceward.workers (task_queue, action, worker, policy, started_at, alive_until)
     select $1, action, $2, policy::json, onceward.now(), onceward.now() + interval '${WORKER_LEASE} ms'
     from unnest($3::text[], $4::text[]) as own(action, policy)
     on conflict (task_queue, action, worker) do update set alive_until = excluded.alive_until`,
    [taskQueue, worker, [...actions.keys()], [...actions.values()].map(({ policy }) => JSON.stringify(policy))],
  );
}

/** The rows stay: while no worker runs, the last one's policy is still today's. */
export async function markStopped(db: Queryable, { worker, taskQueue }: Presence): Promise<void> {
  await db.query('update onceward.workers set alive_until = onceward.now() where task_queue = $1 and worker = $2', [
    taskQueue,
    worker,
  ]);
}

/** The queues on which a worker with the action runs. If none runs, the one on which the last did. */
export async function queuesServing(db: Queryable, action: string): Promise<string[]> {
  const rows = await db.query<{ queue: string; alive: boolean }>(
    `select task_queue as queue, max(alive_until) > onceward.now() as alive from onceward.workers
     where action = $1 group by task_queue order by max(alive_until) desc`,
    [action],
  );
  const alive = rows.filter((row) => row.alive);
  return (alive.length > 0 ? alive : rows.slice(0, 1)).map(({ queue }) => queue);
}
