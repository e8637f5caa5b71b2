// Fetches what admission asks about. A condition here only narrows what is read: the rules apply it again.
import type { Actor } from '../../domain/action/definition';
import { valueOf } from '../../domain/admission/apart';
import { ERROR_WINDOW } from '../../domain/admission/offers';
import type { Call, RequestFacts, Situation, TurnCall } from '../../domain/admission/situation';
import { MOST_NAMED, UNREPORTED_WINDOW } from '../../domain/admission/turn';
import { batched } from '../connection/batch';
import type { Queryable } from '../connection/database';
import type { Ledger } from '../ledger';
import { NAMED_BY, readIntents, ROW, rowWithDetailsIf, type OperationRow } from '../operations/read';
import type { Envelope } from '../operations/requests';
import { OF_REQUEST } from '../turns/turns';

/** What a call is about, as the ledger must know it in order to search. */
export interface Place extends Pick<Call, 'argumentsHash' | 'targets'> {
  tenant: string;
  /** Every name that the action has had. */
  actions: string[];
}

export interface PlacedCall extends Call, Place {
  /** `began` is the turn's start, on the monotonic clock. */
  turn?: TurnCall & { began: number };
}

/** Of the operations with the call's very arguments, how many of the latest are looked at. */
const MOST_IDENTICAL = 20;

/**
 * The calls that `describe` has put in the first parameter. Every fragment below is about one of them, `c`.
 * Without the limit the planner expects a hundred, and may then spend far longer compiling a statement than running it.
 */
const CALLS = `(select * from json_to_recordset($1) as c(n int, tenant text, actions text[], "argumentsHash" text, "payloadHash" text,
  targets text[], intents text[], keyed boolean, request text, conversation text, ago float8, "sharedTarget" boolean,
  ask boolean, cooldown float8, untargeted boolean, proxy boolean, about text[], "actorHash" text)
  limit (select json_array_length($1))) c`;

function describe(calls: readonly (Place & Partial<PlacedCall>)[]): string {
  const rows = calls.map((call, n) => {
    const { tenant, actions, argumentsHash, payloadHash, targets, actionKey, actorHash, turn } = call;
    const { request, conversation, sharedTarget, ask, cooldown, untargeted = false } = turn ?? {};
    const [proxy, about] = [turn?.proxy !== undefined, call.about?.map(valueOf)];
    const ago = turn && Math.floor(performance.now() - turn.began);
    const [intents, keyed] = [intentsOf(call), actionKey !== undefined];
    const place = { tenant, actions, argumentsHash, payloadHash, targets, intents, keyed, about, actorHash };
    return { n, ...place, request, conversation, ago, sharedTarget, ask, cooldown, untargeted, proxy };
  });
  return JSON.stringify(rows);
}

function intentsOf({ callerKey = [], actionKey = [] }: Partial<Call>): string[] {
  return [...callerKey, ...actionKey];
}

const SAME_ARGUMENTS = '(o.arguments_hash = c."argumentsHash" and o.tenant = c.tenant and o.action = any(c.actions))';
const SAME_CONTENT = '(o.arguments_hash = c."argumentsHash" or o.payload_hash = c."payloadHash")';
const ON_TARGET = `(o.target_hash = any(c.targets) or (${SAME_ARGUMENTS}
  and (o.summary->>'callerOnly' is null or o.conversation = c.conversation) is true))`;
const MAY_HAVE_HAPPENED = `o.status in ('succeeded', 'abandoned')`;

/** Whether a conversation that was told this status still knows enough. */
const stillHolds = (told: string): string => `(${told} = o.status or ${told} = 'processing')`;

/** Only a repeat is answered with its result. A request's other results may be many and large. */
const MATCH = rowWithDetailsIf(SAME_CONTENT);

/**
 * The intents under the call's keys, those of its request on its target or with its content, and perhaps any with its arguments.
 * `is true` keeps the planner on the request's index: a busy target has far more operations than one request.
 */
const matchingIntents = (anyIdentical: string): string => `
  select unnest(c.intents) collate "C" as intent
  union all select intent from onceward.operations o where o.request = c.request
    and (${ON_TARGET} or (${SAME_CONTENT} and o.action = any(c.actions))) is true
  union all (select intent from onceward.operations o where ${anyIdentical} and ${SAME_ARGUMENTS}
             order by o.closed_at desc limit ${MOST_IDENTICAL})`;

const operationsOf = (intents: string, columns: string): string => `array(
  select to_json(known) from (
    select ${columns} from onceward.operations o where o.intent = any(array(${intents})) order by o.seq) known)`;

/** The operations under the call's keys. Outside a caller's transaction, callers share their reads. */
export function readKeys(ledger: Ledger, call: Call, tx?: Queryable): Promise<OperationRow[]> {
  const intents = intentsOf(call);
  if (intents.length === 0) return Promise.resolve([]);
  if (tx) return readIntents(tx, intents);
  // Every repeat of a key comes this way, and nearly all have one intent.
  if (intents.length === 1) return ledger.read.byIntent(intents[0] as string);
  return Promise.all(intents.map(ledger.read.byIntent)).then((found) => found.flat());
}

const MATCHES = `select ${operationsOf(matchingIntents('c.keyed'), MATCH)} as operations from ${CALLS} order by n`;

const searchMatches = batched((db, calls: readonly PlacedCall[]) =>
  db.prepared<Situation<OperationRow>>(MATCHES, [describe(calls)]),
);

/** Every operation that the call may be a repeat of. */
export async function readMatches(ledger: Ledger, call: PlacedCall, tx?: Queryable): Promise<OperationRow[]> {
  if (!call.turn) {
    const keyed = await readKeys(ledger, call, tx);
    if (keyed.length > 0 || !call.actionKey) return keyed;
  }
  return [...(await searchMatches(tx ?? ledger.database, call)).operations];
}

/** The same and any other operation with the call's arguments, each with its actor, latest first. */
export async function readWithActors(db: Queryable, call: PlacedCall): Promise<(OperationRow & { actor?: Actor })[]> {
  const columns = `${MATCH}, (select envelope from onceward.requests where operation_id = o.id)`;
  const [row] = await db.query<{ operations: (OperationRow & { envelope: string | null })[] }>(
    `select ${operationsOf(matchingIntents('true'), columns)} as operations from ${CALLS}`,
    [describe([call])],
  );
  const latestFirst = row?.operations.toReversed() ?? [];
  return latestFirst.map((one) => ({ ...one, actor: (JSON.parse(one.envelope ?? '{}') as Envelope).actor }));
}

const REPORTS = `array(
  select json_build_object('conversation', conversation, 'status', status, 'at', date_part('epoch', at) * 1000) from (
    select o.conversation, o.reported_status as status, o.reported_at as at where o.reported_at is not null
    union all
    select conversation, status, reported_at from onceward.reports where operation_id = o.id) told)`;

const HOLDS = `select h.target_hash as "targetHash", (select intent from onceward.operations o
  where o.id = h.operation_id and o.action = any(c.actions)) from onceward.holds h where h.request = c.request`;

/** The intents that may hold a call: open, awaiting a person's word on an extra write, unreported or recent. */
function rivalIntents(): string {
  const candidates = `select intent from onceward.operations o where (not c.keyed or ${NAMED_BY} = 'turn')`;
  const everywhere = `${candidates} and ${ON_TARGET}`;
  // `is true` keeps the planner off the target's index, which has every conversation's operations.
  const here = `${candidates} and o.conversation = c.conversation and ${ON_TARGET} is true`;
  const since = (period: string | number): string => `t.now - ${period} * interval '1 ms'`;
  const closedWithin = (period: string | number): string =>
    `o.status in ('succeeded', 'abandoned', 'errored') and o.closed_at > ${since(period)}`;
  const takenWithin = (period: string | number): string =>
    `o.closed_at is null and onceward.at((o.summary->>'processingSince')::float8) > ${since(period)}`;
  // Of a whole tool's operations, any one may be the only one that is not apart from the call.
  const limit = (most: number): string => `limit case when not c.untargeted then ${most} end`;
  const open = `o.closed_at is null and o.status <> 'processing'
    order by o.conversation is distinct from c.conversation, o.seq ${limit(1)}`;
  const untold = `o.conversation is not null and o.request is distinct from c.request
    and (o.summary->>'cause' = 'local_error' and o.named_by = 'turn') is not true
    and (${stillHolds('o.reported_status')} and o.reported_at < t.first_seen_at) is not true
    and (select true from onceward.reports r where r.operation_id = o.id and r.conversation = c.conversation
           and ${stillHolds('r.status')} and r.reported_at < t.first_seen_at) is null`;
  const rivals = [
    open,
    `${closedWithin(UNREPORTED_WINDOW)} and ${untold} order by o.closed_at desc ${limit(MOST_NAMED)}`,
    `${takenWithin(UNREPORTED_WINDOW)} and ${untold} ${limit(MOST_NAMED)}`,
  ];
  const values = `array(select split_part(one, ':', 1) from unnest(o.about) one)`;
  const alike = `(${SAME_CONTENT} or ${values} @> c.about or ${values} <@ c.about) is true`;
  const recent = `${here} and c.proxy and o.closed_at > ${since(`greatest(c.cooldown, ${ERROR_WINDOW})`)}`;

  const selects = [
    ...rivals.map((rival) => `${here} and c."sharedTarget" and ${rival}`),
    ...rivals.map((rival) => `${everywhere} and not c."sharedTarget" and ${rival}`),
    `${everywhere} and c.ask and o.closed_at is null and o.follows is not null and o.status = 'awaiting_approval' limit 1`,
    `${here} and c.cooldown > 0 and ((${closedWithin('c.cooldown')} or ${takenWithin('c.cooldown')})
      and ${SAME_CONTENT}) is true`,
    // A wrapped tool's open operation is repeated by the same call, however long it has been processing.
    `select intent from onceward.operations o where o.conversation = c.conversation and o.target_hash = any(c.targets)
      and o.closed_at is null and (o.summary->>'callerOnly' is not null and ${SAME_CONTENT}) is true`,
    `${candidates} and o.actor_hash = c."actorHash" and o.closed_at is null and ${alike}`,
    `${candidates} and ${alike} and o.id = any(array(
      select operation_id from onceward.actor_holds where actor_hash = c."actorHash" and until >= t.first_seen_at))`,
    // What an offer behind the proxy goes by: the errors, the same call's other ends, and the writes since an error.
    `${recent} and (o.status = 'errored' or ${SAME_CONTENT}) is true`,
    `${recent} and o.status = 'succeeded'
      and exists (${recent} and (o.status = 'errored') is true)
      order by o.closed_at desc limit ${MOST_NAMED}`,
  ];
  return selects.map((select) => `(${select})`).join(' union all ');
}

const WANTED = `${matchingIntents('c.keyed')} union all select intent from (${HOLDS}) hold union all ${rivalIntents()}`;

// One statement, so that an operation which closes meanwhile is seen as either open or unreported.
// The note of the request may have queued for a connection, so the turn's own start counts too.
const TURN_SITUATIONS = `
  select date_part('epoch', t.now) * 1000 as now, date_part('epoch', t.first_seen_at) * 1000 as "firstSeenAt",
    array(select to_json(hold) from (${HOLDS}) hold where intent is not null) as holds,
    ${operationsOf(WANTED, `${MATCH}, o.about, o.actor_hash as "actorHash", ${REPORTS} as reports`)} as operations,
    array(select to_json(made) from (
      select ${OF_REQUEST} from onceward.operations where request = c.request and c.about is not null order by seq) made) as made
  from ${CALLS}, lateral (
    select onceward.now() as now, least(
      onceward.now() - c.ago * interval '1 ms', (select first_seen_at from onceward.turns where request = c.request)
    ) as first_seen_at offset 0) t
  order by n`;

/** What bears on a new write in a turn. The caller holds the place's lock. */
export const readTurnSituation = batched(
  async (tx, calls: readonly PlacedCall[]): Promise<Situation<OperationRow>[]> => {
    const rows = await tx.prepared<RequestFacts & { operations: OperationRow[] }>(TURN_SITUATIONS, [describe(calls)]);
    return rows.map(({ operations, ...request }) => ({ operations, request }));
  },
);

/** What bears on a retry. The caller holds the place's lock. Until the transaction ends, `failed` cannot be erased. */
export async function readRetrySituation(
  tx: Queryable,
  place: Place,
  failed: OperationRow,
): Promise<Situation<OperationRow>> {
  await tx.query('select from onceward.operations where id = $1 for share', [failed.id]);
  const firstClaim = `(select date_trunc('ms', min(created_at)) from onceward.operations where intent = $2)`;
  const sql = `select ${ROW} from onceward.operations o where o.intent = $2 or o.id = any(array(
    select id from ${CALLS}, lateral (
      (select id from onceward.operations o where ${ON_TARGET} and o.closed_at is null limit 1)
      union all
      (select id from onceward.operations o where ${ON_TARGET} and o.closed_at >= ${firstClaim} and ${MAY_HAVE_HAPPENED}
       order by o.closed_at desc limit 1)) rival))`;
  return { operations: await tx.query(sql, [describe([place]), failed.intent]) };
}
