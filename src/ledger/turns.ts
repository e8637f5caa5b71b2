import { UNREPORTED_WINDOW, type Situation } from '../domain/admission/admit';
import type { Status } from '../domain/operation/outcome';
import type { Queryable } from './database';
import { CURRENT_FIRST, ROW, type OperationRow } from './read';

/** Where a turn's call falls, as keyed hashes. */
export interface Place {
  conversation: string;
  request: string;
  targetHash: string;
}

/** Notes when a request was first seen. `ago` allows for a note that could not be written at the time. */
export async function seeRequest(db: Queryable, tenant: string, request: string, ago: number): Promise<void> {
  await db.query(
    `insert into onceward.turns values ($1, onceward.now() - $2 * interval '1 ms', $3) on conflict do nothing`,
    [request, Math.floor(ago), tenant],
  );
}

/** The request's operations on the target, oldest first, each in the generation that speaks for it. */
export function readOwn(db: Queryable, { request, targetHash }: Place): Promise<OperationRow[]> {
  return db.query(
    `select * from (
       select distinct on (o.intent) ${ROW}, o.seq from onceward.operations o
       where o.request = $1 and o.target_hash = $2 order by o.intent, ${CURRENT_FIRST}
     ) own order by seq`,
    [request, targetHash],
  );
}

/** The operation that these very arguments made for this request or, under a key, in this conversation. */
export async function readByArguments(
  db: Queryable,
  { conversation, request }: Omit<Place, 'targetHash'>,
  action: string,
  argumentsHash: string,
): Promise<OperationRow | undefined> {
  const [row] = await db.query<OperationRow>(
    `select ${ROW} from onceward.operations o
     where (o.request = $2 or o.request is null and o.conversation = $1) and o.action = $3 and o.arguments_hash = $4
     order by ${CURRENT_FIRST} limit 1`,
    [conversation, request, action, argumentsHash],
  );
  return row;
}

// A hold names an intent's current generation: the one that it first met may have failed and been retried.
const OTHERS = `
(select 'open' as role, ${ROW} from onceward.operations o
 where o.target_hash = $3 and o.closed_at is null and (not $4 or o.conversation = $1)
 order by o.conversation is distinct from $1 limit 1)
union all
(select 'waiting', ${ROW} from onceward.operations o
 where $4 and o.target_hash = $3 and o.closed_at is null and o.follows is not null and o.status = 'awaiting_approval'
 limit 1)
union all
(select 'heldBy', ${ROW} from onceward.holds h
 join onceward.operations met on met.id = h.operation_id join onceward.operations o on o.intent = met.intent
 where h.request = $2 and h.target_hash = $3 order by ${CURRENT_FIRST} limit 1)
union all
(select 'unreported', ${ROW} from onceward.operations o
 where o.conversation = $1 and o.target_hash = $3 and o.status in ('succeeded', 'abandoned')
   and o.closed_at > (select onceward.now() - interval '${UNREPORTED_WINDOW} ms')
   and (o.reported_status = o.status and o.reported_at < (
     select least(first_seen_at, onceward.now() - $5 * interval '1 ms') from onceward.turns where request = $2
   )) is not true
 order by o.closed_at desc limit 1)`;

/**
 * Takes the target's lock for the rest of the transaction, and reads what bears on a new write to it.
 * `began` is the turn's start on the monotonic clock: the note of its request may have queued for a connection.
 */
export async function lockSituation(
  tx: Queryable,
  place: Place,
  { sharedTarget, began }: { sharedTarget: boolean; began: number },
): Promise<Situation<OperationRow>> {
  const { conversation, request, targetHash } = place;
  await tx.query('select pg_advisory_xact_lock(hashtextextended($1, 0)), onceward.durable()', [targetHash]);
  const own = await readOwn(tx, place);
  // One statement, so that an operation which closes meanwhile is seen as either open or unreported.
  const values = [conversation, request, targetHash, sharedTarget, Math.floor(performance.now() - began)];
  const others = await tx.query<OperationRow & { role: string }>(OTHERS, values);
  return { own, ...Object.fromEntries(others.map((row) => [row.role, row])) };
}

export async function hold(tx: Queryable, { request, targetHash }: Place, operationId: string): Promise<void> {
  await tx.query(
    `insert into onceward.holds values ($1, $2, $3)
     on conflict (request, target_hash) do update set operation_id = excluded.operation_id`,
    [request, targetHash, operationId],
  );
}

/** Notes that the conversation's user has been told these outcomes, if they still stand. */
export async function report(db: Queryable, conversation: string, told: Map<string, Status>): Promise<void> {
  await db.query(
    `update onceward.operations o set reported_status = o.status, reported_at = onceward.now()
     from unnest($2::text[], $3::text[]) as told(id, status)
     where o.id = told.id and o.conversation = $1 and o.status = told.status
       and o.reported_status is distinct from o.status`,
    [conversation, [...told.keys()], [...told.values()]],
  );
}
