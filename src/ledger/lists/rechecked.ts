import type { Queryable } from '../connection/database';
import { conditions, type Filter } from './list';
import { statement } from '../connection/parameters';

/** How many operations this author has had rechecked in the last `within` milliseconds, whatever their status is now. */
export async function countRechecked(
  db: Queryable,
  { tenant, action, identifier }: Filter,
  by: string,
  within: number,
): Promise<number> {
  const [text, values] = statement((bind) => {
    const since = `(select onceward.now() - ${bind(within)} * interval '1 millisecond')`;
    // Each half has an index, so operations that closed long ago cost nothing.
    return `select count(*)::int from onceward.operations o
      where (o.closed_at is null or (o.closed_at > ${since} and o.erased_at is null)) and o.updated_at > ${since}
        and ${conditions({ tenant, action, identifier }, bind)}
        and exists (select from onceward.events where operation_id = o.id and at > ${since}
          and fact->>'type' = 'recheck_requested' and fact->>'by' = ${bind(by)})`;
  });
  return ((await db.query(text, values))[0] as { count: number }).count;
}
