import type { Context } from '../../engine/context';
import { upToDate } from '../../engine/wait';
import { showsContent } from '../../domain/admission/conversation';
import { outcomeOf, type OperationRow } from '../../ledger/operations/read';
import { readFull } from '../../ledger/operations/requests';
import type { Earlier } from '../answers/results';

/** What a model may be shown of an operation. */
export function disclose(row: OperationRow, conversation: string, sameArguments: boolean): OperationRow {
  if (showsContent(row, conversation, sameArguments)) return row;
  const { status, attempts, needsOperator, cause, backoff, callerOnly } = row.summary;
  return { ...row, summary: { status, attempts, needsOperator, cause, backoff, callerOnly }, details: null };
}

/** An operation in a call's way, as that call's conversation is shown it. */
export async function describeEarlier(context: Context, row: OperationRow, conversation: string): Promise<Earlier> {
  await upToDate(context, row);
  // Admission does not read the results of calls with other arguments.
  const full = await readFull(context.ledger.database, row.id);
  const shown = disclose(full ?? row, conversation, false);
  const { operationId, status, effect, objectId, result, caveat, error, waiting, callerOnly } = outcomeOf(shown);
  const sent: unknown = shown === full && full.payload ? JSON.parse(full.payload) : undefined;
  return {
    operationId,
    status,
    effect,
    objectId,
    result,
    caveat,
    error: effect === 'none' || status === 'errored' ? error : undefined,
    waiting,
    callerOnly: waiting && callerOnly,
    sent,
  };
}

export function stateOf(row: OperationRow): Earlier {
  const { operationId, status, effect } = outcomeOf(row);
  return { operationId, status, effect };
}
