import type { Summary } from '../domain/operation/outcome';
import type { Queryable } from './database';
import { conditions, type Filter } from './list';

const PAGE = 200;

export interface OpenRow {
  id: string;
  tenant: string;
  summary: Summary;
  createdAt: number;
}

/** The open operations that match, oldest first and a page at a time. Those claimed meanwhile are left out. */
export async function* openOperations(db: Queryable, filter: Filter): AsyncGenerator<OpenRow[]> {
  const [newest] = await db.query<{ seq: string | null }>('select max(seq) as seq from onceward.operations');
  for (let after: string | undefined = '0'; after !== undefined;) {
    const values: unknown[] = [after, newest?.seq];
    const rows: (OpenRow & { seq: string })[] = await db.query(
      `select o.id, o.tenant, o.summary, o.seq, onceward.ms(o.created_at) as "createdAt" from onceward.operations o
       where o.closed_at is null and o.seq > $1 and o.seq <= $2 and ${conditions(filter, values)}
       order by o.seq limit ${PAGE}`,
      values,
    );
    if (rows.length > 0) yield rows;
    after = rows[PAGE - 1]?.seq;
  }
}

/** Makes open operations due, so that a sweeper compares each with its workflow and wakes it. */
export async function wake(db: Queryable, ids: string[]): Promise<void> {
  await db.query(
    `update onceward.operations set due_at = least(due_at, onceward.now()), leased_until = null where id = any(array(
       select id from onceward.operations where id = any($1) and closed_at is null order by id for update))`,
    [ids],
  );
}

/** How many of the operations on a target are `unknown`. */
export async function countUnresolved(db: Queryable, targetHash: string): Promise<number> {
  const [row] = await db.query<{ count: number }>(
    `select count(*)::int from onceward.operations where target_hash = $1 and closed_at is null and status = 'unknown'`,
    [targetHash],
  );
  return row?.count ?? 0;
}

/** Whether a worker that has the operation's action runs on its queue. */
export async function hasWorker(db: Queryable, id: string): Promise<boolean> {
  const sql = `select from onceward.operations o join onceward.workers w using (task_queue, action)
    where o.id = $1 and w.alive_until > onceward.now() limit 1`;
  return (await db.query(sql, [id])).length > 0;
}
