import type { Known } from '../../domain/admission/situation';
import type { Claimed, Fact } from '../../domain/operation/events';
import { needsPerson, noticesFor, type Summary } from '../../domain/operation/outcome';
import { batched, isFirstWithId } from '../connection/batch';
import { ESTIMATE_SLACK } from '../connection/clock';
import { sizeOf, type FrozenText } from '../operations/requests';
import { REVISION } from '../operations/stored';

/** All that is stored of a new operation. */
export interface Claim extends FrozenText, Omit<Known, 'id' | 'summary' | 'createdAt' | 'closedAt' | 'erased'> {
  tenant: string;
  action: string;
  taskQueue: string;
  subjects: string[] | null;
  fact: Claimed;
}

export interface NewRow {
  id: string;
  claim: Claim;
  /** It is checked because a caller's transaction may be on another database. */
  ledger: string;
  summary: Summary;
  /** Its events, from the first. */
  facts: Fact[];
  dueIn: number;
  /** The estimate of the clock from which an attempt among the events was decided. */
  decidedAt?: number;
  /** The actions of which a pause or a shared Retry-After forbids that attempt. */
  unlessPaused?: string[];
}

export interface Stored {
  id: string;
  /** The time of its events. */
  at: number;
  /** The ledger's clock. */
  now: number;
  revision: string;
}

/**
 * The part of a `with` that inserts the rows of `$1` which meet the condition, and leaves them in `stored`. An insert that
 * meets an uncommitted claim of its key fails in place of waiting. A caller's own settings are left alone.
 */
export const insertingIf = (condition: string): string => `
  clock as materialized (
    select onceward.now() as now, onceward.durable(), case when not $3 then set_config('lock_timeout', '25ms', true) end
    from onceward.ledger where id = $2
  ),
  given as materialized (
    select g.*, coalesce(onceward.at("decidedAt"), now) as at, onceward.ms(now) as now
    from clock, json_to_recordset($1) as g(
      id text collate "C", tenant text, action text, "taskQueue" text, intent text, generation int, "namedBy" text,
      "argumentsHash" text, "payloadHash" text, "targetHash" text, "toolCallId" text, "callerOnly" boolean, schema text,
      about text[], "actorHash" text, subjects text[], "retryOf" text, after text[], conversation text, request text, follows text, status text,
      summary json, "needsPerson" boolean, notices text[], facts json[], "dueIn" float8, "decidedAt" float8,
      "unlessPaused" text[], envelope text, payload text, arguments text)
    where ${condition} and ("decidedAt" is null or (
      onceward.ms(now) between "decidedAt" and "decidedAt" + ${ESTIMATE_SLACK}
      and not exists (select from onceward.pauses p where p.action = any("unlessPaused") and p.tenant in ('', g.tenant))
      and not exists (select from onceward.delays d
        where d.tenant = g.tenant and d.action = any("unlessPaused") and d.until > "decidedAt")))
  ),
  inserted as (
    insert into onceward.operations as o (
      id, tenant, action, task_queue, intent, generation, named_by, arguments_hash, payload_hash, target_hash,
      tool_call_id, schema_hash, about, actor_hash, subjects, after, conversation, request, follows, status, summary, version,
      created_at, updated_at, due_at, person_since, guarded_version, erase_requested_at)
    select id, tenant, action, "taskQueue", intent, generation, "namedBy", "argumentsHash", "payloadHash", "targetHash",
      "toolCallId", schema, about, "actorHash", subjects, after, conversation, request, follows, status, summary, cardinality(facts),
      at, at, at + "dueIn" * interval '1 ms', case when "needsPerson" then onceward.at(onceward.ms(at)) end,
      -- 0.1 would take it for an action that its workers lack.
      case when "callerOnly" then cardinality(facts) end,
      -- A retry copies the request, and with it any wish to have that erased.
      case when "retryOf" is not null then (select erase_requested_at from onceward.operations where id = g."retryOf") end
    from given g
    on conflict do nothing returning id, ${REVISION} as revision
  ),
  added as (select * from given join inserted using (id)),
  event as (
    insert into onceward.events (operation_id, seq, at, fact)
    select id, seq, at, fact from added, unnest(facts) with ordinality as e(fact, seq)
  ),
  request as (
    insert into onceward.requests (operation_id, envelope, payload, arguments)
    select id, envelope, payload, arguments from added
  ),
  identifier as (
    insert into onceward.identifiers (value, operation_id) select "toolCallId", id from added where "toolCallId" is not null
  ),
  notice as (
    insert into onceward.notices (operation_id, version, kind, task_queue, due_at)
    select id, cardinality(facts), kind, task_queue, at from added join onceward.subscriptions on task_queue = "taskQueue"
    where kind = any(notices)
  ),
  stored as (select id, onceward.ms(at) as at, now, revision from added)`;

const INSERT = `with ${insertingIf('true')} select * from stored`;

/** The statement picks its columns from this by name. They are spelt out, since merging such wide objects is slow. */
export function toColumns({ id, claim, summary, facts, dueIn, decidedAt, unlessPaused }: NewRow): object {
  const { toolCallId, policy, schema, retryOf, after } = claim.fact;
  return {
    id,
    tenant: claim.tenant,
    action: claim.action,
    taskQueue: claim.taskQueue,
    intent: claim.intent,
    generation: claim.generation,
    namedBy: claim.namedBy,
    argumentsHash: claim.argumentsHash,
    payloadHash: claim.payloadHash,
    targetHash: claim.targetHash,
    toolCallId,
    callerOnly: policy.callerOnly,
    schema,
    about: claim.about,
    actorHash: claim.actorHash,
    subjects: claim.subjects,
    retryOf,
    after: after.length > 0 ? after : null,
    conversation: claim.conversation,
    request: claim.request,
    follows: claim.follows,
    status: summary.status,
    summary,
    needsPerson: needsPerson(summary),
    notices: noticesFor(undefined, summary),
    facts,
    dueIn,
    decidedAt,
    unlessPaused,
    envelope: claim.envelope,
    payload: claim.payload,
    arguments: claim.arguments,
  };
}

/** Inserts an operation with its request and first events. Nothing is returned of one that was not inserted. */
export const insertOperation = batched(
  async (db, rows: readonly NewRow[]): Promise<(Stored | undefined)[]> => {
    const taken = rows.filter(isFirstWithId);
    // A transaction is one caller's, so its rows never share a statement with others.
    const { ledger, claim } = rows[0] as NewRow;
    const stored = await db.prepared<Stored>(INSERT, [
      JSON.stringify(taken.map(toColumns)),
      ledger,
      claim.fact.inTransaction === true,
    ]);
    return rows.map((row) => (taken.includes(row) ? stored.find(({ id }) => id === row.id) : undefined));
  },
  ({ claim }) => sizeOf(claim),
);
