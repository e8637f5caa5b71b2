import { namesOf, type Action } from '../../domain/action/definition';
import { limitSchema, type Limit } from '../../domain/action/limit';
import type { Permit, Usage } from '../../domain/operation/permits';
import { batched } from '../connection/batch';
import type { Queryable } from '../connection/database';

/** A limit, and the attempts that share it. */
export interface LimitScope {
  /** The action's first name, so that versions from before and after a rename count together. */
  action: string;
  /** Empty where all tenants share the limit. */
  tenant: string;
  limit: Limit;
}

export type ScopedPermit = Permit & LimitScope;

/** Nothing for an action with no limit. */
export function scopeOf(action: Action, tenant: string): LimitScope | undefined {
  if (!action.limit) return undefined;
  const limit = limitSchema.parse(action.limit);
  return { action: namesOf(action)[0] as string, tenant: limit.per === 'tenant' ? tenant : '', limit };
}

export const keyOf = ({ action, tenant }: LimitScope): string => `${action}/${tenant}`;

/** A longer queue is counted as this long. It only makes an estimate too early. */
const MOST_COUNTED = 10_000;

const NOW = 'onceward.ms(onceward.now())';

// One statement, so that no permit can come between the count and the number that the next one takes.
const USAGE = `
  select clock.now, last::float8,
    array(select json_build_object('number', number, 'arrivesBy', arrives_by, 'busyUntil', busy_until) from (
      select * from onceward.permits where action = s.action and tenant = s.tenant and busy_until > clock.now
      union
      select * from onceward.permits where action = s.action and tenant = s.tenant and number = last + 1 - s.count) p
    ) as permits,
    (select count(*)::int from onceward.operations o, lateral (
      select from onceward.operations where summary->>'cause' = 'limit'
        and task_queue = o.task_queue and action = o.action and tenant = o.tenant limit ${MOST_COUNTED}) others
     where o.id = s.id and o.summary->>'cause' is distinct from 'limit') as waiting
  from (select ${NOW} as now offset 0) clock,
    (select * from json_to_recordset($1) as s(n int, action text, tenant text, count bigint, id text)
     limit (select json_array_length($1))) s,
    lateral (select coalesce(max(number), 0) as last from onceward.permits where action = s.action and tenant = s.tenant) l
  order by n`;

type Wanted = LimitScope & { id?: string };

const read = batched((db, all: readonly Wanted[]) => {
  const scopes = all.map(({ action, tenant, limit, id }, n) => ({ n, action, tenant, count: limit.rate?.count, id }));
  return db.prepared<Omit<Usage, 'limit'> & { now: number }>(USAGE, [JSON.stringify(scopes)]);
});

/** Those who wait are counted only for an operation, `id`, that is not yet among them. */
export async function readUsage(db: Queryable, scope: LimitScope, id?: string): Promise<Usage & { now: number }> {
  return { ...(await read(db, { ...scope, id })), limit: scope.limit };
}

/** Far longer than a fence may take from its read to its append, so that no number can be given a second time. */
const KEPT_AT_LEAST = 60_000;

/**
 * Part of the statement that appends a fence: it takes the permit in `$3` if `condition` holds and the number is free, and
 * drops a few that no longer count. A scope's latest permit always stays.
 */
export const takePermit = (condition: string): string => `
  wanted as materialized (select * from json_to_record($3) as w(
    action text, tenant text, number bigint, "arrivesBy" float8, "busyUntil" float8, "limit" json)),
  permit as (
    insert into onceward.permits select action, tenant, number, "arrivesBy", "busyUntil" from wanted where ${condition}
    on conflict do nothing returning number
  ),
  dropped as (
    delete from onceward.permits p using wanted w, clock
    where p.ctid = any(array(
        select ctid from onceward.permits
        where action = (select action from wanted) and tenant = (select tenant from wanted) order by number limit 10))
      and exists (select from permit) and (p.busy_until > clock.now) is not true
      and p.arrives_by < clock.now - greatest((w."limit"->'rate'->>'period')::float8, ${KEPT_AT_LEAST})
  ),`;

async function update(db: Queryable, permit: ScopedPermit, changes: string, ...values: number[]): Promise<void> {
  const sql = `update onceward.permits set ${changes} where action = $1 and tenant = $2 and number = $3`;
  await db.prepared(sql, [permit.action, permit.tenant, permit.number, ...values]);
}

/** Its request has just left, and is given `travel` to arrive. */
export const noteSent = (db: Queryable, permit: ScopedPermit, travel: number): Promise<void> =>
  update(db, permit, `arrives_by = ${NOW} + $4`, travel);

export const renewPermit = (db: Queryable, permit: ScopedPermit, lease: number): Promise<void> =>
  update(db, permit, `busy_until = greatest(busy_until, ${NOW} + $4)`, lease);

/** Its attempt has ended, so whatever it sent has arrived. */
export const releasePermit = (db: Queryable, permit: ScopedPermit): Promise<void> =>
  update(db, permit, `busy_until = null, arrives_by = least(arrives_by, ${NOW} + 1)`);
