import { z } from 'zod';
import { parse } from '../domain/errors';
import { operationId } from '../domain/fields';
import { basisOf } from '../domain/operation/basis';
import { fold } from '../domain/operation/evolve';
import { readClock, toEvents, type StoredEvent } from '../ledger/operations/history';
import { countWaiting, INBOX_CURSOR, listWaiting, NEEDS, placeInInbox } from '../ledger/lists/inbox';
import type { InboxFilter, InboxTotal, Need } from '../ledger/lists/inbox';
import type { ListedOperation } from '../ledger/lists/listed';
import type { Context } from '../engine/context';
import { checkNames, cursorField, filterFields, limitField, pageOf } from './list';
import { advanceAllOverdue } from '../engine/overdue';

export { NEEDS, type InboxFilter, type InboxTotal, type Need };

export interface InboxRequest extends InboxFilter {
  /** How many to return. The default is 50, and the most 1,000. */
  limit?: number;
  cursor?: string;
}

export interface Waiting extends ListedOperation {
  need: Need;
  waitingSince: number;
  /** Names the state that this row shows. Give it to a command as `basedOn`. */
  basis?: string;
}

export interface Inbox {
  /** Flags, then decisions, then approvals, each oldest first. */
  operations: Waiting[];
  /** Present when there is more. */
  cursor?: string;
  /** How many match the filter, on all pages. */
  matching: number;
  /** How many wait. Like `totals` and `oldestSince`, it is narrowed by `tenant` alone. */
  total: number;
  totals: InboxTotal[];
  oldestSince?: number;
  /** The ledger's clock. */
  now: number;
  /** The part of the filter that no operation has, which is most likely misspelt. */
  noSuch?: 'tenant' | 'action';
}

export interface NextRequest extends InboxFilter {
  /** The operation to move on from. */
  operationId: string;
  /** Its `cursor` in the inbox. Once it has been dealt with, nothing else remembers its place. */
  cursor?: string;
}

const placeFields = {
  tenant: filterFields.tenant,
  action: filterFields.action,
  need: z.enum(NEEDS).optional().describe('Only this need'),
  cursor: cursorField(INBOX_CURSOR),
};

export const inboxFields = { ...placeFields, limit: limitField };

const inboxSchema = z.strictObject(inboxFields);
const nextSchema = z.strictObject({ ...placeFields, operationId });

export const countOf = (totals: InboxTotal[]): number => totals.reduce((sum, { count }) => sum + count, 0);

export async function inbox(context: Context, request: InboxRequest): Promise<Inbox> {
  const { database } = context.ledger;
  const { limit, cursor, ...filter } = parse(inboxSchema, request, 'filter');
  await advanceAllOverdue(context);
  const [rows, totals, now] = await Promise.all([
    waitingAfter(context, filter, limit + 1, cursor),
    countWaiting(database, filter.tenant),
    readClock(database),
  ]);
  const matching = totals.filter(
    ({ need, action }) => need === (filter.need ?? need) && action === (filter.action ?? action),
  );
  return {
    ...pageOf(rows, limit),
    matching: countOf(matching),
    total: countOf(totals),
    totals,
    ...(totals.length > 0 && { oldestSince: Math.min(...totals.map(({ oldestSince }) => oldestSince)) }),
    now,
    ...(rows.length === 0 && (await checkNames(context, filter))),
  };
}

/** The item after this one in the filtered inbox. From the last it goes round to the first, which may have been skipped. */
export async function nextInInbox(context: Context, request: NextRequest): Promise<Waiting | undefined> {
  const { operationId, cursor, ...filter } = parse(nextSchema, request, 'filter');
  const place = cursor ?? (await placeInInbox(context.ledger.database, operationId, filter.tenant));
  const firstAfter = async (after?: string): Promise<Waiting | undefined> =>
    (await waitingAfter(context, filter, 2, after)).find((row) => row.operationId !== operationId);
  return (place === undefined ? undefined : await firstAfter(place)) ?? firstAfter();
}

async function waitingAfter(
  { ledger }: Context,
  filter: InboxFilter,
  limit: number,
  cursor?: string,
): Promise<Waiting[]> {
  const rows = await listWaiting(ledger.database, filter, limit, cursor);
  return rows.map(({ events, ...row }) => ({ ...row, basis: basisFrom(row.operationId, events ?? []) }));
}

function basisFrom(operationId: string, events: StoredEvent[]): string | undefined {
  try {
    return basisOf(fold(operationId, toEvents(events)));
  } catch {
    // A damaged history is for `verify` to report. It must not hide the inbox.
    return undefined;
  }
}
