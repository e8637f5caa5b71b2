import type { Queryable } from '../connection/database';
import { conditions } from '../lists/list';
import { statement } from '../connection/parameters';

/** An action, for one tenant or for all. */
export interface Scope {
  action: string;
  tenant?: string;
}

export interface Pause extends Scope {
  by: string;
  /** Milliseconds since 1970, on the ledger's clock. */
  since: number;
  /** Only their callers can run its operations, as with a wrapped tool. So calls are turned away, and none waits. */
  callerOnly?: true;
}

/** A {@link Pause}, from `onceward.pauses p`. */
const PAUSE = `json_strip_nulls(json_build_object(
  'action', p.action, 'tenant', nullif(p.tenant, ''), 'by', paused_by, 'since', onceward.ms(paused_at),
  'callerOnly', (select summary->'callerOnly' from onceward.operations o
    where o.action = p.action and o.tenant = coalesce(nullif(p.tenant, ''), o.tenant) order by seq desc limit 1))) as pause`;

/** Pausing what is paused keeps the first author and time. */
export async function addPause(db: Queryable, scope: Scope, by: string): Promise<{ pause: Pause; isNew: boolean }> {
  // A row that was inserted, and not updated, has no xmax.
  const rows = await db.query(
    `insert into onceward.pauses as p values ($1, $2, $3, onceward.now())
     on conflict (action, tenant) do update set paused_by = p.paused_by
     returning ${PAUSE}, xmax = 0 as "isNew", onceward.durable()`,
    [scope.action, scope.tenant ?? '', by],
  );
  return rows[0] as { pause: Pause; isNew: boolean };
}

/** With `since`, only if that is when the pause began. */
export async function removePause(db: Queryable, { action, tenant = '' }: Scope, since?: number): Promise<boolean> {
  const rows = await db.query(
    `delete from onceward.pauses
     where action = $1 and tenant = $2 and ($3::float8 is null or onceward.ms(paused_at) = $3) returning action`,
    [action, tenant, since ?? null],
  );
  return rows.length > 0;
}

/** All pauses, or those that hold for one tenant: its own, and those of all tenants. */
export async function readPauses(db: Queryable, onlyFor?: string): Promise<Pause[]> {
  const sql = `select ${PAUSE} from onceward.pauses p where $1::text is null or tenant in ('', $1) order by action, tenant`;
  return (await db.query<{ pause: Pause }>(sql, [onlyFor])).map(({ pause }) => pause);
}

/** Whether any operation has this action, this tenant, or both. */
export async function isUsed(db: Queryable, { action, tenant }: Partial<Scope>): Promise<boolean> {
  const [text, values] = statement(
    (bind) => `select from onceward.operations o where ${conditions({ action, tenant }, bind)} limit 1`,
  );
  return (await db.query(text, values)).length > 0;
}

/** The actions of the latest operations, or of those among them that are one tenant's. */
export async function recentActions(db: Queryable, tenant?: string): Promise<string[]> {
  const rows = await db.query<{ action: string }>(
    `select distinct action from (select action, tenant from onceward.operations order by seq desc limit 10000) o
     where $1::text is null or tenant = $1 order by 1`,
    [tenant ?? null],
  );
  return rows.map(({ action }) => action);
}
