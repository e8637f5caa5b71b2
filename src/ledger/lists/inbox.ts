import type { Queryable } from '../connection/database';
import { EVENTS, type StoredEvent } from '../operations/history';
import { LISTED, readListed, type ListedOperation } from './listed';
import { statement } from '../connection/parameters';

/** What a person is needed for, in the inbox's order. `onceward.waiting` has each as its place here. */
export const NEEDS = ['flag', 'decision', 'approval'] as const;
export type Need = (typeof NEEDS)[number];

export interface InboxFilter {
  /** All tenants unless one is named. */
  tenant?: string;
  action?: string;
  need?: Need;
}

/** How many operations of one action wait for the same thing. */
export interface InboxTotal {
  need: Need;
  action: string;
  count: number;
  /** Since when the first of them has waited. */
  oldestSince: number;
}

export const INBOX_CURSOR = /^\d-\d{1,15}-\d{1,18}$/;

const PLACE = `concat_ws('-', w.need, w.since, w.seq) as cursor`;
const NEED = `('{${NEEDS.join(',')}}'::text[])[w.need + 1] as need`;

interface WaitingRow extends ListedOperation {
  need: Need;
  waitingSince: number;
  /** Read with the row, so that both are of one moment. */
  events: StoredEvent[] | null;
}

/** What waits after `cursor`: flags, then decisions, then approvals, each oldest first. */
export function listWaiting(
  db: Queryable,
  { tenant, action, need }: InboxFilter,
  limit: number,
  cursor?: string,
): Promise<WaitingRow[]> {
  const [text, values] = statement((bind) => {
    const where = ['true'];
    if (tenant !== undefined) where.push(`tenant = ${bind(tenant)}`);
    if (action !== undefined) where.push(`action = ${bind(action)}`);
    if (need !== undefined) where.push(`need = ${bind(NEEDS.indexOf(need))}`);
    if (cursor !== undefined) where.push(`(need, since, seq) > (${cursor.split('-').map(bind).join(', ')})`);
    return `select ${LISTED}, ${NEED}, ${PLACE}, ${EVENTS} as events
      from (select * from onceward.waiting where ${where.join(' and ')} order by need, since, seq limit ${bind(limit)}) w
      join onceward.operations o on o.seq = w.seq order by w.need, w.since, w.seq`;
  });
  return readListed(db, text, values);
}

export function countWaiting(db: Queryable, tenant?: string): Promise<InboxTotal[]> {
  return db.query(
    `select ${NEED}, action, count(*)::int, min(since)::float8 as "oldestSince" from onceward.waiting w
     where $1::text is null or tenant = $1 group by w.need, action order by w.need, action`,
    [tenant],
  );
}

/** The operation's cursor, if it waits. */
export async function placeInInbox(db: Queryable, id: string, tenant?: string): Promise<string | undefined> {
  const [row] = await db.query<{ cursor: string }>(
    `select ${PLACE} from onceward.waiting w
     where seq = (select seq from onceward.operations where id = $1) and ($2::text is null or tenant = $2)`,
    [id, tenant],
  );
  return row?.cursor;
}
