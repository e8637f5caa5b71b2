import type { Known } from '../../domain/admission/situation';
import type { Details } from '../../domain/operation/events';
import { toOutcome, withSuccessor, type Outcome } from '../../domain/operation/outcome';
import { batched } from '../connection/batch';
import type { Queryable } from '../connection/database';

/** Enough of an operation to admit a call and to answer it. */
export interface OperationRow extends Known {
  tenant: string;
  action: string;
  details: string | null;
  /** It is open, and should have moved on some seconds ago. */
  overdue?: boolean | null;
  /** It is open, and no running worker has its action. Read only with an operation that was asked for by its ID. */
  noWorker?: boolean | null;
  /** Read only with an operation that was asked for by its ID. An intent speaks through its latest retry anyway. */
  retriedAs?: string | null;
}

/** Which key, if any, names `onceward.operations o`. Rows that 0.1 made show it by what they lack. */
export const NAMED_BY = `coalesce(o.named_by,
  case when o.request is not null then 'turn' when o.conversation is not null then 'action' else 'caller' end)`;

// What `onceward.ms` does. Planning a call of it would slow down every repeat.
export const milliseconds = (column: string): string => `floor(extract(epoch from ${column}) * 1000)::float8`;

/** The columns of an {@link OperationRow}, from `onceward.operations o`. */
export const rowWithDetailsIf = (
  wanted: string,
): string => `o.id, o.tenant, o.action, o.intent, o.generation, ${NAMED_BY} as "namedBy",
  o.arguments_hash as "argumentsHash", o.payload_hash as "payloadHash", o.target_hash as "targetHash",
  o.conversation, o.request, o.follows, o.tool_call_id as "toolCallId", o.undelivered, o.summary,
  case when o.closed_at is null then greatest(o.due_at, o.leased_until) < onceward.now() end as overdue,
  o.erased_at is not null as erased,
  ${milliseconds('o.created_at')} as "createdAt", ${milliseconds('o.closed_at')} as "closedAt",
  (select body from onceward.details
   where ${wanted} and operation_id = o.id and seq = (o.summary->>'detailSeq')::int) as details`;

export const ROW = rowWithDetailsIf('true');

export const RETRIED_AS = `(select id from onceward.operations where intent = o.intent and generation = o.generation + 1)
  as "retriedAs"`;

export const NO_WORKER = `case when o.closed_at is null and o.summary->>'callerOnly' is null then not exists (
  select from onceward.workers where task_queue = o.task_queue and action = o.action and alive_until > onceward.now())
  end as "noWorker"`;

export function outcomeOf(
  row: Pick<OperationRow, 'id' | 'summary' | 'details' | 'retriedAs' | 'noWorker'>,
  repeat = false,
): Outcome {
  const details = JSON.parse(row.details ?? '{}') as Details;
  const outcome = toOutcome(row.id, row.summary, details, repeat, row.noWorker === true);
  return withSuccessor(outcome, row.summary, row.retriedAs);
}

/** Every generation of these intents. */
export function readIntents(db: Queryable, intents: readonly string[]): Promise<OperationRow[]> {
  return db.query(`select ${ROW} from onceward.operations o where o.intent = any($1)`, [intents]);
}

export interface Reader {
  byId(id: string): Promise<OperationRow | undefined>;
  /** Every generation of the intent. */
  byIntent(intent: string): Promise<OperationRow[]>;
}

/** Finds operations by a column, for many callers at once. */
export function readerBy<Row extends OperationRow>(
  column: 'id' | 'intent',
  select: string,
): (db: Queryable, key: string) => Promise<Row[]> {
  // One column of JSON is quicker for the driver to read than twenty.
  const one = `select to_json(found) as row from (${select} where o.${column} = $1) found`;
  // The subquery hides the array's length from the planner, which would otherwise plan again for each.
  const many = `${select} where o.${column} = any((select $1::text[])::text[])`;
  return batched(async (db, keys: readonly string[]) => {
    if (keys.length === 1) return [(await db.prepared<{ row: Row }>(one, [keys[0]])).map(({ row }) => row)];
    const rows = await db.prepared<Row>(many, [keys]);
    return keys.map((key) => rows.filter((row) => row[column] === key));
  });
}

const byId = readerBy('id', `select ${ROW}, ${RETRIED_AS}, ${NO_WORKER} from onceward.operations o`);
const byIntent = readerBy('intent', `select ${ROW} from onceward.operations o`);

export function createReader(db: Queryable): Reader {
  return { byId: async (id) => (await byId(db, id))[0], byIntent: (intent) => byIntent(db, intent) };
}
