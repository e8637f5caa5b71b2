import { intervene } from '../engine/intervene';
import { answered, answeredSchema, whatChanged } from './answer';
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
    const said = whatChanged(done, 'denial', by, (event) => event.type === 'barred' && event.why === 'denied');
    return answered(done.outcome, said, done.outcome.status !== 'cancelled');
  },
});
