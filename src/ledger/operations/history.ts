import type { Details, Event, Fact } from '../../domain/operation/events';
import type { Queryable } from '../connection/database';

export type StoredEvent = [seq: number, at: number, fact: Fact];

/** The events of `onceward.operations o` as one JSON array, without their details. */
export const EVENTS = `(select json_agg(json_build_array(seq, onceward.ms(at), fact) order by seq)
  from onceward.events where operation_id = o.id)`;

export const toEvents = (stored: StoredEvent[]): Event[] => stored.map(([seq, at, fact]) => ({ seq, at, ...fact }));

/** What `onceward.events` keeps of an event. */
export function factOf(event: Event): Fact {
  const fact: Record<string, unknown> = {};
  for (const key in event)
    if (key !== 'seq' && key !== 'at' && key !== 'details') fact[key] = event[key as keyof Event];
  return fact as unknown as Fact;
}

export const factText = (event: Event): string => JSON.stringify(factOf(event));

/** An operation's events, each with the details that have not been erased. */
export async function readHistory(db: Queryable, id: string): Promise<Event[]> {
  const rows = await db.query<{ seq: number; at: number; fact: Fact; body: string | null }>(
    `select seq, onceward.ms(at) as at, fact, body
     from onceward.events left join onceward.details using (operation_id, seq) where operation_id = $1 order by seq`,
    [id],
  );
  return rows.map(({ seq, at, fact, body }) => {
    if (body === null) return { seq, at, ...fact };
    const { user, ...details } = JSON.parse(body) as Details;
    return { seq, at, ...fact, ...(user !== undefined && { by: user }), details };
  });
}

export async function readClock(db: Queryable): Promise<number> {
  const rows = await db.query('select onceward.ms(onceward.now()) as now');
  return (rows[0] as { now: number }).now;
}
