import type { Needs, Stored } from '../../domain/operation/apply';
import { batched } from '../connection/batch';
import type { Queryable } from '../connection/database';
import { EVENTS, toEvents, type StoredEvent } from './history';

/** Changes with every update of the row `o`. The time tells it from a row that a restored ledger has written again. */
export const REVISION = `concat(o.xmin, '/', extract(epoch from o.updated_at))`;

/** What a write is decided from. It is stored only if the operation is still at this revision. */
export interface Snapshot extends Stored {
  tenant: string;
  action: string;
  revision: string;
  due: number | null;
  /** Its erasure was asked for, and had to wait. */
  awaitsErasure?: boolean;
}

const SURROUNDINGS = `json_build_object(
  'pausedActions', array(select action from onceward.pauses where tenant in ('', o.tenant)),
  'delays', array(select json_build_object('action', action, 'until', until) from onceward.delays where tenant = o.tenant),
  'earlierGenerations', array(
    select status from onceward.operations where o.generation > 0 and intent = o.intent and generation < o.generation),
  'disputedAt', (select onceward.ms(max(at)) from onceward.operations join onceward.events on operation_id = id
    where o.generation > 0 and intent = o.intent and generation < o.generation and summary->>'cause' = 'disputed'
      and fact->>'type' in ('confirmed', 'flagged')),
  'prerequisites', array(
    select (select json_build_object('status', status, 'closedAt', onceward.ms(closed_at))
            from onceward.operations where id = needed)
    from unnest(o.after) as needed))`;

const WORKERS = `array(
  select json_build_object('policy', policy::text::json, 'alive', max(alive_until) > onceward.now())
  from onceward.workers where task_queue = o.task_queue and action = o.action
  group by policy::text order by max(started_at))`;

const READ = `
  select id as "operationId", tenant, action, ${REVISION} as revision, onceward.ms(due_at) as due,
    onceward.ms(onceward.now()) as now, ${EVENTS} as events,
    erase_requested_at is not null and erased_at is null as "awaitsErasure",
    case when id = any($2) then ${SURROUNDINGS} end as surroundings,
    case when id = any($3) then ${WORKERS} else '{}' end as workers
  from onceward.operations o where id = any((select $1::text[])::text[])`;

type Wanted = { id: string } & Partial<Needs>;

const read = batched(async (db, wanted: readonly Wanted[]): Promise<(Snapshot | undefined)[]> => {
  const idsOf = (some: readonly Wanted[]): string[] => some.map(({ id }) => id);
  const rows = await db.prepared<Omit<Snapshot, 'history'> & { events: StoredEvent[] }>(READ, [
    idsOf(wanted),
    idsOf(wanted.filter(({ surroundings }) => surroundings)),
    idsOf(wanted.filter(({ workers }) => workers)),
  ]);
  return wanted.map(({ id, workers }) => {
    const row = rows.find(({ operationId }) => operationId === id);
    return row && { ...row, history: toEvents(row.events), workers: workers ? row.workers : undefined };
  });
});

/** Everything that the rules need to know of an operation, as of one moment. */
export function readSnapshot(db: Queryable, id: string, needs: Partial<Needs> = {}): Promise<Snapshot | undefined> {
  return read(db, { id, ...needs });
}

/** The same, of an operation that is known to exist. */
export function readStored(db: Queryable, id: string, needs: Partial<Needs> = {}): Promise<Stored> {
  return readSnapshot(db, id, needs) as Promise<Stored>;
}
