import type { Event } from '../../domain/operation/events';
import { isClosed, needsPerson, noticesFor, type Summary } from '../../domain/operation/outcome';
import type { State } from '../../domain/operation/state';
import { batched, isFirstWithId } from '../connection/batch';
import type { Queryable } from '../connection/database';
import { factText } from './history';
import { takePermit, type ScopedPermit } from '../limits/permits';
import { REVISION } from './stored';

/** The new events of one operation, and what follows from them. */
interface NewEvents {
  /** That of the snapshot from which they were decided. */
  revision: string;
  events: Event[];
  state: State;
  before: Summary;
  summary: Summary;
  /** When the sweeper should look at it, if ever. */
  due: number | null;
  now: number;
  /** How far the ledger's clock may have gone past `now`. */
  slack: number;
  /** An object that these events are the first to name, and the version of its kept reports that they went by. */
  newObject?: { tenant: string; id: string; keptVersion: number };
  /** The permit of the attempt among them. */
  permit?: ScopedPermit;
}

/** 0.1 would fold past these, and then send what must not be sent. The schema keeps it from writing after one. */
const GUARDED = new Set<Event['type']>([
  'approval_required',
  'defaults_frozen',
  'attempt_extended',
  'clock_stepped',
  'failure_reported',
]);

/**
 * Whether 0.1 would misread the event. It would also take a processing object for a success, and keep doubt that a
 * replayed refusal has cleared.
 */
function isGuarded(event: Event): boolean {
  if (event.type === 'attempt_rejected') return event.clears !== undefined;
  return GUARDED.has(event.type) || 'processing' in event;
}

/** Whether 0.2 would misread the event: it knows neither `errored` nor a report that corrects or disputes another. */
function isGuardedFrom02(event: Event): boolean {
  return event.type === 'attempt_errored' || 'failure' in event || (event.type === 'flagged' && event.by !== undefined);
}

const RESCHEDULE = `
  update onceward.operations o set due_at = onceward.at($3), swept = null, leased_until = null
  where id = (select id from onceward.operations where id = $1 for update skip locked) and ${REVISION} = $2
  returning ${REVISION} as revision`;

// A row that is locked is passed over, so that it cannot hold up the others. Its writer tries again.
const appendIf = (condition: string, before = ''): string => `
  with given as materialized (
    select *, onceward.at(now) as at,
      case when "objectId" is not null then onceward.kept_version(tenant, "objectId") <> "keptVersion" end as "missesReport"
    from json_to_recordset($1) as given(
      id text, revision text, now float8, slack float8, status text, summary text, version int, due float8, closed boolean,
      "needsPerson" boolean, guarded boolean, "guardedFrom02" boolean, schema text, payload text, notices text[], identifiers text[],
      tenant text, "objectId" text, "keptVersion" float8)
  ),
  clock as materialized (select onceward.ms(onceward.now()) as now, onceward.durable()),${before}
  operation as (
    update onceward.operations o set
      status = g.status, summary = g.summary::json, version = g.version, updated_at = g.at,
      due_at = case when not g.closed then onceward.at(g.due) end,
      swept = null, leased_until = null, schema_hash = coalesce(g.schema, o.schema_hash),
      guarded_version = case when g.guarded or o.guarded_version is not null then g.version end,
      guarded_from_02 = case when g."guardedFrom02" or o.guarded_from_02 is not null then g.version end,
      person_since = case when g."needsPerson" then coalesce(o.person_since, g.at) end,
      closed_at = case when g.closed then case when o.status = g.status then o.closed_at else g.at end end
    from given g, clock
    where o.id = any(array(
        select id from onceward.operations where id = any(array(select id from given)) for update skip locked))
      and o.id = g.id and ${REVISION} = g.revision and clock.now between g.now and g.now + g.slack
      and ${condition}
    returning o.id, ${REVISION} as revision, o.task_queue, o.erased_at is not null as erased,
      g.at, g.version, g.closed, g.due, g.payload, g.notices, g.identifiers
  ),
  added as (select * from json_to_recordset($2) as e(id text, seq int, fact text, body text) join operation using (id)),
  event as (insert into onceward.events (operation_id, seq, at, fact) select id, seq, at, fact::json from added),
  -- A late answer must not bring personal data back to an operation that was erased.
  detail as (
    insert into onceward.details (operation_id, seq, body) select id, seq, body from added
    where body is not null and not erased
  ),
  request as (
    update onceward.requests r set arguments = coalesce(arguments, payload),
      payload = (select payload from operation where id = r.operation_id)
    where operation_id = any(array(select id from operation where payload is not null))
  ),
  identifier as (
    insert into onceward.identifiers (value, operation_id) select unnest(identifiers), id from operation
    on conflict do nothing
  ),
  dependent as (
    update onceward.operations set due_at = (select min(at) from operation), leased_until = null where id = any(array(
      select id from onceward.operations
      where after is not null and closed_at is null and after && array(select id collate "default" from operation where closed)
        and exists (select from operation where closed) and id <> all(array(select id from operation))
      for update skip locked))
  ),
  wakeup as (
    insert into onceward.wakeups (operation_id, task_queue, due_at)
    select id, task_queue, onceward.at(due) from operation where closed and due is not null
    on conflict do nothing
  ),
  notice as (
    insert into onceward.notices (operation_id, version, kind, task_queue, due_at)
    select id, version, kind, task_queue, at from operation join onceward.subscriptions using (task_queue)
    where kind = any(notices)
  )
  select id, revision from operation`;

const APPEND = appendIf('g."missesReport" is not true');

// The row is locked and checked before the permit is taken, so that both are stored or neither. A fence names no object.
const APPEND_WITH_PERMIT = appendIf(
  'exists (select from permit)',
  takePermit(`exists (
    select from onceward.operations o, given g, clock
    where o.id = (select id from given) and ${REVISION} = g.revision and clock.now between g.now and g.now + g.slack
    for update of o skip locked)`),
);

interface Rows {
  id: string;
  operation: object;
  events: { body: string | null }[];
}

const appendRows = batched(
  async (db, all: readonly Rows[]): Promise<(string | undefined)[]> => {
    const taken = all.filter(isFirstWithId);
    const written = await db.prepared<{ id: string; revision: string }>(APPEND, [
      JSON.stringify(taken.map(({ operation }) => operation)),
      JSON.stringify(taken.flatMap(({ events }) => events)),
    ]);
    const revisions = new Map(written.map(({ id, revision }) => [id, revision]));
    return all.map((rows) => (taken.includes(rows) ? revisions.get(rows.id) : undefined));
  },
  ({ events }) => Math.max(...events.map(({ body }) => body?.length ?? 0)),
);

/**
 * Stores events and all that derives from them, in one statement, and returns the operation's new revision. It stores
 * nothing, and returns nothing, if the operation has changed or is locked, if the clock is not where they were decided,
 * if there is a report of a new object that they did not go by, or if another attempt has taken their permit.
 */
export async function append(db: Queryable, added: NewEvents): Promise<string | undefined> {
  if (added.permit) return appendWithPermit(db, toRows(added), added.permit);
  if (added.events.length > 0) return appendRows(db, toRows(added));
  const [row] = await db.query<{ revision: string }>(RESCHEDULE, [added.state.operationId, added.revision, added.due]);
  return row?.revision;
}

async function appendWithPermit(db: Queryable, rows: Rows, permit: ScopedPermit): Promise<string | undefined> {
  const values = [[rows.operation], rows.events, permit].map((value) => JSON.stringify(value));
  const [row] = await db.prepared<{ revision: string }>(APPEND_WITH_PERMIT, values);
  return row?.revision;
}

function toRows({ events, state, before, summary, revision, now, slack, due, newObject }: NewEvents): Rows {
  const id = state.operationId;
  const defaults = events.find((event) => event.type === 'defaults_frozen');
  const operation = {
    id,
    revision,
    now,
    slack,
    due,
    status: summary.status,
    summary: JSON.stringify(summary),
    version: state.version,
    closed: isClosed(summary),
    needsPerson: needsPerson(summary),
    guarded: events.some(isGuarded),
    guardedFrom02: events.some(isGuardedFrom02),
    schema: defaults?.schema,
    payload: defaults?.details?.payload,
    notices: noticesFor(before, summary),
    identifiers: events.flatMap(identifiersOf),
    tenant: newObject?.tenant,
    objectId: newObject?.id,
    keptVersion: newObject?.keptVersion,
  };
  const eventRows = events.map((event) => ({ id, seq: event.seq, fact: factText(event), body: detailsText(event) }));
  return { id, operation, events: eventRows };
}

function detailsText({ details = {} }: Event): string | null {
  const text = JSON.stringify(details);
  return text === '{}' ? null : text;
}

/** The provider's IDs, by which an operation can be searched for. */
function identifiersOf(event: Event): string[] {
  const { objectId, requestId } = event as { objectId?: string; requestId?: string };
  const ofRequests = ('requests' in event && event.requests?.map((request) => request.requestId)) || [];
  return [objectId, requestId, ...ofRequests].filter((value) => value !== undefined);
}
