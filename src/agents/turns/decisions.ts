// What a turn's user decides about an operation of their conversation: to withdraw it, approve it or deny it.
import { find } from '../../engine/context';
import { intervene } from '../../engine/intervene';
import type { Actor } from '../../domain/action/definition';
import { cancelLatest } from '../../commands/cancel';
import { mayDecide } from '../../domain/admission/conversation';
import { latestOf, ofSameWish, decidingGeneration } from '../../domain/admission/generations';
import { toIdentifier } from '../../domain/action/receipt';
import { OncewardError } from '../../domain/errors';
import { typedName } from '../../domain/fields';
import { personIn } from '../../domain/admission/identity';
import { THE_USER } from '../../domain/operation/erasure';
import type { Decision } from '../../domain/operation/events';
import { isClosed } from '../../domain/operation/outcome';
import { spellingsOf, subjectsOfActor } from '../../domain/subject';
import { addSubjects } from '../../ledger/erasure/erase';
import type { OperationRow } from '../../ledger/operations/read';
import type { Withdrawal } from '../answers/results';
import { notFound, withdrawal } from '../answers/withdrawals';
import type { TurnState } from './turn-state';

export async function withdraw(state: TurnState, operationId: string): Promise<Withdrawal> {
  const id = toIdentifier(operationId.trim());
  const row = id === undefined ? undefined : await state.context.ledger.read.byId(id);
  // Another conversation's operation is as absent as one that never was.
  if (!row || !mayDecide(row, state.position.conversation)) return notFound();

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

export type UserDecision = { reason: string } & (
  { type: 'approve' | 'deny' | 'cancel' } | { type: 'reconcile'; attempt: number; decision: Decision }
);

/** Records what the turn's user has said of an operation. It throws `conflict` if the rules refuse that. */
export async function decideAsUser(state: TurnState, operationId: string, decision: UserDecision): Promise<void> {
  const ref = { tenant: state.options.tenant, operationId };
  await intervene(state.context, ref, { ...decision, ...(await signAsUser(state, operationId)) });
}

/**
 * Who a command on this operation is from, when the turn's user gives it. In a shared conversation that may be someone
 * whom the operation does not name yet, and erasing them must reach it.
 */
async function signAsUser(
  { context: { ledger }, options: { tenant, actor, subjects = [] } }: TurnState,
  operationId: string,
): Promise<{ by: string; user?: string }> {
  const names = [...subjects.flatMap(spellingsOf), ...subjectsOfActor(actor)];
  const hashes = names.map((subject) => ledger.identity.name('subject', tenant, subject));
  await addSubjects(ledger.database, operationId, hashes);
  return { by: THE_USER, user: nameOf(actor) };
}

function nameOf(actor: Actor | undefined): string | undefined {
  // Over HTTP a person is a token and a user. If the user has no name, the token's stands in.
  const person = [personIn(actor)].flat().at(-1);
  return typedName.safeParse(typeof person === 'string' ? person : Object(actor).token).data;
}
