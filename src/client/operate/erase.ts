import { z } from 'zod';
import { duration, type Duration } from '../../domain/duration';
import { OncewardError, parse } from '../../domain/errors';
import { operationId, typedName } from '../../domain/fields';
import { isClosed, type Status } from '../../domain/operation/outcome';
import { closedBy, ERASE_BATCH, eraseBatch, generationsOf, operationsOf, type Candidate } from '../../ledger/erase';
import { readClock } from '../../ledger/history';
import { openOperations } from '../../ledger/open';
import { find, type Context, type OperationRef } from '../context';
import { filterFields } from '../inspect';

/** An operation with all of its generations, or every operation that named the subject. */
export type EraseRequest = OperationRef | { tenant: string; subject: string };

export interface PruneRequest {
  /** How long ago an operation must have closed. */
  olderThan: Duration;
  /** All tenants unless one is named. */
  tenant?: string;
}

/** An operation that keeps its data for now. */
export interface Left extends OperationRef {
  status: Status;
  why: 'open' | 'flagged' | 'undelivered_hook';
}

export interface Erased {
  erased: number;
  left: Left[];
}

function whyKept({ summary, hasNotice }: Candidate): Left['why'] | undefined {
  if (!isClosed(summary)) return 'open';
  if (summary.flag) return 'flagged';
  return hasNotice ? 'undelivered_hook' : undefined;
}

async function eraseInto(report: Erased, { ledger }: Context, ids: string[]): Promise<void> {
  for (const candidate of await eraseBatch(ledger.database, ids, (locked) => !whyKept(locked))) {
    const { id, tenant, summary } = candidate;
    const why = whyKept(candidate);
    if (why) report.left.push({ tenant, operationId: id, status: summary.status, why });
    else report.erased++;
  }
}

const eraseSchema = z
  .strictObject({ tenant: typedName, operationId: operationId.optional(), subject: typedName.optional() })
  .refine(({ operationId, subject }) => !operationId !== !subject, 'name either an operationId or a subject');

export async function erase(context: Context, request: EraseRequest): Promise<Erased> {
  const { database, identity } = context.ledger;
  const { tenant, operationId = '', subject } = parse(eraseSchema, request, 'request');
  const list = async (): Promise<string[]> =>
    subject
      ? operationsOf(database, identity.name('subject', tenant, subject))
      : generationsOf(database, (await find(context, { tenant, operationId })).intent);

  const report: Erased = { erased: 0, left: [] };
  const visit = async (ids: string[]): Promise<void> => {
    for (let at = 0; at < ids.length; at += ERASE_BATCH)
      await eraseInto(report, context, ids.slice(at, at + ERASE_BATCH));
  };
  const first = new Set(await list());
  await visit([...first]);
  // A retry may have copied a request to a successor before its lock was taken.
  await visit((await list()).filter((id) => !first.has(id)));
  context.logger.info({ tenant, erased: report.erased, left: report.left.length }, 'erased');
  return report;
}

const pruneSchema = z.strictObject({ olderThan: duration, tenant: filterFields.tenant });

export async function prune(context: Context, request: PruneRequest): Promise<Erased> {
  const { database } = context.ledger;
  const { olderThan, ...filter } = parse(pruneSchema, request, 'request');
  // Someone who means six months would lose all but the last six minutes, for good.
  if (/\d\s*m\s*$/i.test(String(request.olderThan))) {
    const advice = "write minutes as '6min', and months in days, as '180d'";
    throw new OncewardError('invalid_input', `Invalid request: olderThan: 'm' could be minutes or months; ${advice}`);
  }
  const cutoff = (await readClock(database)) - olderThan;

  const report: Erased = { erased: 0, left: [] };
  for await (const ids of closedBy(database, cutoff, filter.tenant)) await eraseInto(report, context, ids);
  for await (const page of openOperations(database, filter)) {
    for (const { id, tenant, summary, createdAt } of page) {
      if (createdAt <= cutoff) report.left.push({ tenant, operationId: id, status: summary.status, why: 'open' });
    }
  }
  context.logger.info({ ...filter, erased: report.erased, left: report.left.length }, 'pruned');
  return report;
}
