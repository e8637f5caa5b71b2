import type { Queryable } from '../connection/database';
import { PLACE } from './list';
import { LISTED, readListed, type ListedRow } from './listed';

// Erased operations are left out: beside a customer's other operations, each would be known for theirs.
const othersWhere = (condition: string, order: string): string => `
  select ${LISTED}, ${PLACE} from onceward.operations o where o.id = any(array(
    select id from onceward.operations where ${condition} and id <> $2 and erased_at is null order by ${order} limit $3))
  order by ${order}`;

// This is the order of the target's index. Any other would sort all there are, and a wrapped tool is its own target.
const ON_TARGET = othersWhere('target_hash = $1', 'closed_at desc, seq desc');
const IN_CONVERSATION = othersWhere('conversation = $1', 'seq desc');

/** The other operations on a target: the open ones, then the latest to close. The hash includes tenant and action. */
export function othersOnTarget(db: Queryable, targetHash: string, id: string, limit: number): Promise<ListedRow[]> {
  return readListed(db, ON_TARGET, [targetHash, id, limit]);
}

/** The other operations of a conversation, newest first. The hash includes the tenant. */
export function othersInConversation(
  db: Queryable,
  conversation: string,
  id: string,
  limit: number,
): Promise<ListedRow[]> {
  return readListed(db, IN_CONVERSATION, [conversation, id, limit]);
}
