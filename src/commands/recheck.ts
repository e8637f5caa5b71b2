import pLimit from 'p-limit';
import { z } from 'zod';
import { find, type Context, type OperationRef } from '../engine/context';
import { checkNames, describeNoSuch, filterFields, type ListFilter } from '../queries/list';
import { OncewardError } from '../domain/errors';
import { author, operationId } from '../domain/fields';
import { whyNoRecheck } from '../domain/operation/allowed';
import { isStale, STALE } from '../domain/operation/basis';
import type { CommandOf } from '../domain/operation/commands';
import { fold } from '../domain/operation/evolve';
import { inWords } from '../domain/operation/in-words';
import { isClosed } from '../domain/operation/outcome';
import { mayWriteUnchecked } from '../domain/operation/restore';
import { keepInView } from '../engine/overdue';
import type { Filter } from '../ledger/lists/list';
import { openOperations, wake, type OpenRow } from '../ledger/operations/open';
import { outcomeOf } from '../ledger/operations/read';
import { countRechecked } from '../ledger/lists/rechecked';
import { readStored } from '../ledger/operations/stored';
import { write } from '../ledger/operations/write';
import { answerSchema, count, NOTHING_RECORDED, type Answer, type Said } from './answer';
import { basedOn, type BasedOn } from './request';
import { defineCommand } from './command';

/** Leaves most of the pool to the process's other work. */
const CONCURRENCY = 5;

/** With no filter, every open operation of every tenant. */
export interface RecheckRequest extends ListFilter, BasedOn {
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

/** `unserved` are those of `rechecked` whose action no running worker has. */
type Tally = Counts & { unserved: number };

type Recheck = CommandOf<'recheck'>;

const ON_ITS_WAY = 'will be looked up again, or resent under the same key where that is safe';
const ONLY_LOOKED_UP = 'will be looked up again, and not sent again';
const WAITS_FOR_WORKER = 'waits for a worker that has the action, or for an inline client to repeat the call';

/** A recheck that finds nothing to do, this soon after its author's last, is a double click. */
const DOUBLE_CLICK = 10_000;

export const recheck = defineCommand({
  name: 'recheck',
  summary: 'Look up again, and resend under the same key only where that is safe',
  role: 'operator',
  schema: z
    .strictObject({ ...filterFields, operationId: operationId.exactOptional(), by: author, basedOn })
    .refine(({ operationId, tenant }) => operationId === undefined || tenant !== undefined, {
      path: ['tenant'],
      error: 'is missing',
    })
    .refine(({ operationId, basedOn }) => basedOn === undefined || operationId !== undefined, {
      path: ['operationId'],
      error: 'is missing',
    }),
  arguments: ['operationId'],
  answer: answerSchema.extend({ matched: z.int(), rechecked: z.int(), needDecision: z.int(), woken: z.int() }),
  async run(context, { by, operationId, basedOn, ...filter }): Promise<Rechecked> {
    const command: Recheck = { type: 'recheck', by, basedOn };
    if (operationId !== undefined) {
      return recheckNamed(context, { tenant: filter.tenant ?? '', operationId }, filter, command);
    }
    const { unserved, ...counts } = await recheckMatching(context, filter, command);
    const earlier = counts.rechecked > 0 ? 0 : await countRechecked(context.ledger.database, filter, by, DOUBLE_CLICK);
    if (earlier > 0) {
      const message = `Your recheck was already recorded, for ${count(earlier, 'operation')}.`;
      return { ...counts, change: 'repeated', message, attention: false };
    }
    const misspelt = counts.matched === 0 && describeNoSuch((await checkNames(context, filter)).noSuch, filter);
    const message = misspelt ? `${NOTHING_RECORDED} ${misspelt}` : sumUp(counts, unserved);
    return { ...counts, change: counts.rechecked > 0 ? 'recorded' : 'none', message, attention: false };
  },
});

async function recheckNamed(context: Context, ref: OperationRef, filter: Filter, command: Recheck): Promise<Rechecked> {
  const { id, summary } = await find(context, ref);
  const { unserved, ...counts } = await recheckMatching(context, { identifier: id, ...filter }, command, id);
  if (counts.rechecked === 0) return { ...counts, ...(await explainNothing(context, ref, command)), attention: false };
  const next = summary.status === 'processing' ? ONLY_LOOKED_UP : ON_ITS_WAY;
  const message = `Your recheck is recorded. It ${unserved > 0 ? WAITS_FOR_WORKER : next}.`;
  return { ...counts, change: 'recorded', message, attention: false };
}

/** After a double click, the first recheck may already have done all that can be done. The second is then a repeat. */
async function explainNothing(context: Context, ref: OperationRef, { by, basedOn }: Recheck): Promise<Said> {
  const row = await find(context, ref);
  const stored = await readStored(context.ledger.database, row.id, { workers: true });
  const standing = inWords(outcomeOf(row));
  const own = stored.history.findLast((event) => event.type === 'recheck_requested' && event.by === by);
  if (own && (isClosed(row.summary) || stored.now - own.at < DOUBLE_CLICK)) {
    return { change: 'repeated', message: `Your recheck was already recorded. ${standing}` };
  }
  const refuse = (why: string): Error => new OncewardError('conflict', `${why} ${standing}`, { operationId: row.id });
  if (isClosed(row.summary)) throw refuse('The operation is already closed.');
  if (isStale(fold(row.id, stored.history), basedOn)) throw refuse(STALE);
  return { change: 'none', message: `${NOTHING_RECORDED} ${whyNoRecheck(stored) ?? standing}` };
}

async function recheckMatching(context: Context, filter: Filter, command: Recheck, only?: string): Promise<Tally> {
  const { database } = context.ledger;
  const counts = { matched: 0, rechecked: 0, needDecision: 0, woken: 0, unserved: 0 };
  const limit = pLimit(CONCURRENCY);
  for await (const page of openOperations(database, filter)) {
    const rows = page.filter(({ id }) => only === undefined || id === only);
    const results = await Promise.all(rows.map((row) => limit(() => recheckOne(context, row, command))));
    for (const result of results) counts[result]++;
    // The sweeper wakes them. A signal would not notice a workflow that has completed while its operation is open.
    const ids = rows.map(({ id }) => id);
    await wake(database, ids);
    counts.matched += ids.length;
  }
  return { ...counts, rechecked: counts.rechecked + counts.unserved };
}

async function recheckOne(context: Context, { id, summary }: OpenRow, command: Recheck): Promise<keyof Tally> {
  const { ledger } = context;
  if (!mayWriteUnchecked(summary)) return 'woken';
  const stored = await readStored(ledger.database, id, { workers: true });
  if (whyNoRecheck(stored)) {
    // `whyNoRecheck` stores nothing. What it found, such as a clock that stepped back, must be stored to stop later resends.
    await write(ledger, id, [{ type: 'advance' }]);
    return summary.status === 'unknown' || summary.needsOperator ? 'needDecision' : 'woken';
  }
  const written = await write(ledger, id, [command]);
  if (!written?.events.some(({ type }) => type === 'recheck_requested')) return 'woken';
  if (stored.workers?.some(({ alive }) => alive)) return 'rechecked';
  await keepInView(context, id);
  return 'unserved';
}

function sumUp({ matched, rechecked, needDecision, woken }: Counts, unserved: number): string {
  if (matched === 0) return `${NOTHING_RECORDED} No open operation matches.`;
  const some = (n: number): string => count(n, 'operation');
  const sentences = rechecked > 0 ? [] : [NOTHING_RECORDED];
  if (rechecked > unserved) sentences.push(`${some(rechecked - unserved)} ${ON_ITS_WAY}.`);
  if (unserved > 0) sentences.push(`The recheck of ${some(unserved)} ${WAITS_FOR_WORKER}.`);
  if (needDecision > 0) {
    sentences.push(`Only a decision can settle ${some(needDecision)}, with no lookup and no safe resend.`);
  }
  if (woken > 0) sentences.push(`There is no doubt about ${some(woken)}, so there is nothing to look up.`);
  return sentences.join(' ');
}
