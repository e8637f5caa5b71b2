import type { Queryable } from '../connection/database';

/** Holds an action's attempts for one tenant for `ms` from now, unless they are already held for longer. */
export async function addDelay(db: Queryable, action: string, tenant: string, ms: number): Promise<void> {
  await db.query(
    `insert into onceward.delays as d values ($1, $2, onceward.ms(onceward.now()) + $3)
     on conflict (tenant, action) do update set until = greatest(d.until, excluded.until)`,
    [tenant, action, ms],
  );
}
