import { speakerOf } from '../domain/admission/generations';
import { parse } from '../domain/errors';
import type { Claimed } from '../domain/operation/events';
import type { Outcome } from '../domain/operation/outcome';
import { admit, type Admitted, type Draft } from '../ledger/admit';
import { readHistory } from '../ledger/history';
import { outcomeOf } from '../ledger/read';
import { readFull, type FullRow, type IntactRow } from '../ledger/requests';
import { find, owned, type Context, type OperationRef } from './context';
import { refSchema } from './inspect';
import { startWorkflow } from './submit';

/** Makes a failed operation's one successor: the same frozen request, with its own ID and provider key. */
export async function retry(context: Context, request: OperationRef): Promise<Outcome> {
  const { ledger } = context;
  const ref = parse(refSchema, request, 'request');
  const failed = owned(await readFull(ledger.database, ref.operationId), ref);
  const draft = await successorOf(context, failed);

  const admitted = await admit(ledger, { call: { retryOf: failed.id, failed }, draft });
  const { kind, operation } = admitted as Extract<Admitted, { operation: unknown }>;
  if (kind === 'new') await startWorkflow(context, operation.id, 0, draft.taskQueue);
  return outcomeOf(operation, kind === 'repeat');
}

async function successorOf(context: Context, failed: FullRow): Promise<Draft> {
  const { ledger } = context;
  const [first] = await readHistory(ledger.database, failed.id);
  const { policy, needsApproval } = first as Claimed;
  // A prerequisite that failed may have been retried too.
  const after = await Promise.all(
    (failed.after ?? []).map(async (operationId) => {
      const { intent } = await find(context, { tenant: failed.tenant, operationId });
      return speakerOf(await ledger.read.byIntent(intent), intent)?.id ?? operationId;
    }),
  );
  const fact: Claimed = { type: 'claimed', policy, needsApproval, after };
  // Admission refuses an operation that is not intact, so such a draft is never stored.
  return { ...(failed as IntactRow), generation: failed.generation + 1, fact };
}
