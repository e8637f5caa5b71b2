import type { Queryable } from './database';

/** An action, for one tenant or for all. */
export interface Scope {
  action: string;
  tenant?: string;
}

export interface Pause extends Scope {
  by: string;
  /** Milliseconds since 1970, on the ledger's clock. */
  since: number;
}

/** Pausing what is paused keeps the first author and time. */
export async function addPause(db: Queryable, { action, tenant = '' }: Scope, by: string): Promise<Pause> {
  const rows = await db.query(
    `insert into onceward.pauses as p values ($1, $2, $3, onceward.now())
     on conflict (action, tenant) do update set paused_by = p.paused_by
     returning paused_by as by, onceward.ms(paused_at) as since, onceward.durable()`,
    [action, tenant, by],
  );
  const stored = rows[0] as Pause;
  return { action, ...(tenant && { tenant }), by: stored.by, since: stored.since };
}

export async function removePause(db: Queryable, { action, tenant = '' }: Scope): Promise<boolean> {
  const sql = 'delete from onceward.pauses where action = $1 and tenant = $2 returning action';
  return (await db.query(sql, [action, tenant])).length > 0;
}

export async function readPauses(db: Queryable): Promise<Pause[]> {
  const rows = await db.query<Pause>(
    'select action, tenant, paused_by as by, onceward.ms(paused_at) as since from onceward.pauses order by 1, 2',
  );
  return rows.map(({ action, tenant, by, since }) => ({ action, ...(tenant && { tenant }), by, since }));
}

/** Whether any operation has this action or tenant. */
export async function isUsed(db: Queryable, column: keyof Scope, name: string): Promise<boolean> {
  return (await db.query(`select from onceward.operations where ${column} = $1 limit 1`, [name])).length > 0;
}

/** The actions of the latest operations. */
export async function recentActions(db: Queryable): Promise<string[]> {
  const rows = await db.query<{ action: string }>(
    'select distinct action from (select action from onceward.operations order by seq desc limit 10000) o order by 1',
  );
  return rows.map(({ action }) => action);
}
