import type { Notice } from '../../domain/operation/outcome';
import { LOCK_NOT_AVAILABLE, sqlState, type Database, type Queryable } from '../connection/database';
import { statement } from '../connection/parameters';

export interface Subscription {
  taskQueue: string;
  kind: Notice;
}

/** A notice that one worker has taken, for a time. */
export interface LeasedNotice {
  id: string;
  operationId: string;
  tenant: string;
  queuedAt: number;
  /** How often it has been leased, counting this time. */
  tries: number;
}

/** The most notices to take from one tenant. */
export interface Quota {
  tenant: string;
  count: number;
}

export function readSubscriptions(db: Queryable): Promise<Subscription[]> {
  return db.query('select task_queue as "taskQueue", kind from onceward.subscriptions order by 1, 2');
}

/** Starts queueing notices, with those who already need a person. False if an open transaction is in the way. */
export async function subscribe(database: Database, { taskQueue, kind }: Subscription): Promise<boolean> {
  const existing = await readSubscriptions(database);
  if (existing.some((other) => other.taskQueue === taskQueue && other.kind === kind)) return true;
  const insert = statement(
    (bind) => `
    with added as (
      insert into onceward.subscriptions (task_queue, kind) values (${bind(taskQueue)}, ${bind(kind)})
      on conflict do nothing returning kind
    )
    insert into onceward.notices (operation_id, version, kind, task_queue, due_at)
    select id, version, kind, task_queue, onceward.now() from onceward.operations, added
    where kind = 'needs_person' and task_queue = ${bind(taskQueue)} and person_since is not null
    on conflict do nothing`,
  );
  try {
    await database.transaction(async (tx) => {
      // Waits out writes that have not seen the subscription. Only briefly, because new writes queue behind it.
      await tx.query(`set local lock_timeout = '500ms'; lock table onceward.notices in share row exclusive mode`);
      await tx.query(...insert);
    });
    return true;
  } catch (error) {
    if (sqlState(error) === LOCK_NOT_AVAILABLE) return false;
    throw error;
  }
}

/** Returns how many notices were dropped, or nothing if there was neither a subscription nor a notice. */
export async function unsubscribe(db: Queryable, { taskQueue, kind }: Subscription): Promise<number | undefined> {
  const remove = statement((bind) => {
    const matches = `task_queue = ${bind(taskQueue)} and kind = ${bind(kind)}`;
    return `
      with ended as (delete from onceward.subscriptions where ${matches} returning kind),
      dropped as (delete from onceward.notices where ${matches} returning kind)
      select count(*)::int as dropped from dropped having count(*) > 0 or exists (select from ended)`;
  });
  const [row] = await db.query<{ dropped: number }>(...remove);
  return row?.dropped;
}

/**
 * Up to `limit` tenants that have a notice due, in order, from the one that follows `after`. `select distinct` would
 * read every notice. This jumps through the index from each tenant to the next, however long their backlogs are.
 */
export async function tenantsWithDueNotices(
  db: Queryable,
  { taskQueue, kind }: Subscription,
  after: string | undefined,
  limit: number,
): Promise<string[]> {
  const select = statement((bind) => {
    const firstDue = (condition: string): string => `
      select tenant from onceward.notices
      where task_queue = ${bind(taskQueue)} and kind = ${bind(kind)} and due_at <= (select onceward.now()) and ${condition}
      order by tenant limit 1`;
    return `
      with recursive found as (
        (${firstDue(after === undefined ? 'true' : `tenant > ${bind(after)}`)})
        union all
        select next.tenant from found, lateral (${firstDue('tenant > found.tenant')}) as next
      )
      select tenant from found limit ${bind(limit)}`;
  });
  const rows = await db.query<{ tenant: string }>(...select);
  return rows.map(({ tenant }) => tenant);
}

/** Takes each tenant's longest-due notices, and keeps other workers off them for `lease` milliseconds. */
export async function leaseNotices(
  db: Queryable,
  { taskQueue, kind }: Subscription,
  quotas: Quota[],
  lease: number,
): Promise<LeasedNotice[]> {
  if (quotas.every(({ count }) => count === 0)) return [];
  const tenants = quotas.map(({ tenant }) => tenant);
  const counts = quotas.map(({ count }) => count);
  const update = statement(
    (bind) => `
    update onceward.notices set tries = tries + 1, due_at = onceward.now() + ${bind(lease)} * interval '1 ms'
    where id = any(array(
      select due.id from unnest(${bind(tenants)}::text[], ${bind(counts)}::int[]) as quota (tenant, count), lateral (
        select id from onceward.notices
        where task_queue = ${bind(taskQueue)} and kind = ${bind(kind)} and tenant = quota.tenant
          and due_at <= (select onceward.now())
        order by due_at limit quota.count for update skip locked
      ) as due))
    returning id, operation_id as "operationId", tenant, onceward.ms(queued_at) as "queuedAt", tries`,
  );
  return db.query(...update);
}

export async function removeNotice(db: Queryable, { id }: LeasedNotice): Promise<void> {
  await db.query('delete from onceward.notices where id = $1', [id]);
}

/** It changes nothing if another worker has taken the notice since. */
export async function postponeNotice(db: Queryable, { id, tries }: LeasedNotice, delay: number): Promise<void> {
  const update = statement(
    (bind) => `
    update onceward.notices set due_at = onceward.now() + ${bind(delay)} * interval '1 ms'
    where id = ${bind(id)} and tries = ${bind(tries)}`,
  );
  await db.query(...update);
}
