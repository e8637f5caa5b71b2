import * as late from '../client/late';
import { inWords } from '../domain/operation/in-words';
import { NOTHING_RECORDED, type Answered } from './answer';
import { kept, knownAlready, lateAnswerSchema, type Kept } from './late-answer';
import { defineVerb } from './verb';

export const confirm = defineVerb({
  name: 'confirm',
  summary: "Record a provider's late word that it happened, such as a webhook",
  // It settles doubt and lets waiting operations run, so an agent must not be able to say it.
  role: 'operator',
  schema: late.confirmSchema,
  arguments: ['operationId'],
  usesTemporal: true,
  answer: lateAnswerSchema,
  async run(context, request): Promise<Answered | Kept> {
    const heard = await late.confirm(context, request as late.ConfirmObjectRequest);
    if (heard.change === 'kept') return kept(heard.objectId);

    const [standing, attention] = [inWords(heard), heard.status !== 'succeeded' || heard.needsOperator];
    if (heard.change !== 'nothing') {
      return { ...heard, change: 'recorded', message: `The confirmation is recorded. ${standing}`, attention };
    }
    if (heard.status === 'succeeded') {
      return { ...heard, ...(await knownAlready(context, heard, { type: 'confirmed', ...request })), attention };
    }
    return { ...heard, change: 'none', message: `${NOTHING_RECORDED} That object has failed. ${standing}`, attention };
  },
});
