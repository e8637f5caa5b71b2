import type { Notice } from '../domain/operation/outcome';
import { LOCK_NOT_AVAILABLE, sqlState, type Database, type Queryable } from './database';

export interface Subscription {
  taskQueue: string;
  kind: Notice;
}

export interface Leased {
  id: string;
  operationId: string;
  queuedAt: number;
  /** Counting this one. */
  tries: number;
}

// Waits out writes that have not seen the subscription. Only briefly, because new writes queue behind it.
const LOCK = `set local lock_timeout = '500ms'; lock table onceward.notices in share row exclusive mode`;

const SUBSCRIBE = `
with first as (insert into onceward.subscriptions values ($1, $2) on conflict do nothing returning kind)
insert into onceward.notices select id, version, kind, task_queue, 0, onceward.now() from onceward.operations, first
where kind = 'needs_person' and task_queue = $1 and person_since is not null on conflict do nothing`;

export function readSubscriptions(db: Queryable): Promise<Subscription[]> {
  return db.query('select task_queue as "taskQueue", kind from onceward.subscriptions order by 1, 2');
}

/** Starts queueing notices, with those who already need a person. False if an open transaction is in the way. */
export async function subscribe(database: Database, { taskQueue, kind }: Subscription): Promise<boolean> {
  const existing = await readSubscriptions(database);
  if (existing.some((other) => other.taskQueue === taskQueue && other.kind === kind)) return true;
  try {
    await database.transaction(async (tx) => {
      await tx.query(LOCK);
      await tx.query(SUBSCRIBE, [taskQueue, kind]);
    });
    return true;
  } catch (error) {
    if (sqlState(error) === LOCK_NOT_AVAILABLE) return false;
    throw error;
  }
}

/** Returns how many notices were dropped, or nothing if there was neither a subscription nor a notice. */
export async function unsubscribe(db: Queryable, { taskQueue, kind }: Subscription): Promise<number | undefined> {
  const [row] = await db.query<{ dropped: number }>(
    `with ended as (delete from onceward.subscriptions where task_queue = $1 and kind = $2 returning kind),
     dropped as (delete from onceward.notices where task_queue = $1 and kind = $2 returning kind)
     select count(*)::int as dropped from dropped having count(*) > 0 or exists (select from ended)`,
    [taskQueue, kind],
  );
  return row?.dropped;
}

/** Takes notices that are due, and keeps other workers off them for `lease` milliseconds. */
export function leaseNotices(db: Queryable, from: Subscription, limit: number, lease: number): Promise<Leased[]> {
  return db.query(
    `update onceward.notices set tries = tries + 1, due_at = onceward.now() + $4 * interval '1 ms'
     where id = any(array(
       select id from onceward.notices where task_queue = $1 and kind = $2 and due_at <= (select onceward.now())
       order by due_at limit $3 for update skip locked))
     returning id, operation_id as "operationId", onceward.ms(queued_at) as "queuedAt", tries`,
    [from.taskQueue, from.kind, limit, lease],
  );
}

export async function removeNotice(db: Queryable, { id }: Leased): Promise<void> {
  await db.query('delete from onceward.notices where id = $1', [id]);
}

/** It changes nothing if another worker has taken the notice since. */
export async function postponeNotice(db: Queryable, { id, tries }: Leased, delay: number): Promise<void> {
  await db.query(
    `update onceward.notices set due_at = onceward.now() + $3 * interval '1 ms' where id = $1 and tries = $2`,
    [id, tries, delay],
  );
}
