import { z } from 'zod';
import { OncewardError, parse } from '../domain/errors';
import { typedName } from '../domain/fields';
import { readMoment, type Moment, type Span } from '../domain/moment';
import { STATUSES } from '../domain/operation/outcome';
import { readSearch } from '../domain/search';
import { seqsBetween } from '../ledger/derived/figures';
import { readClock } from '../ledger/operations/history';
import { CURSOR, list as listRows, type Filter, type Query } from '../ledger/lists/list';
import type { ListedOperation } from '../ledger/lists/listed';
import { matchesFor } from '../ledger/admission/matches';
import { isUsed, type Scope } from '../ledger/limits/pauses';
import { catchUp } from './catch-up';
import type { Context } from '../engine/context';
import { advanceAllOverdue } from '../engine/overdue';

export type ListFilter = Omit<Filter, 'conversation'>;

export interface ListRequest extends ListFilter {
  /**
   * A target, a subject, a key, a conversation's or request's ID, any other ID, the start of an operation's ID, or a
   * link to the console. Spaces and letter case do not count.
   */
  search?: string;
  /** Whether an operator has yet to clear a flag on it. */
  flagged?: boolean;
  /** Claimed at this time or later. */
  since?: Moment;
  /** Claimed at this time or earlier. A date includes its whole day. */
  until?: Moment;
  /** How many to return. The default is 50, and the most 1,000. */
  limit?: number;
  cursor?: string;
}

export interface Page {
  operations: ListedOperation[];
  /** Present when there is more. */
  cursor?: string;
  /** The search index is still being built, so operations that match may be missing. */
  incomplete?: true;
  /** The part of the filter that no operation has, which is most likely misspelt. */
  noSuch?: 'tenant' | 'action';
}

export const filterFields = {
  // Leaving it out means all tenants, but a tenant that is `undefined` by accident must not.
  tenant: typedName.exactOptional().describe('Only this tenant'),
  action: typedName.optional().describe('Only this action'),
  status: z.enum(STATUSES).optional().describe('Only this status'),
  needsOperator: z.boolean().optional().describe('Only what needs an operator'),
  needsPerson: z.boolean().optional().describe('Only what awaits approval or needs an operator'),
  identifier: z
    .string()
    .trim()
    .min(1)
    .max(512)
    .refine((text) => !text.includes('\0'), 'must hold no NUL')
    .optional()
    .describe("Exactly this operation ID, tool-call ID, or provider's request or object ID"),
};

export const tenantSchema = z.strictObject({ tenant: filterFields.tenant });

export const limitField = z.int().min(1).max(1000).default(50).describe('At most 1000 (default: 50)');
export const cursorField = (form: RegExp): z.ZodOptional<z.ZodString> =>
  z.string().regex(form, 'is not a cursor from an earlier page').optional().describe('Go on from an earlier page');

export const momentField = z.preprocess(
  (value) => (value instanceof Date ? value.getTime() : value),
  z.union([z.string().trim().max(100), z.number()], 'must be a date or a time'),
);

export const listFields = {
  ...filterFields,
  search: z
    .string()
    .trim()
    .max(2000, 'must be 2,000 characters or fewer')
    .optional()
    .describe("A target, a subject, a key, any ID, or the start of an operation's ID"),
  flagged: z.boolean().optional().describe('Only what is flagged'),
  since: momentField.optional().describe('Claimed then or later, such as 2026-06-01, yesterday or 2h'),
  until: momentField.optional().describe('Claimed then or earlier'),
  limit: limitField,
  cursor: cursorField(CURSOR),
};

const listSchema = z.strictObject(listFields);

export async function list(context: Context, request: ListRequest): Promise<Page> {
  const { ledger } = context;
  const { limit, cursor, search, since, until, ...filter } = parse(listSchema, request, 'filter');
  const period = await readPeriod(context, since, until);
  await advanceAllOverdue(context);

  const query: Query = { ...filter, ...period };
  const isCaughtUp = search || period ? await catchUp(context) : true;
  if (search) query.matches = await matchesFor(ledger, readSearch(search), filter.tenant);
  // Without these bounds the answer is slower, and as true.
  if (period && isCaughtUp) query.seqs = await seqsBetween(ledger.database, period.since, period.until, filter.tenant);

  const rows = await listRows(ledger.database, query, limit + 1, cursor);
  return {
    ...pageOf(rows, limit),
    ...(search && !isCaughtUp && { incomplete: true }),
    ...(rows.length === 0 && (await checkNames(context, filter))),
  };
}

/** Keeps an answer that is empty because of a misspelling from passing for good news. */
export async function checkNames(
  { ledger }: Context,
  { tenant, action }: Partial<Scope>,
): Promise<Pick<Page, 'noSuch'>> {
  if (tenant !== undefined && !(await isUsed(ledger.database, { tenant }))) return { noSuch: 'tenant' };
  if (action !== undefined && !(await isUsed(ledger.database, { tenant, action }))) return { noSuch: 'action' };
  return {};
}

/** What to tell a person of a `noSuch`. */
export function describeNoSuch(noSuch: Page['noSuch'], filter: Partial<Scope>): string | undefined {
  const name = noSuch && filter[noSuch];
  return name && `There is no such ${noSuch}: no operation has the ${noSuch} ${name}. Check its spelling.`;
}

type Typed = z.output<typeof momentField> | undefined;

export async function readPeriod(
  context: Context,
  since: Typed = '',
  until: Typed = '',
): Promise<Pick<Query, 'since' | 'until'> | undefined> {
  if (since === '' && until === '') return undefined;
  const now = await readClock(context.ledger.database);
  const read = (field: string, moment: string | number): Span | undefined => {
    const span = readMoment(moment, now);
    if (span || moment === '') return span;
    const advice = 'Write a date as 2026-06-01 or 1 June, a time as 2026-06-01 14:30, or an age as 2h or 3 days.';
    throw new OncewardError('invalid_input', `The ${field} date is not clear. ${advice}`);
  };
  const [first, last] = [read('since', since)?.first, read('until', until)?.last];
  if (first !== undefined && last !== undefined && first > last) {
    throw new OncewardError('invalid_input', 'The until date is earlier than the since date.');
  }
  return { since: first, until: last };
}

/** `rows` has one more than `limit` if there is another page. */
export function pageOf<Row extends { cursor: string }>(
  rows: Row[],
  limit: number,
): { operations: Row[]; cursor?: string } {
  return { operations: rows.slice(0, limit), ...(rows.length > limit && { cursor: rows[limit - 1]?.cursor }) };
}
