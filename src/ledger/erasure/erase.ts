import type { Status, Summary } from '../../domain/operation/outcome';
import type { Database, Queryable } from '../connection/database';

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

const REMEMBER = `update onceward.operations set erase_requested_at = onceward.now()
  where id = any($1) and erase_requested_at is null`;

const idsOf = (rows: { id: string }[]): string[] => rows.map(({ id }) => id);

/**
 * Locks the operations and erases them, but for those that `mustKeep`, whose erasure is noted for later.
 * It returns all that had data to erase.
 */
export function eraseBatch(
  database: Database,
  ids: string[],
  mustKeep: (candidate: Candidate) => boolean,
): Promise<Candidate[]> {
  return database.transaction(async (tx) => {
    await tx.query(LOCK, [ids]);
    // A new statement, so that it sees what the locks' last holders wrote.
    const candidates = await tx.query<Candidate>(CANDIDATES, [ids]);
    const free = candidates.filter((candidate) => !mustKeep(candidate));
    const kept = candidates.filter(mustKeep);
    if (free.length > 0) await tx.query(ERASE, [idsOf(free)]);
    if (kept.length > 0) await tx.query(REMEMBER, [idsOf(kept)]);
    return candidates;
  });
}

/** The operation is about to hold these people's data too. They are given as keyed hashes. */
export async function addSubjects(db: Queryable, id: string, subjects: string[]): Promise<void> {
  if (subjects.length === 0) return;
  await db.query(
    `update onceward.operations set subjects = array(select distinct unnest(subjects || $2::text[]))
     where id = $1 and erased_at is null and (subjects @> $2::text[]) is not true`,
    [id, subjects],
  );
}

export async function generationsOf(db: Queryable, intent: string): Promise<string[]> {
  return idsOf(await db.query('select id from onceward.operations where intent = $1', [intent]));
}

/** The operations that name any of these subjects, given as keyed hashes. */
export async function operationsOf(db: Queryable, subjects: string[]): Promise<string[]> {
  const sql = 'select id from onceward.operations where subjects is not null and subjects && $1::text[]';
  return idsOf(await db.query(sql, [subjects]));
}

/**
 * A batch of the operations whose erasure was put off and that have since come to rest.
 * The rest are passed over here, so that however many wait, they are not locked and do not fill the batch.
 */
export async function awaitingErasure(db: Queryable): Promise<string[]> {
  const sql = `select id from onceward.operations o
    where erase_requested_at is not null and erased_at is null and closed_at is not null and person_since is null
      and not exists (select from onceward.notices where operation_id = o.id)
    order by erase_requested_at limit ${ERASE_BATCH}`;
  return idsOf(await db.query(sql));
}

/** The operations that closed by `cutoff` and still have their data, a batch at a time. */
export async function* closedBy(db: Queryable, cutoff: number, tenant?: string): AsyncGenerator<string[]> {
  type Row = { id: string; closedAt: string };
  let last: Row | undefined = { id: '', closedAt: '-infinity' };
  while (last) {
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

export interface StillOpen {
  id: string;
  tenant: string;
  status: Status;
  eraseRequested: boolean;
}

/** The operations that were claimed by `cutoff` and are still open, oldest first. */
export function openSince(db: Queryable, cutoff: number, tenant?: string): Promise<StillOpen[]> {
  return db.query(
    `select id, tenant, status, erase_requested_at is not null as "eraseRequested" from onceward.operations
     where closed_at is null and created_at <= onceward.at($1) and ($2::text is null or tenant = $2) order by seq`,
    [cutoff, tenant],
  );
}
