import { OncewardError, parse } from '../domain/errors';
import type { Claimed } from '../domain/operation/events';
import type { Outcome } from '../domain/operation/outcome';
import { claim } from '../ledger/claim';
import { readHistory } from '../ledger/history';
import { outcomeOf } from '../ledger/read';
import { holdIntact, isIntact, readFull } from '../ledger/requests';
import { find, owned, type Context, type OperationRef } from './context';
import { refSchema } from './inspect';
import { startWorkflow } from './submit';

/** Makes a failed operation's one successor: the same frozen request, with its own ID and provider key. */
export async function retry(context: Context, request: OperationRef): Promise<Outcome> {
  const { ledger } = context;
  const ref = parse(refSchema, request, 'request');
  const failed = owned(await readFull(ledger.database, ref.operationId), ref);
  const generation = failed.generation + 1;
  const successorId = ledger.identity.operationId(failed.intent, generation);
  const existing = await ledger.read.byId(successorId);
  if (existing) return outcomeOf(existing, true);

  const refuse = (why: string): OncewardError => new OncewardError('conflict', why, { operationId: failed.id });
  const { status } = failed.summary;
  if (status !== 'failed') throw refuse(`Only a failed operation can be retried, and this one is ${status}.`);
  const erased = refuse('The request was erased, so there is nothing to send.');
  if (!isIntact(failed)) throw erased;

  const [first] = await readHistory(ledger.database, failed.id);
  const { policy, needsApproval } = first as Claimed;
  // A prerequisite that failed may have been retried too.
  const after = await Promise.all(
    (failed.after ?? []).map(async (operationId) => {
      const { intent } = await find(context, { tenant: ref.tenant, operationId });
      return (await ledger.read.byIntent(intent))?.id ?? operationId;
    }),
  );
  const fact: Claimed = { type: 'claimed', policy, needsApproval, after };
  const won = await ledger.database.transaction(async (tx) => {
    if (!(await holdIntact(tx, failed.id))) throw erased;
    return claim(ledger, tx, { ...failed, generation, fact });
  });
  if (!won) return outcomeOf(await find(context, { tenant: ref.tenant, operationId: successorId }), true);

  await startWorkflow(context, won.id, 0, failed.taskQueue);
  return outcomeOf(won);
}
