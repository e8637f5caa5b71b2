import type { Queryable } from '../connection/database';
import { EVENTS, type StoredEvent } from '../operations/history';

const BATCH = 1000;
const COUNT_TIMEOUT = 600_000;

/** An operation's events beside what was derived from them. */
export interface Projected {
  id: string;
  tenant: string;
  events: StoredEvent[] | null;
  status: string;
  summary: unknown;
  version: number;
  closedAt: number | null;
  personSince: number | null;
}

// One statement is one snapshot, so a write in progress is seen whole or not at all.
const PROJECTED = `select id, tenant, status, summary, version, ${EVENTS} as events,
    onceward.ms(closed_at) as "closedAt", onceward.ms(person_since) as "personSince"
  from onceward.operations o where id > $1 order by id limit ${BATCH}`;

const ORPHANS = `
select operation_id as id from onceward.events where operation_id > $1 and ($2::text is null or operation_id <= $2)
except select id from onceward.operations where id > $1 and ($2::text is null or id <= $2)`;

export async function countOperations(db: Queryable): Promise<number> {
  const rows = await db.query('select count(*)::float8 from onceward.operations', [], COUNT_TIMEOUT);
  return (rows[0] as { count: number }).count;
}

/** The whole ledger, a batch at a time and with no lock. `orphans` have events but no row. */
export async function* scan(db: Queryable): AsyncGenerator<{ operations: Projected[]; orphans: string[] }> {
  for (let after: string | undefined = ''; after !== undefined;) {
    const operations: Projected[] = await db.query(PROJECTED, [after]);
    const last = operations[BATCH - 1]?.id;
    const orphans = await db.query<{ id: string }>(ORPHANS, [after, last]);
    yield { operations, orphans: orphans.map(({ id }) => id) };
    after = last;
  }
}
