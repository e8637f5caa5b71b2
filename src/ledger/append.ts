import type { Event } from '../domain/operation/events';
import { isClosed, needsPerson, noticesFor, type Summary } from '../domain/operation/outcome';
import type { State } from '../domain/operation/state';
import type { Queryable } from './database';
import { statement } from './parameters';

/** The new events of one operation, and what follows from them. */
interface NewEvents {
  events: Event[];
  state: State;
  before: Summary;
  summary: Summary;
  /** When the sweeper should look at it, if ever. */
  due: number | null;
  now: number;
  erased: boolean;
}

/** 0.1 would fold past these, and then send what must not be sent. The schema keeps it from writing after one. */
const GUARDED = new Set<Event['type']>(['approval_required', 'defaults_frozen', 'attempt_extended', 'clock_stepped']);

const RESCHEDULE = `update onceward.operations set due_at = onceward.at($2), swept = null
  where id = $1 and due_at is distinct from onceward.at($2)`;

/** Stores events and all that derives from them, in one statement. The caller holds the operation's lock. */
export async function append(tx: Queryable, added: NewEvents): Promise<void> {
  if (added.events.length === 0) await tx.query(RESCHEDULE, [added.state.operationId, added.due]);
  else await tx.query(...appendStatement(added));
}

function appendStatement({ events, state, before, summary, due, now, erased }: NewEvents): [string, unknown[]] {
  const facts = events.map(({ seq: _seq, at: _at, details: _details, ...fact }) => JSON.stringify(fact));
  // A late answer must not bring personal data back to an operation that was erased.
  const bodies = events.map((event) => (erased ? null : detailsText(event)));

  const defaults = events.find((event) => event.type === 'defaults_frozen');
  const guarded = events.some(({ type }) => GUARDED.has(type));

  return statement((bind) => {
    const id = bind(state.operationId);
    const at = `onceward.at(${bind(now)})`;
    const numbers = `${bind(events.map(({ seq }) => seq))}::int[]`;
    const status = bind(summary.status);
    const version = bind(state.version);
    const closed = bind(isClosed(summary));
    const newPayload =
      defaults &&
      `request as (
      update onceward.requests set arguments = coalesce(arguments, payload), payload = ${bind(defaults.details?.payload)}
      where operation_id = ${id}
    ),`;
    return `
      with ${newPayload ?? ''}
      event as (
        insert into onceward.events (operation_id, seq, at, fact)
        select ${id}, seq, ${at}, fact::json from unnest(${numbers}, ${bind(facts)}::text[]) as e(seq, fact)
      ),
      detail as (
        insert into onceward.details (operation_id, seq, body)
        select ${id}, seq, body from unnest(${numbers}, ${bind(bodies)}::text[]) as d(seq, body) where body is not null
      ),
      identifier as (
        insert into onceward.identifiers (value, operation_id)
        select unnest(${bind(events.flatMap(identifiersOf))}::text[]), ${id} on conflict do nothing
      ),
      operation as (
        update onceward.operations set
          status = ${status}, summary = ${bind(JSON.stringify(summary))}, version = ${version},
          updated_at = ${at}, due_at = onceward.at(${bind(due)}), swept = null,
          schema_hash = ${defaults ? bind(defaults.schema) : 'schema_hash'},
          guarded_version = case when ${bind(guarded)} or guarded_version is not null then ${version}::int end,
          person_since = case when ${bind(needsPerson(summary))} then coalesce(person_since, ${at}) end,
          closed_at = case when ${closed} then case when status = ${status} then closed_at else ${at} end end
        where id = ${id} returning task_queue
      ),
      dependent as (
        update onceward.operations set due_at = ${at} where ${closed} and id = any(array(
          select id from onceward.operations
          where after is not null and closed_at is null and after @> array[${id}::text] for update skip locked))
      )
      insert into onceward.notices (operation_id, version, kind, task_queue, due_at)
      select ${id}, ${version}, kind, task_queue, ${at}
      from operation join onceward.subscriptions using (task_queue)
      where kind = any(${bind(noticesFor(before, summary))})`;
  });
}

function detailsText({ details = {} }: Event): string | null {
  const text = JSON.stringify(details);
  return text === '{}' ? null : text;
}

/** The provider's IDs, by which an operation can be searched for. */
function identifiersOf(event: Event): string[] {
  const { objectId, requestId } = event as { objectId?: string; requestId?: string };
  return [objectId, requestId].filter((value) => value !== undefined);
}
