// A provider's webhook can arrive before the answer that tells us its object's ID. It is kept until then.
import type { KeptReport, Report } from '../../domain/operation/commands';
import type { Database, Queryable } from '../connection/database';

/** Longer than lookups go on. An operator who settles a doubt after that sees the object as it is. */
const KEPT_FOR = `interval '7 days'`;
const BATCH = 100;

/** An object, as a report names it. */
export interface ObjectRef {
  tenant: string;
  objectId: string;
  /** Every name of its action, or none if any action may have made it. */
  actions: string[];
}

/** What is kept for one object, as it bears on one operation. */
export interface Kept {
  tenant: string;
  objectId: string;
  version: number;
  reports: (KeptReport & { version: number; isSpent: boolean })[];
}

/** The operations that have the object of the report `k`. The identifiers hold requests' and tool calls' IDs too. */
const OWNERS = `
  select o.id from onceward.identifiers i join onceward.operations o on o.id = i.operation_id
  where i.value = k.object_id and o.tenant = k.tenant and (k.actions = '{}' or o.action = any(k.actions))
    and exists (select from onceward.events where operation_id = o.id and fact->>'objectId' = i.value)`;

const FIND = `select array(${OWNERS} limit 5) as ids
  from (select $1::text as tenant, $2::text as object_id, $3::text[] as actions) k`;

const KEEP = `
  insert into onceward.kept_reports as k (tenant, object_id, actions, is_failure, report, kept_at, check_at)
  values ($1, $2, $3, $4, $5, onceward.now(), case when $5::text is not null then onceward.now() + '2s' end)
  on conflict (tenant, object_id, is_failure, actions) do update
  set report = excluded.report, kept_at = excluded.kept_at, check_at = excluded.check_at, version = default`;

/**
 * Returns the operations that have the object, and keeps the report if there are none. The lock makes it come wholly
 * before or after any write that names the object, so one of the two always sees the other.
 */
export function findOrKeep(
  database: Database,
  { tenant, objectId, actions }: ObjectRef,
  report: Report,
): Promise<string[]> {
  return database.transaction(async (tx) => {
    await tx.query('select pg_advisory_xact_lock(onceward.object_lock($1, $2)), onceward.durable()', [
      tenant,
      objectId,
    ]);
    const [{ ids }] = (await tx.query(FIND, [tenant, objectId, actions])) as [{ ids: string[] }];
    const isFailure = report.type === 'report_failure';
    // A failure is noted even when its operation is found, in case another operation in flight gets the same object ID.
    if (ids.length === 0 || (ids.length === 1 && isFailure)) {
      await tx.query(KEEP, [tenant, objectId, actions, isFailure, ids.length === 0 ? JSON.stringify(report) : null]);
      await dropExpired(tx);
    }
    return ids;
  });
}

const READ = `
  select k.tenant, k.version::float8, k.is_failure as "isFailure", onceward.ms(k.kept_at) as "keptAt",
    k.actions = '{}' or own.action = any(k.actions) as applies, k.report is null as "isSpent",
    case when not exists (${OWNERS} and o.id <> own.id) then k.report end as report
  from onceward.operations own join onceward.kept_reports k on k.tenant = own.tenant and k.object_id = $2
  where own.id = $1 order by k.version`;

export async function readKept(db: Queryable, operationId: string, objectId: string): Promise<Kept | undefined> {
  type Row = Omit<Kept['reports'][number], 'report'> & { tenant: string; applies: boolean; report: string | null };
  const rows = await db.query<Row>(READ, [operationId, objectId]);
  const latest = rows.at(-1);
  if (!latest) return undefined;
  const reports = rows
    .filter(({ applies }) => applies)
    .map((row) => ({ ...row, report: row.report === null ? undefined : (JSON.parse(row.report) as Report) }));
  return { tenant: latest.tenant, objectId, version: latest.version, reports };
}

/** What the reports said is now the operation's, and is erased with it. If this fails, a worker does it. */
export async function spendKept(db: Queryable, { tenant, objectId, reports }: Kept): Promise<void> {
  const sql = `update onceward.kept_reports set report = null, check_at = null
    where tenant = $1 and object_id = $2 and version = any($3)`;
  await db.query(sql, [tenant, objectId, reports.map(({ version }) => version)]).catch(() => {});
}

/**
 * Checks each kept report again whenever its age has doubled, and returns the operations that have their objects by
 * now.
 */
export async function findMissed(db: Queryable): Promise<{ operationId: string; objectId: string }[]> {
  return db.query(
    `with due as (
       update onceward.kept_reports set check_at = onceward.now() + (onceward.now() - kept_at) where ctid = any(array(
         select ctid from onceward.kept_reports where check_at <= (select onceward.now())
         order by check_at limit ${BATCH} for update skip locked))
       returning tenant, object_id, actions
     )
     select distinct owner.id as "operationId", k.object_id as "objectId" from due k, lateral (${OWNERS} limit 5) owner`,
  );
}

export async function dropExpired(db: Queryable): Promise<void> {
  await db.query(
    `delete from onceward.kept_reports where ctid = any(array(
       select ctid from onceward.kept_reports where kept_at < (select onceward.now()) - ${KEPT_FOR}
       limit ${BATCH} for update skip locked))`,
  );
}
