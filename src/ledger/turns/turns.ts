import type { OfRequest } from '../../domain/admission/memory';
import type { Asker } from '../../domain/admission/requests';
import { isUnderWay, type Status } from '../../domain/operation/outcome';
import { batched } from '../connection/batch';
import type { Queryable } from '../connection/database';

interface Sighting extends Asker {
  tenant: string;
  request: string;
  /** When it arrived, on the monotonic clock, which allows for a note that could not be written at the time. */
  began: number;
}

/** Who first used a request's ID. */
export interface FirstSeen extends Asker {
  request: string;
  isNow: boolean;
}

const ASKER = 'request, conversation, actor_hash as "actorHash"';

/** What came of a note that went with a claim. */
export interface Noted extends Pick<FirstSeen, 'isNow'> {
  /** The request's ID was first used in this conversation. */
  isOwn: boolean;
}

/** Notes those of the requests in `seen` that are new, and returns them. */
export const noting = (seen: string): string => `
  insert into onceward.turns (request, first_seen_at, tenant, conversation, actor_hash)
  select request, onceward.now() - ago * interval '1 ms', tenant, conversation, "actorHash" from ${seen}
  order by request, ago desc on conflict do nothing returning ${ASKER}, true as "isNow"`;

const NOTE_REQUESTS = noting(
  'json_to_recordset($1) as seen(request text, tenant text, conversation text, "actorHash" text, ago float8)',
);

const READ_REQUESTS = `select ${ASKER}, false as "isNow" from onceward.turns where request = any($1)`;

/** Notes when a request was first seen. It gives nothing if the note was there, and has just been pruned. */
export const seeRequest = batched(async (db, sightings: readonly Sighting[]): Promise<(FirstSeen | undefined)[]> => {
  const rows = sightings.map(({ began, ...names }) => ({ ...names, ago: Math.floor(performance.now() - began) }));
  const found = await db.prepared<FirstSeen>(NOTE_REQUESTS, [JSON.stringify(rows)]);
  const firstSeen = (request: string): FirstSeen | undefined => found.find((one) => one.request === request);
  const known = rows.map(({ request }) => request).filter((request) => !firstSeen(request));
  if (known.length > 0) found.push(...(await db.query<FirstSeen>(READ_REQUESTS, [known])));
  return rows.map(({ request }) => firstSeen(request));
});

export async function hasOperationIn(db: Queryable, request: string, conversation: string): Promise<boolean> {
  const sql = 'select from onceward.operations where request = $1 and (conversation = $2) is true limit 1';
  return (await db.query(sql, [request, conversation])).length > 0;
}

/** Notes that an operation has held a request. A request keeps one hold for each `place`. */
export async function hold(tx: Queryable, request: string, place: string, operationId: string): Promise<void> {
  await tx.query(
    `insert into onceward.holds (request, target_hash, operation_id) values ($1, $2, $3)
     on conflict (request, target_hash) do update set operation_id = excluded.operation_id`,
    [request, place, operationId],
  );
}

/** The columns of an {@link OfRequest}. */
const OF_REQUEST = `id as "operationId", status, summary->>'callerOnly' is not null as "callerOnly",
  tool_call_id as "toolCallId", action, arguments_hash as "argumentsHash", undelivered,
  floor(extract(epoch from closed_at) * 1000)::float8 as "closedAt"`;

export function readOperationsOf(db: Queryable, request: string): Promise<OfRequest[]> {
  return db.query(`select ${OF_REQUEST} from onceward.operations where request = $1`, [request]);
}

export async function markUndelivered(db: Queryable, operationId: string): Promise<void> {
  await db.query('update onceward.operations set undelivered = true where id = $1', [operationId]);
}

interface Reply {
  conversation: string;
  told: Map<string, Status>;
}

const NOTE_UNDER_WAY = `insert into onceward.reports (operation_id, conversation, status, reported_at)
  select id, told.conversation, told.status, onceward.now()
  from json_to_recordset($1) as told(conversation text, id text, status text) join onceward.operations using (id)
  order by 1, 2 on conflict do nothing`;

/** "It is on its way" still counts if a webhook has made it a success before the reply is out. */
const toldBy = (said: Status): Status[] => (said === 'processing' ? [said, 'succeeded'] : [said]);

/**
 * Notes that the conversation's user has been told these outcomes, if they still stand. Word that an operation is under
 * way lifts no hold, and is kept only to show that the conversation knows of it. A report that a crash loses only holds
 * more, so its commit does not wait for the disk. It gives the time of the report.
 */
export const report = batched(async (db, replies: readonly Reply[]): Promise<number[]> => {
  const rows = replies.flatMap(({ conversation, told }) =>
    [...told].flatMap(([id, said]) => toldBy(said).map((status) => ({ conversation, id, status }))),
  );
  const underWay = rows.filter(isUnderWay);
  if (underWay.length > 0) await db.query(NOTE_UNDER_WAY, [JSON.stringify(underWay)]);
  const [clock] = await db.prepared<{ now: number }>(
    `with clock as materialized (select onceward.now() as now),
     told as materialized (
       select distinct told.* from json_to_recordset($1) as told(conversation text, id text, status text),
         set_config('synchronous_commit', 'off', true)
     ),
     own as (
       update onceward.operations o set reported_status = o.status, reported_at = (select now from clock)
       where o.id = any(array(select id from told)) and o.reported_status is distinct from o.status
         and ((o.conversation, o.id, o.status) in (select * from told)) is true
     ),
     others as (
       insert into onceward.reports as r (operation_id, conversation, status, reported_at)
       select o.id, told.conversation, o.status, (select now from clock)
       from onceward.operations o join told using (id, status)
       where o.id = any(array(select id from told)) and o.conversation <> told.conversation order by 1, 2
       on conflict (operation_id, conversation) do update set status = excluded.status, reported_at = excluded.reported_at
       where r.status <> excluded.status
     )
     select date_part('epoch', now) * 1000 as now from clock`,
    [JSON.stringify(rows.filter((row) => !isUnderWay(row)))],
  );
  return replies.map(() => (clock as { now: number }).now);
});

/** Undoes `report`, for a reply that turns out not to have arrived. */
export async function retract(db: Queryable, conversation: string, operationIds: string[]): Promise<void> {
  await db.query(
    `with own as (
       update onceward.operations set reported_status = null, reported_at = null
       where id = any($2) and conversation = $1
     )
     delete from onceward.reports where operation_id = any($2) and conversation = $1`,
    [conversation, operationIds],
  );
}

/** Whether the operation's own conversation has been told the status that it has now. */
export async function isReported(db: Queryable, id: string): Promise<boolean> {
  const rows = await db.query('select from onceward.operations where id = $1 and reported_status = status', [id]);
  return rows.length > 0;
}
