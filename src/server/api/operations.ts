import { z } from 'zod';
import { originFields } from '../../client/call';
import type { OperationRef } from '../../client/context';
import { filterFields } from '../../client/inspect';
import type { Actor } from '../../domain/action/definition';
import { decisionFields, name, objectId, reason, typedName } from '../../domain/fields';
import { isClosed, type Outcome } from '../../domain/operation/outcome';
import { actorOf, isActorOf, scopeOf, tenantOf } from '../access';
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

/** The command was accepted, so a wait that fails must not turn its answer into an error. */
async function afterWait({ client, wait }: Call, { tenant }: OperationRef, outcome: Outcome): Promise<Outcome> {
  if (!wait) return outcome;
  const later = await client.wait({ tenant, operationId: outcome.operationId, wait }).catch(() => outcome);
  return { ...later, repeat: outcome.repeat };
}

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
    summary: 'Find which layers tried to do it twice, and which decisions would be refused now',
    answer: answers.explanation,
    answerTo: async (call) => call.client.explain(await refOf(call)),
  }),
];

function command<Fields extends z.ZodObject>(
  verb: string,
  about: Pick<Route<Fields>, 'summary' | 'operatorOnly' | 'fields'>,
  give: (call: Call<z.output<Fields>>, request: OperationRef & { by: string }) => Promise<Outcome>,
): Route {
  return route<Fields>({
    ...about,
    name: `${verb}Operation`,
    method: 'post',
    path: `/v1/operations/:id/${verb}`,
    waits: true,
    answer: answers.outcome,
    async answerTo(call) {
      const ref = await refOf(call);
      return afterWait(call, ref, await give(call, { ...ref, by: call.token.name }));
    },
  });
}

/** As whom an agent asks for a retry. One that names no end user speaks for all that its token has made. */
async function agentOf(
  { client, token, fields }: Call<{ actor?: Actor }>,
  ref: OperationRef,
): Promise<Actor | undefined> {
  if (fields.actor !== undefined) return actorOf(token, fields.actor);
  if (token.role !== 'agent') return undefined;
  const { actor: owner } = await client.get(ref);
  return isActorOf(token, owner) ? owner : token.name;
}

const withReason = z.strictObject({ reason: reason.optional() });
const { by: _, ...decision } = decisionFields.shape;

const commands = [
  command(
    'reconcile',
    { summary: 'Settle an operation that is in doubt', operatorOnly: true, fields: z.strictObject(decision) },
    // Without a wait of the caller's, the client's own covers the last lookup.
    ({ client, fields, wait }, request) =>
      client.reconcile({ ...fields, ...request, wait: wait === undefined ? undefined : 0 }),
  ),
  command(
    'approve',
    { summary: 'Approve this exact payload', operatorOnly: true, fields: withReason },
    ({ client, fields }, request) => client.approve({ ...fields, ...request }),
  ),
  command(
    'deny',
    { summary: 'Deny an operation that awaits approval', operatorOnly: true, fields: withReason },
    ({ client, fields }, request) => client.deny({ ...fields, ...request }),
  ),
  command(
    'confirm',
    {
      summary: "Record a late answer, such as a provider's webhook",
      operatorOnly: true,
      fields: z.strictObject({ objectId, result: z.unknown().optional(), source: typedName.optional() }),
    },
    ({ client, fields: { source, ...receipt } }, { by, ...ref }) =>
      client.confirm({ ...receipt, ...ref, source: source ? `${by}: ${source}` : by }),
  ),
  command('cancel', { summary: 'Stop further attempts', fields: withReason }, ({ client, fields }, request) =>
    client.cancel({ ...fields, ...request }),
  ),
  command(
    'retry',
    { summary: "Make a failed operation's one successor", fields: z.object({ actor }) },
    async (call, request) => call.client.retry({ ...request, actor: await agentOf(call, request) }),
  ),
];

export const operationRoutes: Route[] = [run, list, ...reads, ...commands];
