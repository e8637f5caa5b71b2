import type { OperationRef } from '../engine/context';
import { refSchema } from '../queries/inspect';
import { actionOf, intervene } from '../engine/intervene';
import { duration, type Duration } from '../domain/duration';
import { decisionFields, toReconcile } from '../domain/fields';
import { NO_WORKER } from '../domain/operation/causes';
import type { Decision } from '../domain/operation/events';
import { inWords } from '../domain/operation/in-words';
import type { Outcome, Status } from '../domain/operation/outcome';
import { answered, answeredSchema, whatChanged } from './answer';
import { basedOn, type BasedOn } from './request';
import { warnIfShared } from './shared-object';
import { defineCommand } from './command';

export interface ReconcileRequest extends OperationRef, BasedOn {
  /** The latest attempt, as the operator saw it. The decision covers all earlier ones. */
  attempt: number;
  /** What the operator found at the provider, or chose to do. */
  decision: Decision;
  /** Who is doing this, for the timeline. */
  by: string;
  /** What was checked, for the timeline. */
  reason: string;
  /** The provider's ID of the object. It may be given only with `executed`. */
  objectId?: string;
  /** The result to hand to callers. It may be given only with `executed`. */
  result?: unknown;
  /** How long to wait for the last lookup or the resend that a decision leads to. The default is 10 seconds. */
  wait?: Duration;
}

/** Where each decision is meant to lead. The last lookup, or the resend, can lead elsewhere. */
const AIMS: Record<Decision, Status[]> = {
  executed: ['succeeded'],
  not_executed: ['failed'],
  resend: ['succeeded', 'processing'],
  abandon: ['abandoned'],
};

export const reconcile = defineCommand({
  name: 'reconcile',
  summary: 'Settle an operation that is in doubt',
  role: 'operator',
  schema: decisionFields.safeExtend({
    ...refSchema.shape,
    basedOn,
    wait: duration.prefault('10s').describe('For the last lookup or the resend (default: 10s)'),
  }),
  arguments: ['operationId'],
  usesTemporal: true,
  answer: answeredSchema,
  async run(context, { tenant, operationId, basedOn, wait, ...fields }) {
    const ref = { tenant, operationId };
    const command = await toReconcile(fields, await actionOf(context, ref));
    const done = await intervene(context, ref, { ...command, basedOn }, wait);
    const { outcome } = done;
    const said = whatChanged(done, 'decision', fields.by, ({ type }) => type === 'decision_recorded');
    const reached = AIMS[fields.decision].includes(outcome.status);
    const standing = reached ? inWords(outcome) : describeMiss(outcome);
    const attention = !reached || outcome.needsOperator;
    return warnIfShared(context, tenant, fields.objectId, answered(outcome, said, attention, standing));
  },
});

function describeMiss(outcome: Outcome): string {
  const isUnderWay = (outcome.status === 'pending' || outcome.status === 'unknown') && !outcome.needsOperator;
  if (outcome.error?.code === 'stalled' && outcome.noWorker)
    return `It stays in the inbox until a last lookup is made. ${NO_WORKER}`;
  if (isUnderWay) return outcome.noWorker ? inWords(outcome) : 'It is still being carried out.';
  return `It did not end as you decided. ${inWords(outcome)}`;
}
