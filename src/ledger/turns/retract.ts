import type { Queryable } from '../connection/database';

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
