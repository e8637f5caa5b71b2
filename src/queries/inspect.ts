import { z } from 'zod';
import type { Action } from '../domain/action/definition';
import { linkOf, type ProviderLink } from '../domain/action/link';
import { latestOf, ofSameWish } from '../domain/admission/generations';
import { whatIsAllowed, type Allowed } from '../domain/operation/allowed';
import { applyCommands } from '../domain/operation/apply';
import { diagnose, type Evidence, type Finding } from '../domain/operation/diagnosis';
import { parse } from '../domain/errors';
import type { Event } from '../domain/operation/events';
import { operationId, typedName } from '../domain/fields';
import { keyWindow } from '../domain/operation/keys';
import type { Listed } from '../ledger/lists/listed';
import { readHistory } from '../ledger/operations/history';
import { isServed } from '../ledger/lists/served';
import { readPauses, type Pause } from '../ledger/limits/pauses';
import { outcomeOf } from '../ledger/operations/read';
import { readFull, type Envelope, type FullRow } from '../ledger/operations/requests';
import { readStored } from '../ledger/operations/stored';
import { find, owned, type Context, type OperationRef } from '../engine/context';
import { tenantSchema } from './list';
import { advanceOverdue } from '../engine/overdue';
import { checkResult } from '../engine/result';

export const refSchema = z.object({ tenant: typedName.describe("The operation's tenant"), operationId });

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
  /** The provider's own page for it, if this process has the action and the action has a `link`. */
  link?: ProviderLink;
}

export function toOperation(row: FullRow, definition?: Action): Operation {
  const { tenant, action, generation, createdAt, updatedAt, envelope, payload, after, follows } = row;
  const link =
    definition && payload && linkOf(definition, payload, { objectId: row.summary.objectId, operationId: row.id });
  return {
    ...outcomeOf(row),
    tenant,
    action,
    generation,
    createdAt,
    updatedAt,
    erased: payload === null,
    ...(after && { after }),
    ...(follows && { follows }),
    ...(link && { link }),
    ...(envelope && (JSON.parse(envelope) as Envelope)),
    ...(payload && { input: JSON.parse(row.arguments ?? payload) as unknown, payload: JSON.parse(payload) as unknown }),
  };
}

export async function get(context: Context, request: OperationRef): Promise<Operation> {
  const { ledger, actions } = context;
  const ref = parse(refSchema, request, 'request');
  let row = owned(await readFull(ledger.database, ref.operationId), ref);
  if (await advanceOverdue(context, row)) row = owned(await readFull(ledger.database, row.id), ref);
  const action = actions.get(row.action);
  return toOperation(await checkResult(row, action), action);
}

export async function events(context: Context, request: OperationRef): Promise<Event[]> {
  const { id } = await find(context, parse(refSchema, request, 'request'));
  return readHistory(context.ledger.database, id);
}

export interface Explanation extends Allowed {
  findings: Finding[];
  evidence: Evidence[];
  /** The ledger's clock. */
  now: number;
  /** When the latest key was first sent, and the latest deadline that a resend under it may have. */
  keyWindow?: { from: number; until: number };
  /** It may be retried, but no running worker has its action, so the retry would wait for one. */
  noWorker?: true;
}

export async function explain(context: Context, request: OperationRef): Promise<Explanation> {
  const { ledger } = context;
  const row = await find(context, parse(refSchema, request, 'request'));
  const { id, intent } = row;
  const [stored, evidence, generations] = await Promise.all([
    readStored(ledger.database, id, { workers: true }),
    ledger.evidence.read(id),
    ledger.read.byIntent(intent),
  ]);
  const latestId = latestOf(ofSameWish(generations, row), intent)?.id ?? id;
  const latest = latestId === id ? stored : await readStored(ledger.database, latestId);
  const allowed = whatIsAllowed({ stored, generations, latest });
  const noWorker = allowed.allowed.includes('retry') && !(await isServed(ledger.database, row.action));
  return {
    findings: diagnose(stored.history, evidence),
    evidence,
    now: stored.now,
    keyWindow: keyWindow(applyCommands(stored, []).state),
    ...allowed,
    ...(noWorker && { noWorker }),
  };
}

export async function pauses({ ledger }: Context, request: { tenant?: string }): Promise<Pause[]> {
  return readPauses(ledger.database, parse(tenantSchema, request, 'filter').tenant);
}
