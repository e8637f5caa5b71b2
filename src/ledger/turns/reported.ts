import type { Queryable } from '../connection/database';

/** Whether the operation's own conversation has been told the status that it has now. */
export async function isReported(db: Queryable, id: string): Promise<boolean> {
  const rows = await db.query('select from onceward.operations where id = $1 and reported_status = status', [id]);
  return rows.length > 0;
}
