import type { Queryable } from '../connection/database';

/** How many rows one statement looks at. */
const PAGE = 2000;
/** For the one statement that reads every operation. */
const SCAN_TIMEOUT = 600_000;

export interface TurnsToPrune {
  /** Whatever was seen, closed or reported after this time stays. */
  cutoff: number;
  /** An operation that closed after this time can still hold a new write. */
  holdingSince: number;
  /** All tenants unless one is named. */
  tenant?: string;
}

/** The rows `r` of a table that meet a condition. In it, `$2` is the cutoff and `$3` the tenant. */
interface Deletion {
  table: string;
  /** The first column of the primary key. */
  key: string;
  condition: string;
}

// Every generation counts: the operation that a request met may have failed and been retried.
const OPERATION_IS_OLD = `exists (
  select from onceward.operations met where met.id = r.operation_id and ($3::text is null or met.tenant = $3)
    and not exists (select from onceward.operations o
      where o.intent = met.intent and (o.closed_at is null or o.closed_at > onceward.at($2))))`;

const HOLDS: Deletion = {
  table: 'holds',
  key: 'request',
  condition: `${OPERATION_IS_OLD}
    and not exists (select from onceward.turns where request = r.request and first_seen_at > onceward.at($2))`,
};

const REPORTS: Deletion = {
  table: 'reports',
  key: 'operation_id',
  condition: `r.reported_at <= onceward.at($2) and ${OPERATION_IS_OLD}`,
};

const ACTOR_HOLDS: Deletion = { table: 'actor_holds', key: 'operation_id', condition: OPERATION_IS_OLD };

// 0.1 noted no tenant, so its turns go only when all tenants are pruned, and stay for any tenant's operation.
const TURNS: Deletion = {
  table: 'turns',
  key: 'request',
  condition: `r.first_seen_at <= onceward.at($2) and ($3::text is null or r.tenant = $3)
    and not exists (select from onceward.holds where request = r.request)
    and not exists (select from unnest($4::text[], $5::float8[]) as busy(tenant, since)
      where r.first_seen_at >= onceward.at(busy.since) and (r.tenant is null or r.tenant = busy.tenant))`,
};

/** For each tenant, when the oldest request arrived whose operation can still hold a new write. */
const BUSY_SINCE = `
select o.tenant, onceward.ms(min(least(o.created_at, t.first_seen_at))) as since
from onceward.operations o left join onceward.turns t using (request)
where o.conversation is not null and (o.closed_at is null or o.closed_at > onceward.at($1))
group by o.tenant`;

/** Deletes old holds, reports and turns, and returns how many of each. */
export async function pruneTurns(
  db: Queryable,
  { cutoff, holdingSince, tenant }: TurnsToPrune,
): Promise<{ holds: number; reports: number; turns: number }> {
  const holds =
    (await deleteInPages(db, HOLDS, [cutoff, tenant])) + (await deleteInPages(db, ACTOR_HOLDS, [cutoff, tenant]));
  const reports = await deleteInPages(db, REPORTS, [cutoff, tenant]);

  // A request that arrived while a write was under way may have made no call yet, and so have no hold. Without its
  // turn it would seem, when resumed, to have come after the user was told, and the write would be made again.
  const busy = await db.query<{ tenant: string; since: number }>(BUSY_SINCE, [holdingSince], SCAN_TIMEOUT);
  const longBusy = busy.filter(({ since }) => since <= cutoff);
  const [tenants, times] = [longBusy.map((row) => row.tenant), longBusy.map((row) => row.since)];
  const turns = await deleteInPages(db, TURNS, [cutoff, tenant, tenants, times]);
  return { holds, reports, turns };
}

/** Walks the primary key, so that every statement is short although these tables have no index by age. */
async function deleteInPages(db: Queryable, { table, key, condition }: Deletion, values: unknown[]): Promise<number> {
  const sql = `
    with page as (select ${key} from onceward.${table} where ${key} > $1 order by ${key} limit ${PAGE}),
    gone as (
      delete from onceward.${table} r where r.${key} = any(array(select ${key} from page)) and ${condition} returning 1
    )
    select max(${key}) as last, (select count(*)::int from gone) as deleted from page`;
  let total = 0;
  let after = '';
  for (;;) {
    const [page] = await db.query<{ last: string | null; deleted: number }>(sql, [after, ...values]);
    if (!page?.last) return total;
    total += page.deleted;
    after = page.last;
  }
}
