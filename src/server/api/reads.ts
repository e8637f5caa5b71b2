import { z } from 'zod';
import { InputSchema } from '../../agents/turns/schema';
import type { Action } from '../../domain/action/definition';
import type { OperationRef } from '../../engine/context';
import { inboxFields } from '../../queries/inbox';
import { listFields, type Page } from '../../queries/list';
import { observedFields } from '../../queries/observed/report';
import type { Token } from '../../ledger/tokens';
import { pauseSchema } from '../../commands/pause';
import { typedName } from '../../domain/fields';
import { scopeOf } from '../access';
import * as answers from './answers';
import { observed } from './observed';
import { route, type Call, type Route } from './route';

const refOf = ({ client, token, c }: Call): Promise<OperationRef> =>
  client.tokens.reach(token, c.req.param('id') ?? '');

/** A token's own tenant is no misspelling, even before its first operation. */
const asSeenBy = (token: Token, found: Pick<Page, 'noSuch'>): object =>
  token.tenant !== null && found.noSuch === 'tenant' ? { ...found, noSuch: undefined } : found;

function describeAction({ name, description, input, output }: Action): z.output<typeof answers.action> {
  const inputSchema = InputSchema.of(input).root;
  return { name, description, inputSchema, outputSchema: output && z.toJSONSchema(output, { unrepresentable: 'any' }) };
}

// A query holds only text.
const tenant = typedName.optional().describe('Only a token for all tenants may choose one');
const limit = z.coerce.number().optional();
const truth = z.stringbool().optional();

export const readRoutes: Route[] = [
  route({
    name: 'listOperations',
    method: 'get',
    path: '/v1/operations',
    summary: 'List or search operations: those that need a person oldest first, others newest first',
    fields: z.strictObject({ ...listFields, tenant, limit, needsOperator: truth, needsPerson: truth, flagged: truth }),
    answer: answers.page,
    answerTo: async ({ client, token, fields: { tenant, ...filter } }) =>
      asSeenBy(token, await client.list({ ...filter, ...scopeOf(token, tenant) })),
  }),
  route({
    name: 'getInbox',
    method: 'get',
    path: '/v1/inbox',
    summary: 'List what needs a person, most urgent first, with totals',
    fields: z.strictObject({ ...inboxFields, tenant, limit }),
    answer: answers.inbox,
    answerTo: async ({ client, token, fields: { tenant, ...filter } }) =>
      asSeenBy(token, await client.inbox({ ...filter, ...scopeOf(token, tenant) })),
  }),
  route({
    name: 'getOverview',
    method: 'get',
    path: '/v1/overview',
    summary: 'Count operations, duplicates stopped and doubts settled, over the last day and week',
    fields: z.strictObject({ tenant }),
    answer: answers.overview,
    answerTo: async ({ client, token, fields }) =>
      asSeenBy(token, await client.overview(scopeOf(token, fields.tenant))),
  }),
  route({
    name: 'getObserved',
    method: 'get',
    path: '/v1/observed',
    summary: 'Report what the guard would have done to the calls that were only observed',
    fields: z.strictObject({ ...observedFields, tenant, limit }),
    answer: observed,
    answerTo: ({ client, token, fields: { tenant, ...filter } }) =>
      client.observed({ ...filter, ...scopeOf(token, tenant) }),
  }),
  route({
    name: 'listPauses',
    method: 'get',
    path: '/v1/pauses',
    summary: "List the pauses that hold for the token's tenant",
    fields: z.strictObject({ tenant }),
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
  route({
    name: 'listRelated',
    method: 'get',
    path: '/v1/operations/:id/related',
    summary: 'List the other operations on its target and in its conversation',
    answer: answers.related,
    answerTo: async (call) => call.client.related(await refOf(call)),
  }),
  route({
    name: 'listActions',
    method: 'get',
    path: '/v1/actions',
    summary: 'List the actions with their JSON Schemas',
    answer: z.object({ actions: z.array(answers.action) }),
    answerTo: async ({ actions }) => ({ actions: [...actions.values()].map(describeAction) }),
  }),
];
