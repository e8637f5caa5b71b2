import { z } from 'zod';
import { find, owned, type Context, type OperationRef } from '../engine/context';
import { refSchema } from '../queries/inspect';
import { runUntilRest } from '../engine/run';
import type { Actor } from '../domain/action/definition';
import { ofSameWish, decidingGeneration } from '../domain/admission/generations';
import { chooseQueue } from '../domain/admission/retry';
import type { Duration } from '../domain/duration';
import { author } from '../domain/fields';
import type { Claimed } from '../domain/operation/events';
import { fold } from '../domain/operation/evolve';
import { inWords } from '../domain/operation/in-words';
import type { Outcome } from '../domain/operation/outcome';
import { admit } from '../ledger/admission/admit';
import type { Admitted, Draft } from '../ledger/admission/entry';
import { readHistory } from '../ledger/operations/history';
import { outcomeOf } from '../ledger/operations/read';
import { readFull, type Envelope, type FullRow, type IntactRow } from '../ledger/operations/requests';
import { queuesServing } from '../ledger/jobs/workers';
import { answered, answeredSchema, whatChanged, type Answered } from './answer';
import { basedOn, wait, type BasedOn } from './request';
import { defineCommand } from './command';

export interface RetryRequest extends OperationRef, BasedOn {
  /** Who asks, for the successor's timeline. */
  by?: string;
  /** Pass it when an agent asks. An agent may retry only operations with this actor, and none that a person closed. */
  actor?: Actor;
  /** How long to wait until the successor is closed or needs a person. The default is not to wait. */
  wait?: Duration;
}

const schema = refSchema.extend({
  by: author.optional(),
  actor: z
    .union([z.string(), z.record(z.string(), z.unknown())])
    .optional()
    .describe("The end user for whom an agent asks. Only that user's operations may then be retried"),
  basedOn,
  wait,
});

/** How long to wait for another caller's transaction that is making the same retry. */
const ADMISSION_TIMEOUT = 20_000;

/** The successor has the same frozen request, with its own ID and provider key. */
export const retry = defineCommand({
  name: 'retry',
  summary: 'Send a failed operation again, as its one successor',
  role: 'agent',
  schema,
  arguments: ['operationId'],
  usesTemporal: true,
  answer: answeredSchema,
  run,
});

async function run(
  context: Context,
  { by, actor, basedOn, wait = 0, ...ref }: z.output<typeof schema>,
): Promise<Answered> {
  const { ledger } = context;
  const failed = owned(await readFull(ledger.database, ref.operationId), ref);
  const events = await readHistory(ledger.database, failed.id);
  const draft = await successorOf(context, failed, events[0] as Claimed, by);

  const call = {
    retryOf: failed.id,
    agent: actor,
    owner: (JSON.parse(failed.envelope ?? '{}') as Envelope).actor,
    state: fold(failed.id, events),
    basedOn,
    failed,
    tenant: failed.tenant,
    actions: [failed.action],
    argumentsHash: failed.argumentsHash,
    targets: [failed.targetHash],
  };
  const admitted = await admit(ledger, { call, draft, patience: ADMISSION_TIMEOUT });
  // Admission returns no operation only for a skipped call of a turn, which a retry never is.
  const { kind, operation } = admitted as Extract<Admitted, { operation: unknown }>;
  const isNew = kind === 'new';
  if (isNew) await context.waker.start(operation.id, draft.taskQueue);

  const successor = await find(context, { ...ref, operationId: operation.id });
  const outcome = outcomeOf(wait > 0 ? await runUntilRest(context, successor, { wait }) : successor, !isNew);
  const history = await readHistory(ledger.database, successor.id);
  const done = { outcome, history, added: isNew ? history : [] };
  const said = whatChanged(done, 'retry', by, ({ type }) => type === 'claimed');
  return answered(outcome, said, false, describeSuccessor(outcome));
}

function describeSuccessor(outcome: Outcome): string {
  const named = `The new operation is ${outcome.operationId}.`;
  return outcome.status === 'pending' && !outcome.error && !outcome.noWorker ? named : `${named} ${inWords(outcome)}`;
}

async function successorOf(context: Context, failed: FullRow, claim: Claimed, by?: string): Promise<Draft> {
  const { ledger, taskQueue } = context;
  const { policy, needsApproval, hasApprovalRule } = claim;
  // A prerequisite that failed may have been retried too.
  const after = await Promise.all(
    (failed.after ?? []).map(async (operationId) => {
      const named = await find(context, { tenant: failed.tenant, operationId });
      const generations = ofSameWish(await ledger.read.byIntent(named.intent), named);
      return decidingGeneration(generations, named.intent)?.id ?? operationId;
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
