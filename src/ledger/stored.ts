import type { Stored } from '../domain/operation/apply';
import type { Surroundings } from '../domain/operation/gates';
import type { Queryable } from './database';
import { EVENTS, toEvents, type StoredEvent } from './history';

const CLOCK_AND_EVENTS = `onceward.ms(onceward.now()) as now, ${EVENTS} as events`;

const SURROUNDINGS = `json_build_object(
  'paused', exists (select from onceward.pauses where action = o.action and tenant in ('', o.tenant)),
  'earlierGenerations', array(
    select status from onceward.operations where o.generation > 0 and intent = o.intent and generation < o.generation),
  'prerequisites', array(
    select (select json_build_object('status', status, 'closedAt', onceward.ms(closed_at))
            from onceward.operations where id = needed)
    from unnest(o.after) as needed))`;

/** Everything that the rules need to know of an operation that exists, from one snapshot. */
export async function readStored(db: Queryable, operationId: string, withSurroundings = false): Promise<Stored> {
  const columns = withSurroundings ? `${CLOCK_AND_EVENTS}, ${SURROUNDINGS} as surroundings` : CLOCK_AND_EVENTS;
  const rows = await db.query(`select ${columns} from onceward.operations o where id = $1`, [operationId]);
  const { now, events, surroundings } = rows[0] as { now: number; events: StoredEvent[]; surroundings?: Surroundings };
  return { operationId, history: toEvents(events), now, surroundings };
}
