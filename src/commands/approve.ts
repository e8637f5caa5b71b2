import { intervene } from '../engine/intervene';
import { answered, answeredSchema, whatChanged } from './answer';
import { reviewSchema } from './request';
import { defineCommand } from './command';

export const approve = defineCommand({
  name: 'approve',
  summary: 'Let an operation that awaits approval run, with exactly its payload',
  role: 'operator',
  schema: reviewSchema,
  arguments: ['operationId'],
  usesTemporal: true,
  answer: answeredSchema,
  async run(context, { by, reason, basedOn, wait, ...ref }) {
    const done = await intervene(context, ref, { type: 'approve', by, reason, basedOn }, wait);
    const { outcome, history } = done;
    const isApproval = ({ type }: { type: string }): boolean => type === 'approved';
    const said = whatChanged(done, 'approval', by, isApproval);
    if (!history.some(isApproval)) said.message += ' It was not awaiting approval.';

    // A newly approved operation is about to be sent, so "not sent yet" would be out of date before anyone read it.
    const isStarting =
      said.change === 'recorded' && outcome.status === 'pending' && !outcome.error && !outcome.noWorker;
    const attention = outcome.status === 'failed' || outcome.status === 'cancelled' || outcome.needsOperator;
    return answered(outcome, said, attention, isStarting ? '' : undefined);
  },
});
