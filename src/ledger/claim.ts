import type { Known } from '../domain/admission/situation';
import type { Claimed, Event } from '../domain/operation/events';
import { fold } from '../domain/operation/evolve';
import { needsPerson, noticesFor, summarize } from '../domain/operation/outcome';
import type { Queryable } from './database';
import { GRACE } from './due';
import type { Change, Ledger } from './ledger';
import { statement } from './parameters';
import type { OperationRow } from './read';
import type { FrozenText } from './requests';

/** All that is stored of a new operation. */
export interface Claim extends FrozenText, Omit<Known, 'id' | 'summary' | 'createdAt' | 'closedAt' | 'erased'> {
  tenant: string;
  action: string;
  taskQueue: string;
  subjects: string[] | null;
  fact: Claimed;
}

export interface Inserted {
  operation: OperationRow;
  /** To be announced once it is committed. */
  change: Change;
}

/** An insert that meets an uncommitted claim of its key fails in place of waiting. A caller's own settings are left alone. */
const GIVE_UP_SOON = `set_config('lock_timeout', '25ms', true)`;

/** Inserts the operation in one statement, or returns nothing if its intent and generation are taken. Only `admit` calls this. */
export async function insertClaim(ledger: Ledger, db: Queryable, claim: Claim): Promise<Inserted | undefined> {
  const { tenant, action, fact } = claim;
  const id = ledger.identity.operationId(claim.intent, claim.generation);
  const summary = summarize(fold(id, [{ ...fact, seq: 1, at: 0 }]));
  // Nobody may start the workflow before the caller's commit, so the sweeper does as soon as it sees the row.
  const grace = fact.inTransaction ? 0 : GRACE;

  const [won] = await db.query<{ at: number }>(
    ...statement((bind) => {
      const columns = {
        id: bind(id),
        tenant: bind(tenant),
        action: bind(action),
        task_queue: bind(claim.taskQueue),
        intent: bind(claim.intent),
        generation: bind(claim.generation),
        named_by: bind(claim.namedBy),
        arguments_hash: bind(claim.argumentsHash),
        payload_hash: bind(claim.payloadHash),
        target_hash: bind(claim.targetHash),
        tool_call_id: bind(fact.toolCallId),
        // 0.1 would take it for an action that its workers lack.
        guarded_version: fact.policy.callerOnly ? '1' : 'null',
        schema_hash: bind(fact.schema),
        subjects: bind(claim.subjects),
        // A retry copies the request, and with it any wish to have that erased.
        erase_requested_at: fact.retryOf
          ? `(select erase_requested_at from onceward.operations where id = ${bind(fact.retryOf)})`
          : 'null',
        after: bind(fact.after.length > 0 ? fact.after : null),
        conversation: bind(claim.conversation),
        request: bind(claim.request),
        follows: bind(claim.follows),
        status: bind(summary.status),
        summary: bind(JSON.stringify(summary)),
        version: '1',
        created_at: 'now',
        updated_at: 'now',
        due_at: `now + ${bind(grace)} * interval '1 ms'`,
        person_since: needsPerson(summary) ? 'onceward.at(onceward.ms(now))' : 'null',
      };
      const toolCallId = `${bind(fact.toolCallId)}::text`;
      // The ledger's ID is checked because a caller's transaction may be on another database.
      return `
        with clock as (
          select onceward.now() as now, onceward.durable(), ${fact.inTransaction ? 'null' : GIVE_UP_SOON}
          from onceward.ledger where id = ${bind(ledger.id)}
        ),
        won as (
          insert into onceward.operations (${Object.keys(columns).join(', ')})
          select ${Object.values(columns).join(', ')} from clock
          on conflict do nothing returning id, task_queue, created_at as at
        ),
        event as (
          insert into onceward.events (operation_id, seq, at, fact) select id, 1, at, ${bind(JSON.stringify(fact))} from won
        ),
        request as (
          insert into onceward.requests (operation_id, envelope, payload, arguments)
          select id, ${bind(claim.envelope)}, ${bind(claim.payload)}, ${bind(claim.arguments)} from won
        ),
        identifier as (
          insert into onceward.identifiers (value, operation_id) select ${toolCallId}, id from won
          where ${toolCallId} is not null
        ),
        notice as (
          insert into onceward.notices (operation_id, version, kind, task_queue, due_at)
          select id, 1, kind, task_queue, at from won join onceward.subscriptions using (task_queue)
          where kind = any(${bind(noticesFor(undefined, summary))})
        )
        select onceward.ms(at) as at from won`;
    }),
  );
  if (!won) return undefined;

  const events: Event[] = [{ ...fact, seq: 1, at: won.at }];
  return {
    operation: {
      ...claim,
      id,
      summary,
      createdAt: won.at,
      closedAt: null,
      erased: false,
      details: null,
      retriedAs: null,
    },
    change: { tenant, action, events, state: fold(id, events), summary },
  };
}
