// One digest of a call's facts, as PostgreSQL and as a turn work it out. It is made of the facts themselves, and not of
// row versions, so nothing that a turn wrongly believes can pass for the truth. If the two ever disagree on the same
// facts, a write only takes a round trip more.
import { createHash } from 'node:crypto';
import { milliseconds, type OperationRow } from '../operations/read';

/** Only a report from before the request arrived can lift a hold. */
const EARLIER_REPORTS = `case when o.reported_at < t.first_seen_at then concat(o.reported_status, o.reported_at) end,
  (select string_agg(concat(conversation, status, reported_at), '' order by conversation) from onceward.reports
   where operation_id = o.id and reported_at < t.first_seen_at)`;

/** All that can change of an operation, `o`. Its time of creation tells it from one that was made again after a restore. */
export const STAMP = `concat(o.id, ${milliseconds('o.created_at')}, o.summary, ${milliseconds('o.closed_at')},
  case when o.undelivered then 'u' end, case when o.erased_at is not null then 'e' end, ${EARLIER_REPORTS})`;

/** The same for an operation that nobody had been told of when the request arrived. */
export function stampOf({ id, createdAt, summary, closedAt, undelivered, erased }: OperationRow): string {
  return `${id}${createdAt}${JSON.stringify(summary)}${closedAt ?? ''}${undelivered ? 'u' : ''}${erased ? 'e' : ''}`;
}

export const digestOf = (stamps: string, holds: string): string =>
  `encode(sha256(convert_to(concat(${stamps}, ${holds}), 'utf8')), 'hex')`;

/** The same for a request that nothing has held. */
export function digestOfStamps(stamps: readonly string[]): string {
  return createHash('sha256').update(stamps.join('')).digest('hex');
}
