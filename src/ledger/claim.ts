import type { Claimed, Event } from '../domain/operation/events';
import { fold } from '../domain/operation/evolve';
import type { Fingerprint } from '../domain/admission/identity';
import { needsPerson, noticesFor, summarize } from '../domain/operation/outcome';
import type { Queryable } from './database';
import { GRACE } from './due';
import type { Ledger } from './ledger';
import type { OperationRow } from './read';
import type { FrozenText } from './requests';

export interface Claim extends FrozenText, Fingerprint {
  tenant: string;
  action: string;
  taskQueue: string;
  intent: string;
  generation: number;
  targetHash: string;
  subjects: string[] | null;
  conversation: string | null;
  request: string | null;
  /** The closed operation beside which a person is asked about this one. */
  follows: string | null;
  fact: Claimed;
}

// The ledger's ID is checked because a caller's transaction may be on another database.
const INSERT = `
with clock as (select onceward.now() as now, onceward.durable() from onceward.ledger where id = $1),
won as (
  insert into onceward.operations (id, tenant, action, task_queue, intent, generation, arguments_hash, payload_hash,
    target_hash, subjects, after, conversation, request, follows, status, summary, version,
    created_at, updated_at, due_at, person_since)
  select $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, 1,
    now, now, now + $18 * interval '1 ms', case when $19 then onceward.at(onceward.ms(now)) end
  from clock on conflict do nothing returning id, task_queue, created_at as at
),
event as (insert into onceward.events select id, 1, at, $20 from won),
request as (insert into onceward.requests select id, $21, $22, $23 from won),
identifier as (insert into onceward.identifiers select $24, id from won where $24::text is not null),
notice as (
  insert into onceward.notices select id, 1, kind, task_queue, 0, at
  from won join onceward.subscriptions using (task_queue) where kind = any($25)
)
select onceward.ms(at) as at from won`;

/**
 * Inserts the operation in one statement, or returns nothing if its intent and generation are taken.
 * `grace` is how long the sweeper leaves the caller to start the workflow.
 */
export async function claim(
  ledger: Ledger,
  db: Queryable,
  claim: Claim,
  grace = GRACE,
): Promise<OperationRow | undefined> {
  const { tenant, action, intent, generation, argumentsHash, payloadHash, conversation, fact } = claim;
  const id = ledger.identity.operationId(intent, generation);
  const summary = summarize(fold(id, [{ ...fact, seq: 1, at: 0 }]));

  // prettier-ignore
  const [won] = await db.query<{ at: number }>(INSERT, [
    ledger.id, id, tenant, action, claim.taskQueue, intent, generation, argumentsHash, payloadHash,
    claim.targetHash, claim.subjects, fact.after.length > 0 ? fact.after : null, conversation, claim.request,
    claim.follows, summary.status, JSON.stringify(summary), grace, needsPerson(summary), JSON.stringify(fact),
    claim.envelope, claim.payload, claim.arguments, fact.toolCallId, noticesFor(undefined, summary),
  ]);
  if (!won) return undefined;

  const events: Event[] = [{ ...fact, seq: 1, at: won.at }];
  ledger.emit('change', { tenant, action, events, state: fold(id, events), summary });
  return { id, tenant, action, intent, conversation, argumentsHash, payloadHash, summary, details: null };
}

/** How many of the operations on a target are `unknown`. */
export async function countUnresolved(db: Queryable, targetHash: string): Promise<number> {
  const [row] = await db.query<{ count: number }>(
    `select count(*)::int from onceward.operations where target_hash = $1 and closed_at is null and status = 'unknown'`,
    [targetHash],
  );
  return row?.count ?? 0;
}
