import { z } from 'zod';
import type { Actor } from '../domain/action/definition';
import { speakerOf } from '../domain/admission/generations';
import { chooseQueue } from '../domain/admission/retry';
import { parse } from '../domain/errors';
import { typedName } from '../domain/fields';
import type { Claimed } from '../domain/operation/events';
import type { Outcome } from '../domain/operation/outcome';
import { admit, type Admitted, type Draft } from '../ledger/admit';
import { readHistory } from '../ledger/history';
import { outcomeOf } from '../ledger/read';
import { readFull, type Envelope, type FullRow, type IntactRow } from '../ledger/requests';
import { queuesServing } from '../ledger/workers';
import { find, owned, type Context, type OperationRef } from './context';
import { refSchema } from './inspect';
import { startWorkflow } from './settle';

export interface RetryRequest extends OperationRef {
  /** Who asks, for the successor's timeline. */
  by?: string;
  /** Pass it when an agent asks. An agent may retry only operations with this actor, and none that a person closed. */
  actor?: Actor;
}

const retrySchema = refSchema.extend({ by: typedName.optional(), actor: z.custom<Actor>().optional() });

const PATIENCE = 20_000;

/** Makes a failed operation's one successor: the same frozen request, with its own ID and provider key. */
export async function retry(context: Context, request: RetryRequest): Promise<Outcome> {
  const { ledger } = context;
  const { by, actor, ...ref } = parse(retrySchema, request, 'request');
  const failed = owned(await readFull(ledger.database, ref.operationId), ref);
  const draft = await successorOf(context, failed, by);

  const call = {
    retryOf: failed.id,
    agent: actor,
    owner: (JSON.parse(failed.envelope ?? '{}') as Envelope).actor,
    failed,
    tenant: failed.tenant,
    actions: [failed.action],
    argumentsHash: failed.argumentsHash,
    targets: [failed.targetHash],
  };
  // Only a call in a turn can be skipped.
  const admitted = await admit(ledger, { call, draft, patience: PATIENCE });
  const { kind, operation } = admitted as Extract<Admitted, { operation: unknown }>;
  if (kind === 'new') await startWorkflow(context, operation.id, 0, draft.taskQueue);
  return outcomeOf(
    kind === 'new' ? operation : await find(context, { ...ref, operationId: operation.id }),
    kind !== 'new',
  );
}

async function successorOf(context: Context, failed: FullRow, by?: string): Promise<Draft> {
  const { ledger, taskQueue } = context;
  const [first] = await readHistory(ledger.database, failed.id);
  const { policy, needsApproval, hasApprovalRule } = first as Claimed;
  // A prerequisite that failed may have been retried too.
  const after = await Promise.all(
    (failed.after ?? []).map(async (operationId) => {
      const { intent } = await find(context, { tenant: failed.tenant, operationId });
      return speakerOf(await ledger.read.byIntent(intent), intent)?.id ?? operationId;
    }),
  );
  const schema = failed.schemaHash ?? undefined;
  return {
    // Admission refuses an operation that is not intact, so such a draft is never stored.
    ...(failed as IntactRow),
    generation: failed.generation + 1,
    taskQueue: chooseQueue(taskQueue, failed.taskQueue, await queuesServing(ledger.database, failed.action)),
    fact: { type: 'claimed', policy, needsApproval, hasApprovalRule, after, schema, retryOf: failed.id, by },
  };
}
