// Every statement here may be run again after a lost reply.
import type { KeptRequest } from '../../domain/ending/evidence';
import type { Finding, Observation } from '../../domain/observing/observation';
import type { Queryable } from '../connection/database';

/** A ledger that hangs should keep a script from ending only briefly. */
export const TIMEOUT = 5000;

export interface Stored extends Omit<Observation, keyof Finding | 'finishedAt' | 'endedAt' | 'status' | 'cause'> {
  tenant: string;
  mcpName?: string;
  runBeganAt: number;
  /** Earlier than `at`, if it would have waited behind another call. */
  madeAt: number;
  stopped: Finding['stopped'];
  input?: string;
  inputLength?: number;
  problem?: string;
  envelope: string;
  subjects: string[] | null;
}

export interface Ended extends Pick<Observation, 'id' | 'status' | 'cause' | 'endedAt'> {
  pages: boolean;
  resends: number;
  keySeen?: boolean;
  readHost?: string;
  readEnding?: string;
  requests?: KeptRequest[];
  words?: string;
}

export interface Drop {
  id: string;
  tenant: string;
  action: string;
  at: number;
  count: number;
}

/** PostgreSQL's text has no room for a NUL or half a character, and one of them would fail the whole batch. */
function toJson(rows: readonly object[]): string {
  return JSON.stringify(rows, (_key, value: unknown) =>
    typeof value === 'string' ? value.replace(/[\0\p{Surrogate}]/gu, '\uFFFD') : value,
  );
}

/** `onceward.at` is to the millisecond, and calls may be closer than that. */
export const exactly = (ms: string): string => `to_timestamp(${ms} / 1000)`;

/** The subjects in `d` that have been erased since the call `given` was made. */
const erasedSince = (given: string): string => `select from onceward.observation_erasures e
  where e.subject = any(d.subjects) and e.at >= ${exactly(`${given}."madeAt"`)}`;

const INSERT = `
with given as (
  select * from json_to_recordset($1) as g(id text, tenant text, action text, at float8, deadline float8, stopped text,
    conversation text, request text, run text, "runBeganAt" float8, "beginsResponse" boolean, behind text, person text,
    "actorHash" text, "argumentsHash" text, "targetHash" text, intent text, "toolCallId" text, undelivered boolean,
    input text, "inputLength" int, problem text, envelope text, about text[], subjects text[],
    status text, cause text, "endedAt" float8, pages boolean, resends int, "keySeen" boolean, "readHost" text,
    "readEnding" text, "mcpName" text, requests json, words text, "madeAt" float8)
), o as (
  insert into onceward.observations (id, tenant, action, at, deadline, stopped, conversation, request, run, run_began_at,
    begins_response, behind, person, actor_hash, arguments_hash, target_hash, intent, tool_call_id, undelivered,
    status, cause, ended_at, pages, resends, key_seen, read_host, read_ending, mcp_name, requests)
  select id, tenant, action, ${exactly('at')}, ${exactly('deadline')}, stopped, conversation, request, run,
    ${exactly('"runBeganAt"')}, "beginsResponse", behind, person, "actorHash", "argumentsHash", "targetHash", intent,
    "toolCallId", undelivered, coalesce(status, 'pending'), cause, ${exactly('"endedAt"')}, coalesce(pages, false),
    coalesce(resends, 0), "keySeen", "readHost", "readEnding", "mcpName", requests
  from given on conflict do nothing returning id
)
insert into onceward.observation_details (id, input, input_length, words, problem, envelope, about, subjects)
select id, input, "inputLength", case when input is not null then words end, problem, envelope, about, subjects
from given d join o using (id) where not exists (${erasedSince('d')})`;

// An erasure notes its subjects and then deletes, so one that ran beside the insert is caught by one or the other.
const ERASE_MISSED = `delete from onceward.observation_details d
  using unnest($1::text[], $2::float8[]) as g(id, "madeAt") where d.id = g.id and exists (${erasedSince('g')})`;

/** Stores calls, each with its end if it has ended. */
export async function insertObservations(db: Queryable, rows: readonly (Stored & Partial<Ended>)[]): Promise<void> {
  await db.query(INSERT, [toJson(rows)], TIMEOUT);
  await db.query(ERASE_MISSED, [rows.map(({ id }) => id), rows.map(({ madeAt }) => madeAt)], TIMEOUT);
}

// Words with no input beside them could not be erased by an address.
const END = `
with given as (
  select * from json_to_recordset($1) as g(id text, status text, cause text, "endedAt" float8, pages boolean,
    resends int, "keySeen" boolean, "readHost" text, "readEnding" text, requests json, words text)
), details as (
  update onceward.observation_details d set words = g.words from given g
  where d.id = g.id and g.words is not null and d.input is not null
)
update onceward.observations o set status = g.status, cause = g.cause, ended_at = ${exactly('g."endedAt"')},
  pages = g.pages, resends = g.resends, key_seen = g."keySeen", read_host = g."readHost",
  read_ending = g."readEnding", requests = g.requests
from given g where o.id = g.id`;

export async function endObservations(db: Queryable, ends: readonly Ended[]): Promise<void> {
  await db.query(END, [toJson(ends)], TIMEOUT);
}

export async function markUndelivered(db: Queryable, ids: readonly string[]): Promise<void> {
  const sql = 'update onceward.observations set undelivered = true, finished_at = null where id = any($1)';
  await db.query(sql, [ids], TIMEOUT);
}

/** The first time for each stays. */
export async function markFinished(db: Queryable, finished: readonly { id: string; at: number }[]): Promise<void> {
  const sql = `update onceward.observations o set finished_at = ${exactly('g.at')}
    from (select id, min(at) as at from json_to_recordset($1) as g(id text, at float8) group by id) g
    where o.id = g.id and o.finished_at is null`;
  await db.query(sql, [toJson(finished)], TIMEOUT);
}

export async function storeFindings(db: Queryable, found: readonly (Finding & { id: string })[]): Promise<void> {
  const sql = `update onceward.observations o set stopped = g.stopped, in_way = g."inWay", in_way_status = g."inWayStatus",
      unfinished = g.unfinished, passable = g.passable, named = g.named
    from json_to_recordset($1) as g(id text, stopped text, "inWay" text, "inWayStatus" text, unfinished boolean,
      passable boolean, named json)
    where o.id = g.id`;
  await db.query(sql, [toJson(found)], TIMEOUT);
}

export async function storeDrops(db: Queryable, drops: readonly Drop[]): Promise<void> {
  const sql = `insert into onceward.observation_drops (id, tenant, action, at, count)
    select id, tenant, action, ${exactly('at')}, count
    from json_to_recordset($1) as g(id text, tenant text, action text, at float8, count int)
    on conflict (id) do update set at = excluded.at, count = excluded.count`;
  await db.query(sql, [toJson(drops)], TIMEOUT);
}

/** The ledger's clock, to the microsecond. */
export async function readExactClock(db: Queryable): Promise<number> {
  const [row] = await db.query<{ now: number }>(`select date_part('epoch', onceward.now()) * 1000 as now`, [], TIMEOUT);
  return (row as { now: number }).now;
}
