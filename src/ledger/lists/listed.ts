import type { Outcome, Summary } from '../../domain/operation/outcome';
import { decodeString, previewOf, shorten, STRING_BODY } from '../../domain/preview';
import type { Queryable } from '../connection/database';
import { NO_WORKER, outcomeOf, RETRIED_AS } from '../operations/read';

/** An outcome with where it belongs. Times are milliseconds since 1970, on the ledger's clock. */
export interface Listed extends Outcome {
  tenant: string;
  action: string;
  createdAt: number;
  updatedAt: number;
  /** Since when it has needed a person. In lists only. */
  waitingSince?: number;
}

/** An operation as a row of a list. */
export interface ListedOperation extends Listed {
  erased: boolean;
  /** Its target, cut at 200 characters. It is gone once the operation is erased. */
  target?: string;
  /** The start of its payload, on one line of at most 160 characters. It is gone once the operation is erased. */
  preview?: string;
  /** Its place in the list. Pass it as `cursor` for the rows that follow. */
  cursor: string;
}

interface Columns {
  id: string;
  summary: Summary;
  retriedAs: string | null;
  noWorker: boolean | null;
  waitingSince: number | null;
  envelope: string | null;
  payload: string | null;
}

const LONGEST_TARGET = 200;

/** Enough for the longest key and a target's first characters, all of them escaped. PostgreSQL reads no more than this. */
const START = 3000;

const TARGET = new RegExp(`[{,]"target":"(${STRING_BODY})`);

/** The columns that {@link readListed} needs, but for `cursor`, from `onceward.operations o`. */
export const LISTED = `o.id, o.tenant, o.action, o.summary, ${RETRIED_AS}, ${NO_WORKER},
  onceward.ms(o.created_at) as "createdAt", onceward.ms(o.updated_at) as "updatedAt",
  onceward.ms(o.person_since) as "waitingSince",
  (select left(envelope, ${START}) from onceward.requests where operation_id = o.id) as envelope,
  (select left(payload, ${START}) from onceward.requests where operation_id = o.id) as payload`;

/** Runs a statement that selects {@link LISTED}, a `cursor`, and any other columns of `Row`. */
export async function readListed<Row extends ListedOperation>(
  db: Queryable,
  text: string,
  values: unknown[],
): Promise<Row[]> {
  const rows = await db.query<Columns>(text, values);
  return rows.map(({ id, summary, retriedAs, noWorker, waitingSince, envelope, payload, ...columns }) => {
    const outcome = outcomeOf({ id, summary, retriedAs, noWorker, details: null });
    const row = { ...outcome, ...columns, ...(waitingSince !== null && { waitingSince }) } as Row;
    if (envelope === null || payload === null) return { ...row, erased: true };
    const target = decodeString(TARGET.exec(envelope)?.[1] ?? '');
    const preview = previewOf(payload, payload.length >= START, target);
    return { ...row, erased: false, target: shorten(target, LONGEST_TARGET), preview };
  });
}
