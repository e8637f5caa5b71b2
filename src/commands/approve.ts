import { intervene } from '../engine/intervene';
import { inWords } from '../domain/operation/in-words';
import { answeredSchema, whatChanged } from './answer';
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
    const { change, message } = whatChanged(done, { noun: 'approval', by, isRecordedBy: isApproval });

    const said = history.some(isApproval) ? message : `${message} It was not awaiting approval.`;
    // A newly approved operation is about to be sent, so "not sent yet" would be out of date before anyone read it.
    const isStarting = change === 'recorded' && outcome.status === 'pending' && !outcome.error && !outcome.noWorker;
    const attention = outcome.status === 'failed' || outcome.status === 'cancelled' || outcome.needsOperator;
    return { ...outcome, change, message: isStarting ? said : `${said} ${inWords(outcome)}`, attention };
  },
});
