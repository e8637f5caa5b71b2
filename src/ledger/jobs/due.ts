import type { Step } from '../../domain/operation/next-step';
import type { Queryable } from '../connection/database';

/** How late a workflow may be before the sweeper looks at it. */
export const GRACE = 5000;

/** When the sweeper should expect the operation to have moved on, if ever. */
export function dueAt(step: Step, now: number, wasWaiting: boolean): number | null {
  if (step.kind === 'wait') return null;
  // A workflow that waits with no timer would never learn of the close if the signal were lost.
  if (step.kind === 'finish') return wasWaiting ? now + GRACE : null;
  return (step.kind === 'sleep' ? step.until : now) + GRACE;
}

export interface Due {
  id: string;
  closed: boolean;
  /** Nothing has been written since the last sweep took it. */
  stuck: boolean | null;
}

export const NOT_LEASED = '(leased_until > (select onceward.now())) is not true';

/** Others keep off an operation for longer the longer it has stood still. */
export const LEASE_END = `onceward.now() + least(greatest(onceward.now() - updated_at, '10s'), '1min')`;

/**
 * Takes operations that are due, and keeps other sweepers off them. A new `due_at` costs an entry in every index, so only
 * those that stand still are moved, which keeps later sweeps from stepping over them.
 */
export function leaseDue(db: Queryable, taskQueue: string, limit: number): Promise<Due[]> {
  return db.query(
    `with woken as (
       delete from onceward.wakeups where ctid = any(array(
         select ctid from onceward.wakeups where task_queue = $1 and due_at <= (select onceward.now())
         order by due_at limit $2 for update skip locked))
       returning operation_id
     ),
     due as materialized (
       select id, swept from onceward.operations where task_queue = $1 and due_at <= (select onceward.now())
         and ${NOT_LEASED}
       order by due_at limit $2 for update skip locked
     ),
     leased as (
       update onceward.operations o set swept = true, leased_until = ${LEASE_END},
         -- 0.1 keeps a closed operation's wake-up on its row.
         due_at = case when closed_at is not null then null when swept then ${LEASE_END} else due_at end
       where id = any(array(select id from due))
       returning id, closed_at is not null as closed, (select swept from due where id = o.id) as stuck
     )
     select * from leased union all select operation_id, true, null from woken`,
    [taskQueue, limit],
  );
}

/**
 * Open operations that are due and that no sweeper has taken. Those that may be in doubt, unknown to any person, come
 * first. Many stay due for as long as no worker runs, so the order among equals is left to chance.
 */
export function overdueOperations(
  db: Queryable,
  taskQueue: string,
  limit: number,
  onlyUnseenDoubt: boolean,
): Promise<{ id: string }[]> {
  return db.query(
    `select id from onceward.operations where task_queue = $1 and due_at < (select onceward.now()) and closed_at is null
       and ${NOT_LEASED} ${onlyUnseenDoubt ? "and status = 'unknown' and person_since is null" : ''}
     order by person_since is not null,
       status = 'processing' or summary->>'attempts' = '0' or summary->'backoff' is not null, random()
     limit $2`,
    [taskQueue, limit],
  );
}

/** The operation's workflow has read that it is closed, so no sweeper need tell it. */
export async function dropWakeup(db: Queryable, id: string): Promise<void> {
  await db.query('delete from onceward.wakeups where operation_id = $1', [id]);
}

/** With no Temporal there is no workflow to tell. A sweeper would have taken these long ago, if there were one. */
export async function dropOldWakeups(db: Queryable, taskQueue: string): Promise<void> {
  await db.prepared(
    `delete from onceward.wakeups where task_queue = $1 and due_at < onceward.now() - interval '1 hour'`,
    [taskQueue],
  );
}
