// Fetches the observations that may bear on a call. A condition here only narrows what is read.
import { UNREPORTED_WINDOW } from '../../domain/admission/turn';
import type { Observation } from '../../domain/observing/observation';
import type { Queryable } from '../connection/database';
import { TIMEOUT } from './store';

/** What the ledger does not have of a stored call. */
export interface Wanted {
  id: string;
  targets: string[];
  sharedTarget: boolean;
  cooldown: number;
  proxy: boolean;
}

export interface Earlier {
  /** By ID, with the wanted calls themselves. */
  observations: Map<string, Observation>;
  /** For each call in order: the IDs of those before it that may bear on it, oldest first. */
  calls: { earlier: string[]; firstSeenAt: number }[];
}

const ms = (column: string): string => `date_part('epoch', ${column}) * 1000`;

const COLUMNS = `id, action, ${ms('at')} as at, ${ms('deadline')} as deadline, status, cause,
  ${ms('ended_at')} as "endedAt", ${ms('finished_at')} as "finishedAt", conversation, request, run,
  begins_response as "beginsResponse", behind, person, actor_hash as "actorHash", arguments_hash as "argumentsHash",
  target_hash as "targetHash", intent, tool_call_id as "toolCallId", undelivered, stopped, in_way as "inWay",
  in_way_status as "inWayStatus", unfinished, passable, named,
  (select about from onceward.observation_details d where d.id = o.id)`;

/** How many of the latest in one scope are looked at, and how many of those are fetched. */
const MOST_SEEN = 2000;
const MOST_FETCHED = 300;

// Nobody settles an observation's doubt, so it is left out after a day, by when a person would have.
const SINCE = `c.at - greatest(w.cooldown, ${UNREPORTED_WINDOW}) * interval '1 ms'`;

/** A success that was reported in time holds no other call. */
const MAY_HOLD = `(status <> 'succeeded' or stopped is not null or ended_at > deadline
  or (finished_at < t.first_seen_at) is not true or arguments_hash = c.arguments_hash)`;

const latest = (scope: string, most: number): string =>
  `(select * from onceward.observations where ${scope} and at < c.at order by at desc limit ${most})`;

const recent = (scope: string): string => `(select id, in_way from ${latest(`${scope} and at > ${SINCE}`, MOST_SEEN)} o
  where ${MAY_HOLD} order by at desc limit ${MOST_FETCHED})`;

const HERE = 'conversation = c.conversation and target_hash = target';

const EARLIER = `
select ${ms('t.first_seen_at')} as "firstSeenAt", array(
  select id from onceward.observations where id = any(array(
    select unnest(array[id, in_way]) from (
      select id, in_way from ${latest('request = c.request', MOST_SEEN)} o
      union all select id, in_way from ${latest('intent = c.intent', MOST_FETCHED)} o
      union all ${recent('actor_hash = c.actor_hash')}
      union all select o.* from unnest(w.targets) target, lateral (
        ${recent(HERE)}
        union all ${recent('not w."sharedTarget" and target_hash = target')}
        union all select id, in_way from ${latest(`w.proxy and ${HERE}`, 100)} o) o) found))
  order by at) as earlier
from rows from (json_to_recordset($1) as (id text, targets text[], "sharedTarget" boolean, cooldown float8, proxy boolean))
  with ordinality as w(id, targets, "sharedTarget", cooldown, proxy, n)
  left join lateral (select * from onceward.observations where id = w.id offset 0) c on true,
  lateral (select least(c.run_began_at, (select first_seen_at from onceward.turns where request = c.request))
    as first_seen_at offset 0) t
order by n`;

export async function readEarlier(db: Queryable, wanted: readonly Wanted[]): Promise<Earlier> {
  const calls = await db.query<Earlier['calls'][number]>(EARLIER, [JSON.stringify(wanted)], TIMEOUT);
  const ids = new Set([...wanted.map(({ id }) => id), ...calls.flatMap(({ earlier }) => earlier)]);
  const sql = `select ${COLUMNS} from onceward.observations o where id = any($1)`;
  const rows = await db.query<Observation>(sql, [[...ids]], TIMEOUT);
  return { calls, observations: new Map(rows.map((row) => [row.id, row])) };
}

/** The observations of these requests that no finished turn has passed on. */
export function readUnfinished(db: Queryable, requests: readonly string[]): Promise<Observation[]> {
  const sql = `select ${COLUMNS} from onceward.observations o where request = any($1) and finished_at is null`;
  return db.query(sql, [requests], TIMEOUT);
}
