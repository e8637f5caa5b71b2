import { HOUR } from '../../domain/moment';
import { settledDoubts, stoppedBy } from '../../domain/operation/figures';
import type { SettledDoubt, Sightings, Stopped } from '../../domain/operation/figures';
import type { Queryable } from '../connection/database';
import { EVENTS, toEvents, type StoredEvent } from '../operations/history';
import type { UnreadOperation } from './unread';

/** The columns of `onceward.figures` that are sums. */
const MEASURES = [
  'operations',
  'agent_loop',
  'replay',
  'delivery',
  'settled_without_person',
  'time_without_person',
  'settled_with_person',
  'time_with_person',
] as const;

export type Sums = Record<(typeof MEASURES)[number], number>;

/** Something to add to an hour's figures. `seq` is that of a new operation. */
type Tally = { tenant: string; hour: number; seq?: number } & Partial<Sums>;

const MOST_WRITES = 200;
const MOST_EVIDENCE = 1000;

/** How much is queued for counting, up to a batch. */
export const UNCOUNTED = `(select count(*) from (select from onceward.uncounted_writes limit ${MOST_WRITES}) writes)
  + (select count(*) from (select from onceward.uncounted_evidence limit ${MOST_EVIDENCE}) evidence)`;

// In order, so that what is taken of one operation has no hole in it.
const TAKE_WRITES = `
  with taken as (
    delete from onceward.uncounted_writes where ctid = any(array(
      select ctid from onceward.uncounted_writes order by operation_id, to_version limit ${MOST_WRITES}))
    returning *
  ),
  o as (select operation_id as id, min(from_version) as "from", max(to_version) as "to", count(*)::int as writes from taken group by 1)
  select *, (select tenant from onceward.operations where id = o.id), ${EVENTS} as events from o`;

// A row that is locked is being added to. Waiting for it could deadlock with its writer, who may want one that we have.
const TAKE_EVIDENCE = `
  delete from onceward.uncounted_evidence e where ctid = any(array(
    select ctid from onceward.uncounted_evidence limit ${MOST_EVIDENCE} for update skip locked))
  returning kind, ref, hour, count::float8, has_first as "hasFirst",
    (select tenant from onceward.operations where id = e.operation_id),
    (select fact->>'toolCallId' from onceward.events where operation_id = e.operation_id and seq = 1 and e.ref <> '')
      as "toolCallId"`;

const forEachMeasure = (sql: (measure: string) => string): string => MEASURES.map(sql).join(', ');

const ADD = `
  insert into onceward.figures as f (tenant, hour, first_seq, last_seq, ${MEASURES.join(', ')})
  select scope, hour, min(seq), max(seq), ${forEachMeasure((name) => `coalesce(sum(${name}), 0)`)}
  from json_to_recordset($1) as tally(tenant text, hour int, seq bigint, ${forEachMeasure((name) => `${name} bigint`)}),
    unnest(array[tenant, '']) as scope
  -- An operation whose caller rolled it back can have evidence, and has no tenant.
  where tenant is not null group by 1, 2
  on conflict (tenant, hour) do update set
    first_seq = least(f.first_seq, excluded.first_seq), last_seq = greatest(f.last_seq, excluded.last_seq),
    ${forEachMeasure((name) => `${name} = f.${name} + excluded.${name}`)}`;

interface Writes {
  id: string;
  tenant: string;
  /** The versions before the first of them, and after the last. */
  from: number;
  to: number;
  writes: number;
  events: StoredEvent[];
}

/** Counts these new operations, and a batch of what the triggers have queued. Returns whether there may be more. */
export async function countFigures(tx: Queryable, operations: UnreadOperation[]): Promise<boolean> {
  const written = await tx.query<Writes>(TAKE_WRITES);
  const evidence = await tx.query<Sightings & { tenant: string; hour: number }>(TAKE_EVIDENCE);
  const tallies: Tally[] = [
    ...operations.map(({ tenant, hour, seq }) => ({ tenant, hour, seq, operations: 1 })),
    ...evidence.map((seen): Tally & Stopped => ({ tenant: seen.tenant, hour: seen.hour, ...stoppedBy(seen) })),
    ...written.flatMap((writes) => doubtsEndedBy(writes).map((doubt) => tallyOf(writes.tenant, doubt))),
  ];
  if (tallies.length > 0) await tx.query(ADD, [JSON.stringify(tallies)]);
  return evidence.length === MOST_EVIDENCE || written.reduce((sum, { writes }) => sum + writes, 0) === MOST_WRITES;
}

function doubtsEndedBy({ id, from, to, events }: Writes): SettledDoubt[] {
  try {
    return settledDoubts(id, toEvents(events)).filter(({ seq }) => seq > from && seq <= to);
  } catch {
    // A damaged history is for `verify` to report. It must not stop every other operation from being found.
    return [];
  }
}

function tallyOf(tenant: string, { at, lasted, withPerson }: SettledDoubt): Tally {
  const hour = Math.floor(at / HOUR);
  if (withPerson) return { tenant, hour, settled_with_person: 1, time_with_person: lasted };
  return { tenant, hour, settled_without_person: 1, time_without_person: lasted };
}

/** The hours from `since` on in which anything was counted. */
export function readFigures(db: Queryable, since: number, tenant = ''): Promise<(Sums & { from: number })[]> {
  return db.query(
    `select hour::float8 * ${HOUR} as "from", ${forEachMeasure((name) => `${name}::float8`)}
     from onceward.figures where tenant = $1 and hour >= $2`,
    [tenant, Math.floor(since / HOUR)],
  );
}

export async function countOpenDoubts(db: Queryable, tenant?: string): Promise<number> {
  const rows = await db.query(
    `select count(*)::int from onceward.operations where status = 'unknown' and ($1::text is null or tenant = $1)`,
    [tenant],
  );
  return (rows[0] as { count: number }).count;
}

/** Bounds on `seq`, both included. */
export interface SeqRange {
  first: number;
  last: number;
}

/** Where to look for the operations of a period. This spares every claim an entry in an index on its time. */
export async function seqsBetween(db: Queryable, since = 0, until?: number, tenant = ''): Promise<SeqRange> {
  const rows = await db.query<SeqRange>(
    `select coalesce(min(first_seq), 1)::float8 as first, coalesce(max(last_seq), 0)::float8 as last
     from onceward.figures where tenant = $1 and hour >= $2 and ($3::int is null or hour <= $3)`,
    [tenant, Math.floor(since / HOUR), until === undefined ? null : Math.floor(until / HOUR)],
  );
  return rows[0] as SeqRange;
}
