// Fetches what admission asks about. A condition here only narrows what is read: the rules apply it again.
import type { Actor } from '../domain/action/definition';
import type { Call, RequestFacts, Situation, TurnCall } from '../domain/admission/situation';
import { UNREPORTED_WINDOW } from '../domain/admission/turn';
import type { Queryable } from './database';
import type { Ledger } from './ledger';
import { statement, type Bind } from './parameters';
import { NAMED_BY, readIntents, ROW, type OperationRow } from './read';
import type { Envelope } from './requests';

/** What a call is about, as the ledger must know it in order to search. */
export interface Place extends Pick<Call, 'argumentsHash' | 'targets'> {
  tenant: string;
  /** Every name that the action has had. */
  actions: string[];
}

/** `began` is the turn's start, on the monotonic clock. */
type TimedTurn = TurnCall & { began: number };

export interface PlacedCall extends Call, Place {
  turn?: TimedTurn;
}

/** The most unreported operations that one refusal names. Any others hold the next request. */
const MOST_UNREPORTED = 100;
/** Of the operations with the call's very arguments, how many of the latest are looked at. */
const MOST_IDENTICAL = 20;

/** The operations under the call's keys. Outside a caller's transaction, callers share their reads. */
export async function readKeys(ledger: Ledger, call: Call, tx?: Queryable): Promise<OperationRow[]> {
  const intents = intentsOf(call);
  if (intents.length === 0) return [];
  return tx ? readIntents(tx, intents) : (await Promise.all(intents.map(ledger.read.byIntent))).flat();
}

/** Every operation that the call may be a repeat of. */
export async function readMatches(ledger: Ledger, call: PlacedCall, tx?: Queryable): Promise<OperationRow[]> {
  if (!call.turn) {
    const keyed = await readKeys(ledger, call, tx);
    if (keyed.length > 0 || !call.actionKey) return keyed;
  }
  const sql = (bind: Bind): string => `select ${ROW} from onceward.operations o
    where o.intent = any(array(${matchingIntents(bind, call, call.actionKey !== undefined)})) order by o.seq`;
  return (tx ?? ledger.database).prepared(...statement(sql));
}

/** The same and any other operation with the call's arguments, each with its actor. */
export async function readWithActors(db: Queryable, call: PlacedCall): Promise<(OperationRow & { actor?: Actor })[]> {
  const sql = (bind: Bind): string => `select ${ROW}, r.envelope
    from onceward.operations o left join onceward.requests r on r.operation_id = o.id
    where o.intent = any(array(${matchingIntents(bind, call, true)})) order by o.seq desc`;
  const rows = await db.query<OperationRow & { envelope: string | null }>(...statement(sql));
  return rows.map((row) => ({ ...row, actor: (JSON.parse(row.envelope ?? '{}') as Envelope).actor }));
}

/**
 * Keeps other calls about the same thing waiting until this transaction ends. The arguments have a lock of their own,
 * because two versions of an action may give them different targets. Everyone locks in the same order.
 */
export async function lockPlace(
  tx: Queryable,
  { tenant, argumentsHash, targets, turn }: Place & Partial<PlacedCall>,
): Promise<void> {
  const places = targets.toSorted();
  // Conversations do not hold each other on a shared target, though they do share its one question to a person.
  const apart = turn?.sharedTarget && !turn.ask;
  const inConversation = apart ? places.map((target) => `${target}/${turn.conversation}`) : [];
  await tx.prepared(
    `select onceward.durable(), case when name = any($2) then pg_advisory_xact_lock_shared(hashtextextended(name, 0))
       else pg_advisory_xact_lock(hashtextextended(name, 0)) end
     from unnest($1::text[]) as name`,
    [[`${tenant}/${argumentsHash}`, ...places, ...inConversation], apart ? places : []],
  );
}

const REPORTS = `array(
  select json_build_object('conversation', conversation, 'status', status, 'at', date_part('epoch', at) * 1000) from (
    select o.conversation, o.reported_status as status, o.reported_at as at where o.reported_at is not null
    union all
    select conversation, status, reported_at from onceward.reports where operation_id = o.id) told)`;

/** What bears on a new write in a turn. The caller holds the place's lock. */
export async function readTurnSituation(
  tx: Queryable,
  call: PlacedCall,
  turn: TimedTurn,
): Promise<Situation<OperationRow>> {
  // One statement, so that an operation which closes meanwhile is seen as either open or unreported.
  const rows = await tx.prepared(
    ...statement((bind) => {
      const request = bind(turn.request);
      // The note of the request may have queued for a connection, so the turn's own start counts too.
      const began = `onceward.now() - ${bind(Math.floor(performance.now() - turn.began))} * interval '1 ms'`;
      return `
        with request as materialized (
          select onceward.now() as now,
            least(${began}, (select first_seen_at from onceward.turns where request = ${request})) as first_seen_at
        ),
        hold as (
          select h.target_hash as "targetHash", o.intent from onceward.holds h
          join onceward.operations o on o.id = h.operation_id
          where h.request = ${request} and o.action = any(${bind(call.actions)})
        ),
        wanted as (
          ${matchingIntents(bind, call, call.actionKey !== undefined)}
          union all select intent from hold
          union all ${rivalIntents(bind, call, turn)}
        )
        select date_part('epoch', now) * 1000 as now, date_part('epoch', first_seen_at) * 1000 as "firstSeenAt",
          array(select to_json(hold) from hold) as holds,
          array(select to_json(known) from (
            select ${ROW}, ${REPORTS} as reports from onceward.operations o
            where o.intent = any(array(select intent from wanted)) order by o.seq) known) as operations
        from request`;
    }),
  );
  const { operations, ...request } = rows[0] as RequestFacts & { operations: OperationRow[] };
  return { operations, request };
}

/** What bears on a retry. The caller holds the place's lock. Until the transaction ends, `failed` cannot be erased. */
export async function readRetrySituation(
  tx: Queryable,
  place: Place,
  failed: OperationRow,
): Promise<Situation<OperationRow>> {
  await tx.query('select from onceward.operations where id = $1 for share', [failed.id]);
  const sql = (bind: Bind): string => {
    const intent = bind(failed.intent);
    const onTarget = isOnTarget(bind, place);
    const firstClaim = `(select date_trunc('ms', min(created_at)) from onceward.operations where intent = ${intent})`;
    return `select ${ROW} from onceward.operations o where o.intent = ${intent} or o.id = any(array(
      (select id from onceward.operations o where ${onTarget} and o.closed_at is null limit 1)
      union all
      (select id from onceward.operations o where ${onTarget} and o.closed_at >= ${firstClaim} and ${MAY_HAVE_HAPPENED}
       order by o.closed_at desc limit 1)))`;
  };
  return { operations: await tx.query(...statement(sql)) };
}

const MAY_HAVE_HAPPENED = `o.status in ('succeeded', 'abandoned')`;

function intentsOf({ callerKey = [], actionKey = [] }: Call): string[] {
  return [...callerKey, ...actionKey];
}

function hasSameArguments(bind: Bind, { argumentsHash, tenant, actions }: Place): string {
  return `(o.arguments_hash = ${bind(argumentsHash)} and o.tenant = ${bind(tenant)} and o.action = any(${bind(actions)}))`;
}

function isOnTarget(bind: Bind, place: Place): string {
  return `(o.target_hash = any(${bind(place.targets)}) or ${hasSameArguments(bind, place)})`;
}

/** The intents under the call's keys, those of its request on its target, and perhaps any with its arguments. */
function matchingIntents(bind: Bind, call: PlacedCall, anyIdentical: boolean): string {
  const selects = [`select unnest(${bind(intentsOf(call))}::text[]) collate "C" as intent`];
  if (call.turn) {
    // `is true` keeps the planner on the request's index: a busy target has far more operations than one request.
    selects.push(`select intent from onceward.operations o
      where o.request = ${bind(call.turn.request)} and ${isOnTarget(bind, call)} is true`);
  }
  if (anyIdentical) {
    selects.push(`(select intent from onceward.operations o where ${hasSameArguments(bind, call)}
      order by o.closed_at desc limit ${MOST_IDENTICAL})`);
  }
  return selects.join(' union all ');
}

/** The intents that may hold a call: open, awaiting a person's word on an extra write, unreported, or cooling down. */
function rivalIntents(bind: Bind, call: PlacedCall, turn: TimedTurn): string {
  const conversation = bind(turn.conversation);
  const unkeyed = call.actionKey ? `and ${NAMED_BY} = 'turn'` : '';
  const onTarget = isOnTarget(bind, call);
  const everywhere = `select intent from onceward.operations o where ${onTarget} ${unkeyed}`;
  // `is true` keeps the planner off the target's index, which has every conversation's operations.
  const here = `select intent from onceward.operations o where o.conversation = ${conversation} and ${onTarget} is true ${unkeyed}`;
  const rivals = turn.sharedTarget ? here : everywhere;
  const endedWithin = (period: number): string =>
    `${MAY_HAVE_HAPPENED} and o.closed_at > (select now - ${bind(period)} * interval '1 ms' from request)`;
  const inTime = '(select first_seen_at from request)';

  const selects = [
    `${rivals} and o.closed_at is null order by o.conversation is distinct from ${conversation} limit 1`,
    `${rivals} and ${endedWithin(UNREPORTED_WINDOW)} and o.conversation is not null
       and o.summary->>'cause' is distinct from 'local_error'
       and o.request is distinct from ${bind(turn.request)}
       and (o.reported_status = o.status and o.reported_at < ${inTime}) is not true
       and not exists (select from onceward.reports r where r.operation_id = o.id and r.conversation = ${conversation}
                         and r.status = o.status and r.reported_at < ${inTime})
     order by o.closed_at desc limit ${MOST_UNREPORTED}`,
  ];
  if (turn.ask) {
    selects.push(
      `${everywhere} and o.closed_at is null and o.follows is not null and o.status = 'awaiting_approval' limit 1`,
    );
  }
  if (turn.cooldown > 0) {
    selects.push(`${here} and ${endedWithin(turn.cooldown)}
      and (o.arguments_hash = ${bind(call.argumentsHash)} or o.payload_hash = ${bind(call.payloadHash)}) limit 1`);
  }
  return selects.map((select) => `(${select})`).join(' union all ');
}
