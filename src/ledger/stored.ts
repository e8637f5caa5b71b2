import type { Needs, Stored } from '../domain/operation/apply';
import type { Queryable } from './database';
import { EVENTS, toEvents, type StoredEvent } from './history';

const SURROUNDINGS = `json_build_object(
  'pausedActions', array(select action from onceward.pauses where tenant in ('', o.tenant)),
  'earlierGenerations', array(
    select status from onceward.operations where o.generation > 0 and intent = o.intent and generation < o.generation),
  'prerequisites', array(
    select (select json_build_object('status', status, 'closedAt', onceward.ms(closed_at))
            from onceward.operations where id = needed)
    from unnest(o.after) as needed))`;

const WORKERS = `array(
  select json_build_object('policy', policy::text::json, 'alive', max(alive_until) > onceward.now())
  from onceward.workers where task_queue = o.task_queue and action = o.action
  group by policy::text order by max(started_at))`;

/** Everything that the rules need to know of an operation that exists, from one snapshot. */
export async function readStored(db: Queryable, operationId: string, needs: Partial<Needs> = {}): Promise<Stored> {
  const columns = ['onceward.ms(onceward.now()) as now', `${EVENTS} as events`];
  if (needs.surroundings) columns.push(`${SURROUNDINGS} as surroundings`);
  if (needs.workers) columns.push(`${WORKERS} as workers`);
  const rows = await db.query(`select ${columns.join(', ')} from onceward.operations o where id = $1`, [operationId]);
  const { events, ...rest } = rows[0] as Omit<Stored, 'operationId' | 'history'> & { events: StoredEvent[] };
  return { operationId, history: toEvents(events), ...rest };
}
