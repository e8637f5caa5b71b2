import { z } from 'zod';
import { UNREPORTED_WINDOW } from '../../domain/admission/turn';
import { duration, type Duration } from '../../domain/duration';
import { OncewardError, parse } from '../../domain/errors';
import { operationId, typedName } from '../../domain/fields';
import { whyKept, type WhyKept } from '../../domain/operation/erasure';
import type { Status } from '../../domain/operation/outcome';
import { spellingsOf } from '../../domain/subject';
import {
  awaitingErasure,
  closedBy,
  ERASE_BATCH,
  eraseBatch,
  generationsOf,
  openSince,
  operationsOf,
} from '../../ledger/erase';
import { readClock } from '../../ledger/history';
import { pruneTurns } from '../../ledger/prune-turns';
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
  why: WhyKept;
  /**
   * Whether a worker will erase it as soon as `why` no longer holds. It is false only for an open operation that
   * `prune` lists: its age counts from when it closes, so it is for a later `prune`.
   */
  scheduled: boolean;
}

export interface Erased {
  /** How many operations this call erased. */
  erased: number;
  left: Left[];
}

const eraseSchema = z
  .strictObject({ tenant: typedName, operationId: operationId.optional(), subject: typedName.optional() })
  .refine(({ operationId, subject }) => !operationId !== !subject, 'name either an operationId or a subject');

export async function erase(context: Context, request: EraseRequest): Promise<Erased> {
  const named = parse(eraseSchema, request, 'request');
  const report: Erased = { erased: 0, left: [] };

  const first = new Set(await operationsNamed(context, named));
  await eraseOrSchedule(context, [...first], report);
  // A retry may have copied a request to a successor before its lock was taken.
  const successors = (await operationsNamed(context, named)).filter((id) => !first.has(id));
  await eraseOrSchedule(context, successors, report);

  context.logger.info({ tenant: named.tenant, erased: report.erased, left: report.left.length }, 'erased');
  return report;
}

async function operationsNamed(context: Context, named: z.output<typeof eraseSchema>): Promise<string[]> {
  const { database, identity } = context.ledger;
  const { tenant, operationId = '', subject } = named;
  if (subject) {
    const hashes = spellingsOf(subject).map((spelling) => identity.name('subject', tenant, spelling));
    return operationsOf(database, hashes);
  }
  const { intent } = await find(context, { tenant, operationId });
  return generationsOf(database, intent);
}

const pruneSchema = z.strictObject({ olderThan: duration, tenant: filterFields.tenant });

export async function prune(context: Context, request: PruneRequest): Promise<Erased> {
  const { database } = context.ledger;
  const { olderThan, tenant } = parse(pruneSchema, request, 'request');
  // Someone who means six months would lose all but the last six minutes, for good.
  if (/\d\s*m\s*$/i.test(String(request.olderThan))) {
    const advice = "write minutes as '6min', and months in days, as '180d'";
    throw new OncewardError('invalid_input', `Invalid request: olderThan: 'm' could be minutes or months; ${advice}`);
  }
  const now = await readClock(database);
  const cutoff = now - olderThan;

  const report: Erased = { erased: 0, left: [] };
  for await (const ids of closedBy(database, cutoff, tenant)) await eraseOrSchedule(context, ids, report);
  // These are only listed. Erased as they closed, they would lose their results `olderThan` sooner than was asked.
  for (const open of await openSince(database, cutoff, tenant)) {
    const { id, status, eraseRequested } = open;
    report.left.push({ tenant: open.tenant, operationId: id, status, why: 'open', scheduled: eraseRequested });
  }

  // Inside this window turns and holds are what stops a duplicate, so no `olderThan` reaches into it.
  const holdingSince = now - UNREPORTED_WINDOW;
  const deleted = await pruneTurns(database, { cutoff: Math.min(cutoff, holdingSince), holdingSince, tenant });

  context.logger.info({ tenant, erased: report.erased, left: report.left.length, ...deleted }, 'pruned');
  return report;
}

/** A worker's chore: carries out the erasures that had to wait and now can be. Returns whether there may be more. */
export async function eraseRequested(context: Context): Promise<boolean> {
  const report: Erased = { erased: 0, left: [] };
  await eraseOrSchedule(context, await awaitingErasure(context.ledger.database), report);
  if (report.erased > 0) context.logger.info({ erased: report.erased }, 'erased as requested earlier');
  return report.erased === ERASE_BATCH;
}

/** Erases what can go, leaves the rest to `eraseRequested`, and adds both to the report. */
async function eraseOrSchedule({ ledger }: Context, ids: string[], report: Erased): Promise<void> {
  for (let start = 0; start < ids.length; start += ERASE_BATCH) {
    const batch = ids.slice(start, start + ERASE_BATCH);
    const candidates = await eraseBatch(ledger.database, batch, (locked) => whyKept(locked) !== undefined);
    for (const candidate of candidates) {
      const { id, tenant, summary } = candidate;
      const why = whyKept(candidate);
      if (why) report.left.push({ tenant, operationId: id, status: summary.status, why, scheduled: true });
      else report.erased++;
    }
  }
}
