import { z } from 'zod';
import { applyCommands } from '../domain/operation/apply';
import { diagnose, type Evidence, type Finding } from '../domain/operation/diagnosis';
import { parse } from '../domain/errors';
import { DECISIONS, type Decision, type Event } from '../domain/operation/events';
import { operationId, typedName } from '../domain/fields';
import { keyWindow } from '../domain/operation/keys';
import { STATUSES, type Outcome } from '../domain/operation/outcome';
import { readHistory } from '../ledger/history';
import { CURSOR, list as listRows, type Filter } from '../ledger/list';
import { outcomeOf } from '../ledger/read';
import { readFull, type Envelope, type FullRow } from '../ledger/requests';
import { readStored } from '../ledger/stored';
import { find, owned, type Context, type OperationRef } from './context';
import { advanceAllOverdue, advanceOverdue } from './overdue';
import { checkResult } from './result';

export const refSchema = z.object({ tenant: typedName, operationId });

/** An outcome with where it belongs. Times are milliseconds since 1970, on the ledger's clock. */
export interface Listed extends Outcome {
  tenant: string;
  action: string;
  createdAt: number;
  updatedAt: number;
  /** Since when it has needed a person. In lists only. */
  waitingSince?: number;
}

/** An outcome with its frozen request, of which nothing is left once it is `erased`. */
export interface Operation extends Listed, Partial<Envelope> {
  generation: number;
  erased: boolean;
  /** The arguments as given. */
  input?: unknown;
  /** The arguments as parsed: what is sent. */
  payload?: unknown;
  after?: string[];
  /** The earlier operation on this target, because of which a person was asked about this one. */
  follows?: string;
}

export function toOperation(row: FullRow): Operation {
  const { tenant, action, generation, createdAt, updatedAt, envelope, payload, after, follows } = row;
  return {
    ...outcomeOf(row),
    ...{ tenant, action, generation, createdAt, updatedAt, erased: payload === null },
    ...(after && { after }),
    ...(follows && { follows }),
    ...(envelope && (JSON.parse(envelope) as Envelope)),
    ...(payload && { input: JSON.parse(row.arguments ?? payload) as unknown, payload: JSON.parse(payload) as unknown }),
  };
}

export async function get(context: Context, request: OperationRef): Promise<Operation> {
  const { ledger, actions } = context;
  const ref = parse(refSchema, request, 'request');
  let row = owned(await readFull(ledger.database, ref.operationId), ref);
  if (await advanceOverdue(context, row)) row = owned(await readFull(ledger.database, row.id), ref);
  return toOperation(await checkResult(row, actions.get(row.action)));
}

export async function events(context: Context, request: OperationRef): Promise<Event[]> {
  const { id } = await find(context, parse(refSchema, request, 'request'));
  return readHistory(context.ledger.database, id);
}

export interface Explanation {
  findings: Finding[];
  evidence: Evidence[];
  /** The ledger's clock. */
  now: number;
  /** When the latest key was first sent, and the latest deadline that a resend under it may have. */
  keyWindow?: { from: number; until: number };
  /** Each decision that would be refused now, with the reason. */
  refusedDecisions: Partial<Record<Decision, string>>;
}

export async function explain(context: Context, request: OperationRef): Promise<Explanation> {
  const { ledger } = context;
  const { id } = await find(context, parse(refSchema, request, 'request'));
  const [stored, evidence] = await Promise.all([
    readStored(ledger.database, id, { workers: true }),
    ledger.evidence.read(id),
  ]);
  const { history, now } = stored;
  // Each is tried as it would be recorded, and nothing is stored.
  const { state } = applyCommands(stored, []);
  const refusedDecisions: Explanation['refusedDecisions'] = {};
  for (const decision of DECISIONS) {
    const trial = { type: 'reconcile', attempt: state.attempts.length, decision, by: '', reason: '' } as const;
    const { refusal } = applyCommands(stored, [trial]);
    if (refusal) refusedDecisions[decision] = refusal;
  }
  return { findings: diagnose(history, evidence), evidence, now, keyWindow: keyWindow(state), refusedDecisions };
}

export interface ListRequest extends Omit<Filter, 'conversation'> {
  /** How many to return. The default is 50, and the most 1,000. */
  limit?: number;
  cursor?: string;
}

export interface Page {
  operations: Listed[];
  /** Present when there is more. */
  cursor?: string;
}

export const filterFields = {
  // Leaving it out means all tenants, but a tenant that is `undefined` by accident must not.
  tenant: typedName.exactOptional(),
  action: typedName.optional(),
  status: z.enum(STATUSES).optional(),
  needsOperator: z.boolean().optional(),
  needsPerson: z.boolean().optional(),
  identifier: z
    .string()
    .trim()
    .min(1)
    .max(512)
    .refine((text) => !text.includes('\0'), 'must hold no NUL')
    .optional(),
};

const listSchema = z.strictObject({
  ...filterFields,
  limit: z.int().min(1).max(1000).default(50),
  cursor: z.string().regex(CURSOR, 'is not a cursor from an earlier page').optional(),
});

export async function list(context: Context, request: ListRequest): Promise<Page> {
  const { limit, cursor, ...filter } = parse(listSchema, request, 'filter');
  await advanceAllOverdue(context);
  const rows = await listRows(context.ledger.database, filter, limit + 1, cursor);
  const operations = rows.slice(0, limit).map(({ id, summary, retriedAs, waitingSince, cursor: _, ...rest }) => ({
    ...outcomeOf({ id, summary, retriedAs, details: null }),
    ...rest,
    ...(waitingSince !== null && { waitingSince }),
  }));
  return { operations, ...(rows.length > limit && { cursor: rows[limit - 1]?.cursor }) };
}
