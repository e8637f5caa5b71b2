import type { Summary } from '../../domain/operation/outcome';
import { decodeString, previewOf, shorten, STRING_BODY } from '../../domain/preview';
import type { Queryable } from '../connection/database';
import { RETRIED_AS } from '../operations/read';

/** An operation as a row of any list. */
export interface ListedRow {
  id: string;
  tenant: string;
  action: string;
  summary: Summary;
  retriedAs: string | null;
  createdAt: number;
  updatedAt: number;
  waitingSince: number | null;
  /** Its place in the list. */
  cursor: string;
  erased: boolean;
  target?: string;
  preview?: string;
}

const LONGEST_TARGET = 200;

/** Enough for the longest key and a target's first characters, all of them escaped. PostgreSQL reads no more than this. */
const START = 3000;

const TARGET = new RegExp(`[{,]"target":"(${STRING_BODY})`);

/** The columns that {@link readListed} needs, but for `cursor`, from `onceward.operations o`. */
export const LISTED = `o.id, o.tenant, o.action, o.summary, ${RETRIED_AS}, onceward.ms(o.created_at) as "createdAt",
  onceward.ms(o.updated_at) as "updatedAt", onceward.ms(o.person_since) as "waitingSince",
  (select left(envelope, ${START}) from onceward.requests where operation_id = o.id) as envelope,
  (select left(payload, ${START}) from onceward.requests where operation_id = o.id) as payload`;

/** Runs a statement that selects {@link LISTED}, a `cursor` and the columns of `More`. */
export async function readListed<More = unknown>(
  db: Queryable,
  text: string,
  values: unknown[],
): Promise<(ListedRow & More)[]> {
  const rows = await db.query<ListedRow & More & { envelope: string | null; payload: string | null }>(text, values);
  return rows.map(({ envelope, payload, ...columns }) => {
    const row = columns as ListedRow & More;
    if (envelope === null || payload === null) return { ...row, erased: true };
    const target = decodeString(TARGET.exec(envelope)?.[1] ?? '');
    const preview = previewOf(payload, payload.length >= START, target);
    return { ...row, erased: false, target: shorten(target, LONGEST_TARGET), preview };
  });
}
