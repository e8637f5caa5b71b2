import type { Queryable } from '../connection/database';

/** Whether a worker that has the action runs, on any queue. */
export async function isServed(db: Queryable, action: string): Promise<boolean> {
  const text = 'select from onceward.workers where action = $1 and alive_until > onceward.now() limit 1';
  return (await db.query(text, [action])).length > 0;
}
