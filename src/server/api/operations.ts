import { z } from 'zod';
import { originFields } from '../../client/call';
import type { OperationRef } from '../../client/context';
import { filterFields } from '../../client/inspect';
import { pauseSchema } from '../../commands/pause';
import { name, typedName } from '../../domain/fields';
import { isClosed } from '../../domain/operation/outcome';
import { actorOf, scopeOf, tenantOf } from '../access';
import { asChangedRequest } from '../problem';
import { readKey } from '../request';
import * as answers from './answers';
import { actionNamed, route, type Call, type Route } from './route';

export const { metadata, subjects } = originFields;
export const actor = z
  .union([name, z.record(z.string(), z.unknown())])
  .optional()
  .describe(
    "The end user for whom the token acts. `authorize` then sees `{ token, user }` in place of the token's name",
  );
export const callFields = { action: z.string(), input: z.unknown().optional(), toolCallId: z.string().nullish() };

const refOf = ({ client, token, c }: Call): Promise<OperationRef> =>
  client.tokens.reach(token, c.req.param('id') ?? '');

const run = route({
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

const list = route({
  name: 'listOperations',
  method: 'get',
  path: '/v1/operations',
  summary: 'List operations: those that need a person oldest first, others newest first',
  fields: z.strictObject({
    ...filterFields,
    tenant: typedName.optional(),
    needsOperator: z.stringbool().optional(),
    needsPerson: z.stringbool().optional(),
    limit: z.coerce.number().optional(),
    cursor: z.string().optional(),
  }),
  answer: answers.page,
  answerTo: ({ client, token, fields: { tenant, ...filter } }) => client.list({ ...filter, ...scopeOf(token, tenant) }),
});

const reads = [
  route({
    name: 'listPauses',
    method: 'get',
    path: '/v1/pauses',
    summary: "List the pauses that hold for the token's tenant",
    fields: z.strictObject({ tenant: typedName.optional() }),
    answer: z.object({ pauses: z.array(pauseSchema) }),
    answerTo: async ({ client, token, fields }) => ({ pauses: await client.pauses(scopeOf(token, fields.tenant)) }),
  }),
  route({
    name: 'getOperation',
    method: 'get',
    path: '/v1/operations/:id',
    summary: 'Read an outcome with its frozen request',
    waits: true,
    answer: answers.operation,
    async answerTo(call) {
      const { client, wait } = call;
      const ref = await refOf(call);
      if (wait) await client.wait({ ...ref, wait });
      return client.get(ref);
    },
  }),
  route({
    name: 'listEvents',
    method: 'get',
    path: '/v1/operations/:id/events',
    summary: 'Read everything that happened to an operation, in order',
    answer: answers.events,
    answerTo: async (call) => ({ events: await call.client.events(await refOf(call)) }),
  }),
  route({
    name: 'explainOperation',
    method: 'get',
    path: '/v1/operations/:id/explain',
    summary: 'Find which layers tried to do it twice, and which commands it allows now',
    answer: answers.explanation,
    answerTo: async (call) => call.client.explain(await refOf(call)),
  }),
];

export const operationRoutes: Route[] = [run, list, ...reads];
