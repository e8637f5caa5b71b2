import { z } from 'zod';
import type { Action } from '../domain/action/definition';
import { latestOf, speakerOf } from '../domain/admission/generations';
import type { Command } from '../domain/operation/commands';
import { duration, type Duration } from '../domain/duration';
import { OncewardError, parse } from '../domain/errors';
import type { Decision } from '../domain/operation/events';
import { decisionFields, reason, toReconcile, typedName } from '../domain/fields';
import { isClosed, type Outcome } from '../domain/operation/outcome';
import { outcomeOf, type OperationRow } from '../ledger/read';
import { write } from '../ledger/write';
import { find, type Context, type OperationRef } from './context';
import { refSchema } from './inspect';
import { settle } from './settle';
import { readWitness } from './witness';

export interface ReviewRequest extends OperationRef {
  by: string;
  reason?: string;
}

export interface CancelRequest extends OperationRef {
  by?: string;
  reason?: string;
}

export interface ReconcileRequest extends OperationRef {
  /** The latest attempt, as the operator saw it. The decision covers all earlier ones. */
  attempt: number;
  decision: Decision;
  by: string;
  reason: string;
  objectId?: string;
  result?: unknown;
  /** For the last lookup and the resend that a decision may lead to. The default is 10 seconds. */
  wait?: Duration;
}

const HISTORY_PATIENCE = 3000;

/** Records a command from outside the workflow, then wakes the workflow to read it. */
export async function intervene(context: Context, ref: OperationRef, command: Command, wait = 0): Promise<Outcome> {
  const { ledger, workflows } = context;
  const { id, summary } = await find(context, ref);
  // A ledger restored from a backup would answer "none" for what it has forgotten sending. The workflow remembers.
  const mayAnswerNone = !isClosed(summary) && command.type !== 'confirm';
  const witness = mayAnswerNone ? await readWitness(context, id, HISTORY_PATIENCE) : undefined;
  const written = await write(ledger, id, [command], witness?.exists ? witness.seen : undefined);
  if (written?.events.length) await workflows.bestEffort(workflows.signal(id));
  if (written?.refusal) throw new OncewardError('conflict', written.refusal, { operationId: id });
  return outcomeOf(await settle(context, await find(context, ref), { wait }));
}

const reviewSchema = refSchema.extend({ by: typedName, reason: reason.optional() });

export async function review(context: Context, type: 'approve' | 'deny', request: ReviewRequest): Promise<Outcome> {
  const { by, reason, ...ref } = parse(reviewSchema, request, 'request');
  return intervene(context, ref, { type, by, reason });
}

const cancelSchema = reviewSchema.partial({ by: true });

export async function cancel(context: Context, request: CancelRequest): Promise<Outcome> {
  const { by, reason, ...ref } = parse(cancelSchema, request, 'request');
  const { intent } = await find(context, ref);
  const generations = (): Promise<OperationRow[]> => context.ledger.read.byIntent(intent);

  const latest = latestOf(await generations(), intent) as OperationRow;
  const outcome = await intervene(context, { ...ref, operationId: latest.id }, { type: 'cancel', by, reason });
  if (latest.generation === 0) return outcome;
  const speaker = speakerOf(await generations(), intent) as OperationRow;
  return outcomeOf(await find(context, { ...ref, operationId: speaker.id }));
}

const waitingRefSchema = refSchema.extend({ wait: duration.prefault('10s') });

export async function reconcile(context: Context, request: ReconcileRequest): Promise<Outcome> {
  const { wait, ...ref } = parse(waitingRefSchema, request, 'decision');
  const fields = parse(decisionFields, request, 'decision');
  return intervene(context, ref, await toReconcile(fields, await actionOf(context, ref)), wait);
}

export async function actionOf(context: Context, ref: OperationRef): Promise<Action | undefined> {
  return context.actions.get((await find(context, ref)).action);
}
