import pLimit from 'p-limit';
import { z } from 'zod';
import { OncewardError, parse } from '../../domain/errors';
import { operationId, typedName } from '../../domain/fields';
import { isClosed } from '../../domain/operation/outcome';
import { openOperations, wake, type OpenRow } from '../../ledger/open';
import { write } from '../../ledger/write';
import { find, type Context } from '../context';
import { filterFields, refSchema, type ListRequest } from '../inspect';

/** Leaves most of the pool to the process's other work. */
const CONCURRENCY = 5;

/** With no filter, every open operation of every tenant. */
export interface RecheckRequest extends Omit<ListRequest, 'limit' | 'cursor'> {
  by: string;
  /** One operation. It needs `tenant`. */
  operationId?: string;
}

/** `matched` is the sum of the other three. */
export interface Rechecked {
  matched: number;
  /** In doubt: a lookup or a resend under the same key is on its way. */
  rechecked: number;
  /** In doubt, with no lookup and no safe resend: only a decision can settle them. */
  needDecision: number;
  /** Not in doubt: only compared with their workflows. */
  woken: number;
}

const recheckSchema = z.strictObject({ ...filterFields, operationId: operationId.exactOptional(), by: typedName });

export async function recheck(context: Context, request: RecheckRequest): Promise<Rechecked> {
  const { ledger } = context;
  const { by, operationId, ...filter } = parse(recheckSchema, request, 'filter');
  if (operationId !== undefined) {
    const { summary } = await find(context, parse(refSchema, request, 'filter'));
    const message = `The operation is already closed: ${summary.status}.`;
    if (isClosed(summary)) throw new OncewardError('conflict', message, { operationId });
  }

  async function recheckOne({ id, summary }: OpenRow): Promise<keyof Rechecked> {
    // No write: after a restore it could close as expired what was in fact sent, before its workflow is asked.
    if (summary.status !== 'unknown') return 'woken';
    const written = await write(ledger, id, [{ type: 'recheck', by }]);
    if (!written?.events.some(({ type }) => type === 'recheck_requested')) return 'woken';
    return written.state.operatorNeeded ? 'needDecision' : 'rechecked';
  }

  const counts: Rechecked = { matched: 0, rechecked: 0, needDecision: 0, woken: 0 };
  const limit = pLimit(CONCURRENCY);
  for await (const page of openOperations(ledger.database, { identifier: operationId, ...filter })) {
    const rows = page.filter(({ id }) => id === (operationId ?? id));
    for (const result of await Promise.all(rows.map((row) => limit(() => recheckOne(row))))) counts[result]++;
    // Through the sweeper and not by a signal, which would not notice a workflow that has completed.
    const ids = rows.map(({ id }) => id);
    await wake(ledger.database, ids);
    counts.matched += ids.length;
  }
  return counts;
}
