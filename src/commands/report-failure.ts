import type { Intervention } from '../engine/intervene';
import { deliver } from '../engine/late';
import { toIdentifier } from '../domain/action/receipt';
import { reason } from '../domain/fields';
import { fold } from '../domain/operation/evolve';
import { answered, type Answered, type Said } from './answer';
import { kept, knownAlready, lateAnswerSchema, subjectSchema } from './late-word';
import type { ByObject, ByOperation, Kept } from './late-word';
import { defineCommand } from './command';

interface Failure {
  /** Why it failed, in words that the user may be told. */
  reason: string;
}

export interface FailureRequest extends ByOperation, Failure {}
export interface FailObjectRequest extends ByObject, Failure {}

export const reportFailure = defineCommand({
  name: 'reportFailure',
  summary: "Record a provider's late word that it failed, even after a success",
  // A failure can be retried, so an agent that could report one could have anything done twice.
  role: 'operator',
  schema: subjectSchema.safeExtend({ reason: reason.describe('Why it failed, in words that the user may be told') }),
  arguments: ['operationId'],
  usesTemporal: true,
  answer: lateAnswerSchema,
  async run(context, { reason, source, by, basedOn, ...subject }): Promise<Answered | Kept> {
    const report = { source, by, objectId: toIdentifier(subject.objectId), reason, basedOn };
    const done = await deliver(context, subject, async () => ({ type: 'report_failure', ...report }));
    if (!done) return kept(subject);

    const { outcome } = done;
    return answered(outcome, describeChange(done, source), outcome.effect !== 'none' || outcome.needsOperator);
  },
});

function describeChange(done: Intervention, source: string): Said {
  const { outcome, added, history } = done;
  if (!added.some(({ type }) => type === 'failure_reported')) return knownAlready(done, 'failure_reported', source);
  const before = fold(outcome.operationId, history.slice(0, -added.length));
  const overturns = before.closed?.status === 'succeeded' && outcome.status === 'failed';
  return { change: 'recorded', message: `The failure is recorded${overturns ? ', and overturns the success' : ''}.` };
}
