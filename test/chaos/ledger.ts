// Reads the ledger's tables, a page at a time. Asking the client about each of a hundred thousand would take minutes.
import type { Pool } from 'pg';
import { toOutcome, type Summary } from '../../src/domain/operation/outcome';
import { EVENTS, toEvents, type StoredEvent } from '../../src/ledger/operations/history';
import { withoutSlip } from './intents';
import type { Entry } from './records';
import type { Stage } from './stage';

const PAGE = 2000;

interface Row {
  id: string;
  summary: Summary;
  events: StoredEvent[];
  given: string;
}

/** The operations that meet a condition on `onceward.operations o`. */
export async function readEntries({ pool, intents, providers }: Stage, condition = 'true') {
  const entries: Entry[] = [];
  for (let after: string | undefined = ''; after !== undefined;) {
    const { rows }: { rows: Row[] } = await pool.query(
      `select o.id, o.summary, ${EVENTS} as events,
         coalesce(r.payload::json->>'target', r.payload::json->>'orderId') as given
       from onceward.operations o join onceward.requests r on r.operation_id = o.id
       where o.id > $1 and ${condition} order by o.id limit ${PAGE}`,
      [after],
    );
    for (const { id, summary, events, given } of rows) {
      const target = withoutSlip(given);
      const wish = providers.truth.secondWishes.has(id) ? 2 : 1;
      const { contract } = intents.get(target)!;
      const outcome = toOutcome(id, summary);
      entries.push({ target, wish, contract, outcome, events: toEvents(events) });
    }
    after = rows[PAGE - 1]?.id;
  }
  return entries;
}

/** How the operations that are not closed stand. */
export async function readOpen(pool: Pool) {
  const sql = 'select tenant, summary from onceward.operations where closed_at is null';
  return (await pool.query<{ tenant: string; summary: Summary }>(sql)).rows;
}
