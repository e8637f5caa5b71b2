import * as late from '../client/late';
import { inWords } from '../domain/operation/in-words';
import type { Answered } from './answer';
import { kept, knownAlready, lateAnswerSchema, type Kept } from './late-answer';
import { defineVerb } from './verb';

export const reportFailure = defineVerb({
  name: 'reportFailure',
  summary: "Record a provider's late word that it failed, even after a success",
  // A failure can be retried, so an agent that could say this could have anything done twice.
  role: 'operator',
  schema: late.failureSchema,
  arguments: ['operationId'],
  usesTemporal: true,
  answer: lateAnswerSchema,
  async run(context, request): Promise<Answered | Kept> {
    const heard = await late.reportFailure(context, request as late.FailObjectRequest);
    if (heard.change === 'kept') return kept(heard.objectId);

    const [standing, attention] = [inWords(heard), heard.status !== 'failed' || heard.needsOperator];
    if (heard.change === 'nothing') {
      return { ...heard, ...(await knownAlready(context, heard, { type: 'failure_reported', ...request })), attention };
    }
    const said = `The failure is recorded${heard.change === 'overturned' ? ', and overturns the success' : ''}.`;
    return { ...heard, change: 'recorded', message: `${said} ${standing}`, attention };
  },
});
