import pLimit from 'p-limit';
import { z } from 'zod';
import { find, type Context, type OperationRef } from '../client/context';
import { filterFields, type ListFilter } from '../client/list';
import { OncewardError } from '../domain/errors';
import { author, operationId } from '../domain/fields';
import { whyNoRecheck } from '../domain/operation/allowed';
import { inWords } from '../domain/operation/in-words';
import { isClosed } from '../domain/operation/outcome';
import { readHistory } from '../ledger/history';
import type { Filter } from '../ledger/list';
import { openOperations, wake, type OpenRow } from '../ledger/open';
import { outcomeOf, type OperationRow } from '../ledger/read';
import { readStored } from '../ledger/stored';
import { write } from '../ledger/write';
import { answerSchema, count, NOTHING_RECORDED, type Answer } from './answer';
import { defineVerb } from './verb';

/** Leaves most of the pool to the process's other work. */
const CONCURRENCY = 5;

/** With no filter, every open operation of every tenant. */
export interface RecheckRequest extends ListFilter {
  /** Who is doing this, for the timeline. */
  by: string;
  /** Rechecks this operation alone. `tenant` must be given with it. */
  operationId?: string;
}

/** `matched` is the sum of the other three. */
interface Counts {
  matched: number;
  /** In doubt or `processing`: a lookup or a resend under the same key is on its way. */
  rechecked: number;
  /** In doubt, with no lookup and no safe resend: only a decision can settle them. */
  needDecision: number;
  /** Not in doubt: only compared with their workflows. */
  woken: number;
}

export type Rechecked = Counts & Answer;

const NONE: Counts = { matched: 0, rechecked: 0, needDecision: 0, woken: 0 };
const ON_ITS_WAY = 'will be looked up again, or resent under the same key where that is safe';

export const recheck = defineVerb({
  name: 'recheck',
  summary: 'Look up again, and resend under the same key only where that is safe',
  role: 'operator',
  schema: z
    .strictObject({ ...filterFields, operationId: operationId.exactOptional(), by: author })
    .refine(({ operationId, tenant }) => operationId === undefined || tenant !== undefined, {
      path: ['tenant'],
      error: 'is missing',
    }),
  arguments: ['operationId'],
  answer: answerSchema.extend({ matched: z.int(), rechecked: z.int(), needDecision: z.int(), woken: z.int() }),
  async run(context, { by, operationId, ...filter }): Promise<Rechecked> {
    if (operationId !== undefined) {
      return recheckNamed(context, { tenant: filter.tenant ?? '', operationId }, filter, by);
    }
    const counts = await recheckMatching(context, filter, by);
    return { ...counts, change: counts.rechecked > 0 ? 'recorded' : 'none', message: sumUp(counts), attention: false };
  },
});

async function recheckNamed(context: Context, ref: OperationRef, filter: Filter, by: string): Promise<Rechecked> {
  const row = await find(context, ref);
  if (isClosed(row.summary)) return repeatOrRefuse(context, row, by);

  const counts = await recheckMatching(context, { identifier: row.id, ...filter }, by, row.id);
  if (counts.rechecked > 0) return { ...counts, change: 'recorded', message: `It ${ON_ITS_WAY}.`, attention: false };
  const why = whyNoRecheck(await readStored(context.ledger.database, row.id, { workers: true }));
  const message = `${NOTHING_RECORDED} ${why ?? inWords(outcomeOf(row))}`;
  return { ...counts, change: 'none', message, attention: false };
}

/** After a double click, the first recheck may already have closed the operation. The second is then a repeat. */
async function repeatOrRefuse({ ledger }: Context, row: OperationRow, by: string): Promise<Rechecked> {
  const standing = inWords(outcomeOf(row));
  const history = await readHistory(ledger.database, row.id);
  if (history.some((event) => event.type === 'recheck_requested' && event.by === by)) {
    return { ...NONE, change: 'repeated', message: `Your recheck was already recorded. ${standing}`, attention: false };
  }
  throw new OncewardError('conflict', `The operation is already closed. ${standing}`, { operationId: row.id });
}

async function recheckMatching(context: Context, filter: Filter, by: string, only?: string): Promise<Counts> {
  const { database } = context.ledger;
  const counts = { ...NONE };
  const limit = pLimit(CONCURRENCY);
  for await (const page of openOperations(database, filter)) {
    const rows = page.filter(({ id }) => only === undefined || id === only);
    const results = await Promise.all(rows.map((row) => limit(() => recheckOne(context, row, by))));
    for (const result of results) counts[result]++;
    // The sweeper wakes them. A signal would not notice a workflow that has completed while its operation is open.
    const ids = rows.map(({ id }) => id);
    await wake(database, ids);
    counts.matched += ids.length;
  }
  return counts;
}

async function recheckOne({ ledger }: Context, { id, summary }: OpenRow, by: string): Promise<keyof Counts> {
  // Write nothing yet. In a restored ledger, a write could close as expired an operation that its workflow knows was sent.
  if (summary.status !== 'unknown' && summary.status !== 'processing') return 'woken';
  const stored = await readStored(ledger.database, id, { workers: true });
  if (whyNoRecheck(stored)) {
    // `whyNoRecheck` stores nothing. What it found, such as a clock that stepped back, must be stored to stop later resends.
    await write(ledger, id, [{ type: 'advance' }]);
    return summary.status === 'unknown' || summary.needsOperator ? 'needDecision' : 'woken';
  }
  const written = await write(ledger, id, [{ type: 'recheck', by }]);
  return written?.events.some(({ type }) => type === 'recheck_requested') ? 'rechecked' : 'woken';
}

function sumUp({ matched, rechecked, needDecision, woken }: Counts): string {
  if (matched === 0) return `${NOTHING_RECORDED} No open operation matches.`;
  const some = (n: number): string => count(n, 'operation');
  const sentences = [rechecked > 0 ? `${some(rechecked)} ${ON_ITS_WAY}.` : NOTHING_RECORDED];
  if (needDecision > 0) {
    sentences.push(`Only a decision can settle ${some(needDecision)}, with no lookup and no safe resend.`);
  }
  if (woken > 0) sentences.push(`There is no doubt about ${some(woken)}, which a worker will only look over.`);
  return sentences.join(' ');
}
