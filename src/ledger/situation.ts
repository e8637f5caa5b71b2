// Fetches what admission asks about. A condition here only narrows what is read: the rules apply it again.
import type { Call, RequestFacts, Situation, TurnCall } from '../domain/admission/situation';
import { UNREPORTED_WINDOW } from '../domain/admission/turn';
import type { Queryable } from './database';
import type { Ledger } from './ledger';
import { statement, type Bind } from './parameters';
import { readIntents, ROW, type OperationRow } from './read';

/** What a call is about, as the ledger must know it in order to search. */
export interface Place extends Pick<Call, 'argumentsHash' | 'targets'> {
  tenant: string;
  /** Every name that the action has had. */
  actions: string[];
}

export interface PlacedCall extends Call, Place {
  /** `began` is on the monotonic clock. */
  turn?: TurnCall & { began: number };
}

/** Of each kind of operation in the way, a refusal needs only the first few. */
const LIMIT = 100;

/** The operations under the call's keys. Outside a caller's transaction, callers share their reads. */
export async function readKeys(ledger: Ledger, call: Call, tx?: Queryable): Promise<OperationRow[]> {
  const intents = [...(call.callerKey ?? []), ...(call.actionKey ?? [])];
  if (intents.length === 0) return [];
  return tx ? readIntents(tx, intents) : (await Promise.all(intents.map(ledger.read.byIntent))).flat();
}

/** Every operation that the call may be a repeat of. */
export async function readMatches(ledger: Ledger, call: PlacedCall, tx?: Queryable): Promise<OperationRow[]> {
  const keyed = await readKeys(ledger, call, tx);
  const { turn } = call;
  if (!turn) return keyed;
  const others = await (tx ?? ledger.database).query<OperationRow>(
    ...statement(
      (bind) => `select ${ROW} from onceward.operations o
        where (o.request = ${bind(turn.request)} or o.request is null and o.conversation = ${bind(turn.conversation)})
          and (o.target_hash = any(${bind(call.targets)}) or ${sameArguments(bind, call)})
        order by o.seq`,
    ),
  );
  return [...keyed, ...others];
}

/** Keeps other calls about the same thing waiting until this transaction ends. */
export async function lockPlace(tx: Queryable, { targets }: Place): Promise<void> {
  await tx.query('select pg_advisory_xact_lock(hashtextextended($1, 0)), onceward.durable()', [targets[0]]);
}

const REPORTS = `array(
  select json_build_object('conversation', conversation, 'status', status, 'at', date_part('epoch', at) * 1000)
  from (select o.conversation, o.reported_status as status, o.reported_at as at where o.reported_at is not null) told)`;

/** What bears on a new write in a turn. The caller holds the place's lock. */
export async function readTurnSituation(
  tx: Queryable,
  call: PlacedCall,
  turn: TurnCall & { began: number },
): Promise<Situation<OperationRow>> {
  // One statement, so that an operation which closes meanwhile is seen as either open or unreported.
  const rows = await tx.query(
    ...statement((bind) => {
      const request = bind(turn.request);
      const conversation = bind(turn.conversation);
      const onTarget = `o.target_hash = any(${bind(call.targets)})`;
      const inScope = turn.sharedTarget ? `${onTarget} and o.conversation = ${conversation}` : onTarget;
      // The note of the request may have queued for a connection, so the turn's own start counts too.
      const began = `onceward.now() - ${bind(Math.floor(performance.now() - turn.began))} * interval '1 ms'`;
      return `
        with request as materialized (
          select onceward.now() as now,
            least(${began}, (select first_seen_at from onceward.turns where request = ${request})) as first_seen_at
        ),
        hold as (
          select h.target_hash as "targetHash", o.intent
          from onceward.holds h join onceward.operations o on o.id = h.operation_id where h.request = ${request}
        ),
        wanted as (
          select id from onceward.operations o where o.request = ${request} and ${onTarget}
          union all (
            select id from onceward.operations o where ${inScope} and o.closed_at is null
            order by o.conversation is distinct from ${conversation} limit 1)
          union all (
            select id from onceward.operations o
            where ${onTarget} and o.closed_at is null and o.follows is not null and o.status = 'awaiting_approval' limit 1)
          union all
          select id from onceward.operations o
          where o.intent = any(array(select intent from hold) || ${bind(call.actionKey ?? [])}::text[])
          union all (
            select id from onceward.operations o
            where ${onTarget} and o.conversation = ${conversation} and o.status in ('succeeded', 'abandoned')
              and o.closed_at > (select now - interval '${UNREPORTED_WINDOW} ms' from request)
              and (o.reported_status = o.status and o.reported_at < (select first_seen_at from request)) is not true
            order by o.closed_at desc limit ${LIMIT})
        )
        select date_part('epoch', now) * 1000 as now, date_part('epoch', first_seen_at) * 1000 as "firstSeenAt",
          array(select to_json(hold) from hold) as holds,
          array(select to_json(known) from (
            select ${ROW}, ${REPORTS} as reports from onceward.operations o
            where o.id = any(array(select id from wanted)) order by o.seq) known) as operations
        from request`;
    }),
  );
  const { operations, ...request } = rows[0] as RequestFacts & { operations: OperationRow[] };
  return { operations, request };
}

/** What bears on a retry. Until the transaction ends, the failed operation cannot be erased. */
export async function readRetrySituation(tx: Queryable, failed: OperationRow): Promise<Situation<OperationRow>> {
  await tx.query('select from onceward.operations where id = $1 for share', [failed.id]);
  return { operations: await readIntents(tx, [failed.intent]) };
}

function sameArguments(bind: Bind, { argumentsHash, tenant, actions }: Place): string {
  return `(o.arguments_hash = ${bind(argumentsHash)} and o.tenant = ${bind(tenant)} and o.action = any(${bind(actions)}))`;
}
