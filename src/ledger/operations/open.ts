import type { Summary } from '../../domain/operation/outcome';
import type { Queryable } from '../connection/database';
import { conditions, type Filter } from '../lists/list';
import { statement } from '../connection/parameters';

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
    const select = statement(
      (bind) => `
      select o.id, o.tenant, o.summary, o.seq, onceward.ms(o.created_at) as "createdAt" from onceward.operations o
      where o.closed_at is null and o.seq > ${bind(after)} and o.seq <= ${bind(newest?.seq)} and ${conditions(filter, bind)}
      order by o.seq limit ${PAGE}`,
    );
    const rows: (OpenRow & { seq: string })[] = await db.query(...select);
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
