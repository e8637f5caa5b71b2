// Fetches what admission asks about. A condition here only narrows what is read: the rules apply it again.
import type { Actor } from '../../domain/action/definition';
import { valueOf } from '../../domain/admission/apart';
import type { Call, Situation, TurnCall } from '../../domain/admission/situation';
import { batched } from '../connection/batch';
import type { Queryable } from '../connection/database';
import type { Ledger } from '../ledger';
import { readIntents, ROW, rowWithDetailsIf, type OperationRow } from '../operations/read';
import type { Envelope } from '../operations/requests';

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
 * The calls that `describe` has put in this parameter. Every fragment below is about one of them, `c`.
 * Without the limit the planner expects a hundred, and may then spend far longer compiling a statement than running it.
 */
export const callsIn = (
  parameter: string,
): string => `(select * from json_to_recordset(${parameter}) as c(n int, tenant text, actions text[], "argumentsHash" text, "payloadHash" text,
  targets text[], intents text[], keyed boolean, request text, conversation text, ago float8, "sharedTarget" boolean,
  ask boolean, cooldown float8, untargeted boolean, proxy boolean, about text[], "actorHash" text)
  limit (select json_array_length(${parameter}))) c`;

const CALLS = callsIn('$1');

export function describe(calls: readonly (Place & Partial<PlacedCall>)[]): string {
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

export function intentsOf({ callerKey = [], actionKey = [] }: Partial<Call>): string[] {
  return [...callerKey, ...actionKey];
}

const SAME_ARGUMENTS = '(o.arguments_hash = c."argumentsHash" and o.tenant = c.tenant and o.action = any(c.actions))';
export const SAME_CONTENT = '(o.arguments_hash = c."argumentsHash" or o.payload_hash = c."payloadHash")';
export const ON_TARGET = `(o.target_hash = any(c.targets) or (${SAME_ARGUMENTS}
  and (o.summary->>'callerOnly' is null or o.conversation = c.conversation) is true))`;
const MAY_HAVE_HAPPENED = `o.status in ('succeeded', 'abandoned')`;

/** Only a repeat is answered with its result. A request's other results may be many and large. */
export const MATCH = rowWithDetailsIf(SAME_CONTENT);

/** The intents under the call's keys, and perhaps any with its arguments. */
export const namedIntents = (anyIdentical: string): string => `
  select unnest(c.intents) collate "C" as intent
  union all (select intent from onceward.operations o where ${anyIdentical} and ${SAME_ARGUMENTS}
             order by o.closed_at desc limit ${MOST_IDENTICAL})`;

/**
 * The same, and those of its request on its target or with its content.
 * `is true` keeps the planner on the request's index: a busy target has far more operations than one request.
 */
const matchingIntents = (anyIdentical: string): string => `${namedIntents(anyIdentical)}
  union all select intent from onceward.operations o where o.request = c.request
    and (${ON_TARGET} or (${SAME_CONTENT} and o.action = any(c.actions))) is true`;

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
