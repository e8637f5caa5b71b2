import { z } from 'zod';
import { originFields } from '../../engine/admission/call';
import { name } from '../../domain/fields';
import { isClosed } from '../../domain/operation/outcome';
import { actorOf, tenantOf } from '../access';
import { asChangedRequest } from '../problem';
import { readKey } from '../request';
import * as answers from './answers';
import { actionNamed, route } from './route';

export const { metadata, subjects } = originFields;
export const actor = z
  .union([name, z.record(z.string(), z.unknown())])
  .optional()
  .describe(
    "The end user for whom the token acts. `authorize` then sees `{ token, user }` in place of the token's name",
  );
export const callFields = { action: z.string(), input: z.unknown().optional(), toolCallId: z.string().nullish() };

export const runRoute = route({
  name: 'runAction',
  method: 'post',
  path: '/v1/operations',
  summary: 'Run an action at most once for this key',
  keyed: true,
  waits: true,
  fields: z.strictObject({ ...callFields, actor, metadata, subjects, after: z.array(z.string()).optional() }),
  answer: answers.outcome,
  async answerTo(call) {
    const { client, c, token, wait = 0 } = call;
    const { action: name, input, toolCallId, actor: user, ...rest } = call.fields;
    const action = actionNamed(call, name);
    const key = action.key && c.req.header('idempotency-key') === undefined ? undefined : readKey(c);
    const caller = { tenant: tenantOf(token), actor: actorOf(token, user), toolCallId: toolCallId ?? undefined };
    const outcome = await client.run(action, { ...rest, ...caller, key, input, wait }).catch(asChangedRequest);
    c.status(isClosed(outcome) ? 200 : 202);
    c.header('location', `/v1/operations/${outcome.operationId}`);
    return outcome;
  },
});
