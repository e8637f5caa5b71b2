import * as late from '../client/late';
import { inWords } from '../domain/operation/in-words';
import { answeredSchema, type Answered } from './answer';
import { defineVerb } from './verb';

export const confirm = defineVerb({
  name: 'confirm',
  summary: "Record a provider's late word that it happened, such as a webhook",
  // It settles doubt and lets waiting operations run, so an agent must not be able to say it.
  role: 'operator',
  schema: late.confirmSchema,
  arguments: ['operationId'],
  usesTemporal: true,
  answer: answeredSchema,
  async run(context, request): Promise<Answered> {
    const { change, ...outcome } = await late.confirm(context, request as late.ConfirmRequest);
    const isNews = change !== 'nothing';
    const message = `${isNews ? 'The confirmation is recorded.' : 'This was known already.'} ${inWords(outcome)}`;
    return { ...outcome, change: isNews ? 'recorded' : 'repeated', message, attention: outcome.needsOperator };
  },
});
