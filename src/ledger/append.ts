import type { Event } from '../domain/operation/events';
import { isClosed, needsPerson, noticesFor, type Summary } from '../domain/operation/outcome';
import type { State } from '../domain/operation/state';
import type { Queryable } from './database';

interface Appendix {
  events: Event[];
  state: State;
  before: Summary;
  summary: Summary;
  due: number | null;
  now: number;
  erased: boolean;
}

const APPEND = `
with event as (
  insert into onceward.events select $1, seq, onceward.at($2), fact::json from unnest($3::int[], $4::text[]) as e(seq, fact)
),
detail as (
  insert into onceward.details select $1, seq, body from unnest($3::int[], $5::text[]) as d(seq, body) where body is not null
),
identifier as (insert into onceward.identifiers select unnest($6::text[]), $1 on conflict do nothing),
operation as (
  update onceward.operations set status = $7, summary = $8, version = $9, updated_at = onceward.at($2),
    due_at = onceward.at($10),
    person_since = case when $11 then coalesce(person_since, onceward.at($2)) end,
    closed_at = case when $12 then case when status = $7 then closed_at else onceward.at($2) end end
  where id = $1 returning task_queue
),
dependent as (
  update onceward.operations set due_at = onceward.at($2) where $12 and id = any(array(
    select id from onceward.operations
    where after is not null and closed_at is null and after @> array[$1::text] for update skip locked))
)
insert into onceward.notices select $1, $9, kind, task_queue, 0, onceward.at($2)
from operation join onceward.subscriptions using (task_queue) where kind = any($13)`;

const RESCHEDULE = `update onceward.operations set due_at = onceward.at($2)
  where id = $1 and due_at is distinct from onceward.at($2)`;

/** Stores events and all that derives from them, in one statement. The caller holds the operation's lock. */
export async function append(
  tx: Queryable,
  { events, state, before, summary, due, now, erased }: Appendix,
): Promise<void> {
  if (events.length === 0) return void (await tx.query(RESCHEDULE, [state.operationId, due]));

  const facts = events.map(({ seq: _seq, at: _at, details: _details, ...fact }) => JSON.stringify(fact));
  // A late answer must not bring personal data back to an operation that was erased.
  const bodies = events.map(({ details }) => JSON.stringify((!erased && details) || {}));
  const identifiers = events.flatMap((event) => [
    'objectId' in event && event.objectId,
    'requestId' in event && event.requestId,
  ]);

  // prettier-ignore
  await tx.query(APPEND, [
    state.operationId, now, events.map(({ seq }) => seq), facts, bodies.map((body) => (body === '{}' ? null : body)),
    identifiers.filter(Boolean), summary.status, JSON.stringify(summary), state.version, due,
    needsPerson(summary), isClosed(summary), noticesFor(before, summary),
  ]);
}
