import type { Status } from '../domain/operation/outcome';
import type { Queryable } from './database';

/** Notes when a request was first seen. `ago` allows for a note that could not be written at the time. */
export async function seeRequest(db: Queryable, tenant: string, request: string, ago: number): Promise<void> {
  await db.query(
    `insert into onceward.turns (request, first_seen_at, tenant)
     values ($1, onceward.now() - $2 * interval '1 ms', $3) on conflict do nothing`,
    [request, Math.floor(ago), tenant],
  );
}

/** Notes that an operation has held a request on a target. */
export async function hold(tx: Queryable, request: string, targetHash: string, operationId: string): Promise<void> {
  await tx.query(
    `insert into onceward.holds (request, target_hash, operation_id) values ($1, $2, $3)
     on conflict (request, target_hash) do update set operation_id = excluded.operation_id`,
    [request, targetHash, operationId],
  );
}

/** Notes that the conversation's user has been told these outcomes, if they still stand. */
export async function report(db: Queryable, conversation: string, told: Map<string, Status>): Promise<void> {
  await db.query(
    `with told as (select * from unnest($2::text[], $3::text[]) as told(id, status)),
     own as (
       update onceward.operations o set reported_status = o.status, reported_at = onceward.now() from told
       where o.id = told.id and o.status = told.status and o.conversation = $1 and o.reported_status is distinct from o.status
     )
     insert into onceward.reports as r (operation_id, conversation, status, reported_at)
     select o.id, $1, o.status, onceward.now() from onceward.operations o join told using (id, status)
     where o.conversation <> $1 order by o.id
     on conflict (operation_id, conversation) do update set status = excluded.status, reported_at = excluded.reported_at
     where r.status <> excluded.status`,
    [conversation, [...told.keys()], [...told.values()]],
  );
}
