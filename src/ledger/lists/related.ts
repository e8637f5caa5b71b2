import type { Queryable } from '../connection/database';
import { PLACE } from './list';
import { LISTED, readListed, type ListedOperation } from './listed';

/** The order of each column's index. Any other would sort all there are, and a wrapped tool is its own target. */
const ORDERS = { target_hash: 'closed_at desc, seq desc', conversation: 'seq desc' };

/** The other operations that have this hash, which includes the tenant. */
export function othersWith(
  db: Queryable,
  column: keyof typeof ORDERS,
  hash: string,
  id: string,
  limit: number,
): Promise<ListedOperation[]> {
  // Erased operations are left out: beside a customer's other operations, each would be known for theirs.
  const text = `select ${LISTED}, ${PLACE} from onceward.operations o where o.id = any(array(
      select id from onceward.operations where ${column} = $1 and id <> $2 and erased_at is null
      order by ${ORDERS[column]} limit $3))
    order by ${ORDERS[column]}`;
  return readListed(db, text, [hash, id, limit]);
}
