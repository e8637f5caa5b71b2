import DataLoader from 'dataloader';
import type { Details } from '../domain/operation/events';
import type { Fingerprint } from '../domain/admission/identity';
import { toOutcome, type Outcome, type Summary } from '../domain/operation/outcome';
import type { Queryable } from './database';

/** Enough of an operation to answer a caller. */
export interface OperationRow extends Fingerprint {
  id: string;
  tenant: string;
  action: string;
  intent: string;
  conversation: string | null;
  summary: Summary;
  details: string | null;
}

/** The columns of an {@link OperationRow}, from `onceward.operations o`. */
export const ROW = `o.id, o.tenant, o.action, o.intent, o.conversation, o.summary,
  o.arguments_hash as "argumentsHash", o.payload_hash as "payloadHash",
  (select body from onceward.details where operation_id = o.id and seq = (o.summary->>'detailSeq')::int) as details`;

/** Orders an intent's generations so that the one which speaks for it is first: a success, else the latest. */
export const CURRENT_FIRST = `o.status = 'succeeded' desc, o.generation desc`;

export function outcomeOf(row: Pick<OperationRow, 'id' | 'summary' | 'details'>, repeat = false): Outcome {
  return toOutcome(row.id, row.summary, JSON.parse(row.details ?? '{}') as Details, repeat);
}

export function readIntents(db: Queryable, intents: readonly string[]): Promise<OperationRow[]> {
  return db.query(
    `select distinct on (o.intent) ${ROW} from onceward.operations o
     where o.intent = any($1) order by o.intent, ${CURRENT_FIRST}`,
    [intents],
  );
}

export interface Reader {
  byId(id: string): Promise<OperationRow | undefined>;
  byIntent(intent: string): Promise<OperationRow | undefined>;
}

/** Callers that ask in the same turn of the event loop share one query. Nothing is cached. */
export function createReader(db: Queryable): Reader {
  const batched = (
    field: 'id' | 'intent',
    read: (keys: readonly string[]) => Promise<OperationRow[]>,
  ): Reader['byId'] => {
    const loader = new DataLoader<string, OperationRow | undefined>(
      async (keys) => {
        const rows = new Map((await read(keys)).map((row) => [row[field], row]));
        return keys.map((key) => rows.get(key));
      },
      { cache: false, maxBatchSize: 100, batchScheduleFn: (run) => setImmediate(run) },
    );
    return (key) => loader.load(key);
  };
  return {
    byId: batched('id', (ids) => db.query(`select ${ROW} from onceward.operations o where o.id = any($1)`, [ids])),
    byIntent: batched('intent', (intents) => readIntents(db, intents)),
  };
}
