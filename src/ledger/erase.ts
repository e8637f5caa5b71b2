import type { Summary } from '../domain/operation/outcome';
import type { Database, Queryable } from './database';

export const ERASE_BATCH = 500;

/** An operation that still has its personal data. */
export interface Candidate {
  id: string;
  tenant: string;
  summary: Summary;
  /** A hook has yet to be given it. */
  hasNotice: boolean;
}

const LOCK = 'select from onceward.operations where id = any($1) order by id for update';

const CANDIDATES = `select id, tenant, summary, onceward.durable(),
    exists (select from onceward.notices where operation_id = o.id) as "hasNotice"
  from onceward.operations o where id = any($1) and erased_at is null order by seq`;

const ERASE = `
with request as (delete from onceward.requests where operation_id = any($1)),
detail as (delete from onceward.details where operation_id = any($1))
update onceward.operations set erased_at = onceward.now(), subjects = null where id = any($1)`;

/** Locks the operations, erases those that `mayErase` accepts, and returns all that had data to erase. */
export function eraseBatch(
  database: Database,
  ids: string[],
  mayErase: (candidate: Candidate) => boolean,
): Promise<Candidate[]> {
  return database.transaction(async (tx) => {
    await tx.query(LOCK, [ids]);
    // A new statement, so that it sees what the locks' last holders wrote.
    const candidates = await tx.query<Candidate>(CANDIDATES, [ids]);
    await tx.query(ERASE, [candidates.filter(mayErase).map(({ id }) => id)]);
    return candidates;
  });
}

const idsOf = (rows: { id: string }[]): string[] => rows.map(({ id }) => id);

export async function generationsOf(db: Queryable, intent: string): Promise<string[]> {
  return idsOf(await db.query('select id from onceward.operations where intent = $1', [intent]));
}

export async function operationsOf(db: Queryable, subject: string): Promise<string[]> {
  const sql = 'select id from onceward.operations where subjects is not null and subjects @> array[$1::text]';
  return idsOf(await db.query(sql, [subject]));
}

/** The operations that closed by `cutoff` and still have their data, a batch at a time. */
export async function* closedBy(db: Queryable, cutoff: number, tenant?: string): AsyncGenerator<string[]> {
  type Row = { id: string; closedAt: string };
  for (let last: Row | undefined = { id: '', closedAt: '-infinity' }; last;) {
    const rows: Row[] = await db.query(
      `select id, closed_at::text as "closedAt" from onceward.operations
       where erased_at is null and closed_at <= onceward.at($1) and closed_at >= $2 and (closed_at, id) > ($2, $3)
         and ($4::text is null or tenant = $4)
       order by closed_at, id limit ${ERASE_BATCH}`,
      [cutoff, last.closedAt, last.id, tenant],
    );
    if (rows.length > 0) yield idsOf(rows);
    last = rows[ERASE_BATCH - 1];
  }
}
