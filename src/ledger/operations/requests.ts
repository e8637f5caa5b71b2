import type { Actor } from '../../domain/action/definition';
import type { Queryable } from '../connection/database';
import { NO_WORKER, readerBy, RETRIED_AS, ROW, type OperationRow } from './read';

/** What came with the arguments. It is stored with `key` and `target` first, so that a list need read only its start. */
export interface Envelope {
  key?: string;
  target: string;
  actor?: Actor;
  toolCallId?: string;
  metadata?: Record<string, unknown>;
  /** The conversation and the request of the turn that made it. */
  conversationId?: string;
  requestId?: string;
  subjects?: string[];
}

/** A frozen request as JSON text. */
export interface FrozenText {
  envelope: string;
  payload: string;
  /** Null when the same as the payload. */
  arguments: string | null;
}

export const sizeOf = (frozen: FrozenText): number =>
  frozen.envelope.length + frozen.payload.length + (frozen.arguments?.length ?? 0);

export interface FullRow extends OperationRow {
  taskQueue: string;
  /** The fingerprint of the schema that made the payload, if one was frozen. */
  schemaHash: string | null;
  subjects: string[] | null;
  after: string[] | null;
  updatedAt: number;
  /** Null once erased. */
  envelope: string | null;
  payload: string | null;
  arguments: string | null;
}

const fullById = readerBy<FullRow>(
  'id',
  `select ${ROW}, ${RETRIED_AS}, ${NO_WORKER}, o.schema_hash as "schemaHash",
     o.task_queue as "taskQueue", o.subjects, o.after, onceward.ms(o.updated_at) as "updatedAt",
     r.envelope, r.payload, r.arguments
   from onceward.operations o left join onceward.requests r on r.operation_id = o.id`,
);

/** An operation with its frozen request. */
export async function readFull(db: Queryable, id: string): Promise<FullRow | undefined> {
  return (await fullById(db, id))[0];
}

/** An operation that has not been erased. */
export type IntactRow = FullRow & FrozenText;

export const isIntact = (row: FullRow): row is IntactRow => row.payload !== null;
