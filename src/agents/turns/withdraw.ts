// The user has changed their mind, and the model takes back an operation of its conversation.
import { find } from '../../engine/context';
import { cancelLatest } from '../../commands/cancel';
import { latestOf, ofSameWish, decidingGeneration } from '../../domain/admission/generations';
import { toIdentifier } from '../../domain/action/receipt';
import { OncewardError } from '../../domain/errors';
import { isClosed } from '../../domain/operation/outcome';
import type { OperationRow } from '../../ledger/operations/read';
import { signAsUser } from './author';
import type { Withdrawal } from '../answers/results';
import { notFound, withdrawal } from '../answers/withdrawals';
import type { TurnState } from './turn-state';

export async function withdraw(state: TurnState, operationId: string): Promise<Withdrawal> {
  const id = toIdentifier(operationId.trim());
  const row = id === undefined ? undefined : await state.context.ledger.read.byId(id);
  // Another conversation's operation is as absent as one that never was.
  if (row?.conversation !== state.position.conversation) return notFound();

  const stopped = await stop(state, row, 'Withdrawn in its conversation.');
  state.questions.delete(stopped.id);
  return withdrawal(await state.describe(stopped), row.summary.status);
}

/** Cancels the operation or its retry, if either can still send. It returns the one whose state is the true answer. */
export async function stop(state: TurnState, row: OperationRow, reason: string): Promise<OperationRow> {
  await state.seen();
  const { context, position } = state;
  const { tenant } = state.options;
  const generations = ofSameWish(await context.ledger.read.byIntent(row.intent), row);
  const latest = latestOf(generations, row.intent) as OperationRow;
  const deciding = decidingGeneration(generations, row.intent) as OperationRow;
  const ref = { tenant, operationId: deciding.id };
  if (isClosed(latest.summary)) return find(context, ref);
  const author = { ...(await signAsUser(state, latest.id)), reason };
  try {
    const { operationId } = await cancelLatest(context, ref, { type: 'cancel', ...author, request: position.request });
    return await find(context, { tenant, operationId });
  } catch (error) {
    // The provider has the request already, so it is too late.
    if (error instanceof OncewardError && error.code === 'conflict') return find(context, ref);
    throw error;
  }
}
