import { intervene } from '../engine/intervene';
import { inWords } from '../domain/operation/in-words';
import { answeredSchema, whatChanged } from './answer';
import { reviewSchema } from './request';
import { defineCommand } from './command';

export const deny = defineCommand({
  name: 'deny',
  summary: 'Close an operation that awaits approval, with nothing sent',
  role: 'operator',
  schema: reviewSchema,
  arguments: ['operationId'],
  usesTemporal: true,
  answer: answeredSchema,
  async run(context, { by, reason, basedOn, wait, ...ref }) {
    const done = await intervene(context, ref, { type: 'deny', by, reason, basedOn }, wait);
    const { outcome } = done;
    const { change, message } = whatChanged(done, {
      noun: 'denial',
      by,
      isRecordedBy: (event) => event.type === 'barred' && event.why === 'denied',
    });
    return { ...outcome, change, message: `${message} ${inWords(outcome)}`, attention: outcome.status !== 'cancelled' };
  },
});
