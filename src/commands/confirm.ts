import { z } from 'zod';
import type { Intervention } from '../engine/intervene';
import { deliver } from '../engine/late';
import { toReportedSuccess } from '../domain/action/receipt';
import { answered, NOTHING_RECORDED, type Answered, type Said } from './answer';
import { kept, knownAlready, lateAnswerSchema, subjectSchema } from './late-word';
import type { ByObject, ByOperation, Kept } from './late-word';
import { warnIfShared } from './shared-object';
import { defineCommand } from './command';

interface Confirmation {
  /** What callers get. It is checked against the action's `output`. */
  result?: unknown;
}

export interface ConfirmRequest extends ByOperation, Confirmation {}
export interface ConfirmObjectRequest extends ByObject, Confirmation {}

export const confirm = defineCommand({
  name: 'confirm',
  summary: "Record a provider's late word that it happened, such as a webhook",
  // A confirmation settles doubt and lets waiting operations run, so an agent must not be able to give one.
  role: 'operator',
  schema: subjectSchema.safeExtend({ result: z.unknown().optional().describe('The result to hand to callers') }),
  arguments: ['operationId'],
  usesTemporal: true,
  answer: lateAnswerSchema,
  async run(context, { result, source, by, basedOn, ...subject }): Promise<Answered | Kept> {
    const done = await deliver(context, subject, async (action) => {
      const success = await toReportedSuccess({ objectId: subject.objectId, result }, action);
      return { type: 'confirm', source, by, success, basedOn };
    });
    if (!done) return kept(subject);

    const { outcome } = done;
    const answer = answered(
      outcome,
      describeChange(done, source),
      outcome.status !== 'succeeded' || outcome.needsOperator,
    );
    return by === undefined ? answer : warnIfShared(context, subject.tenant, subject.objectId, answer);
  },
});

function describeChange(done: Intervention, source: string): Said {
  if (done.added.some(({ type }) => type === 'confirmed')) {
    return { change: 'recorded', message: 'The confirmation is recorded.' };
  }
  if (done.outcome.status === 'succeeded') return knownAlready(done, 'confirmed', source);
  return {
    change: 'none',
    message: `${NOTHING_RECORDED} That object has failed. If it did go through, report the object.`,
  };
}
