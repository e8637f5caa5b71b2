import { z } from 'zod';
import type { RemoteCall } from '../../agents/tools/remote-calls';
import { parse } from '../../domain/errors';
import { name } from '../../domain/fields';
import { callerOf, tenantOf } from '../access';
import { asChangedRequest, Problem } from '../problem';
import { readKey } from '../request';
import * as answers from './answers';
import { actor, callFields, metadata, subjects } from './operations';
import { findAction, route, type Call, type Route } from './route';

/** The ID is part of a path, so it may not hold what clients and proxies rewrite there, such as `/` and `..`. */
const attemptId = z
  .string()
  .regex(/^[\w-]{1,128}$/, 'expected 1 to 128 letters, digits, _ or -')
  .describe('Random, and new for each call. Only a copy of the same request may carry it again');

const duration = z.union([z.string(), z.number()]).describe('Such as `24h`, or milliseconds');
const contract = z
  .union([z.literal('none'), z.strictObject({ keyRetention: duration, settleTime: duration.optional() })])
  .describe('What the provider promises. The default is `none`');

const beginFields = z.strictObject({
  ...callFields,
  action: name,
  attemptId,
  target: z.string().min(1).optional().describe('What is affected. By default the IDs and addresses in `input` say'),
  contract: contract.optional(),
  timeout: duration.optional(),
  conversationId: name.optional(),
  requestId: name.optional(),
  history: z.array(z.unknown()).optional().describe('In a turn: the results that this run has had so far'),
  again: z
    .string()
    .max(200)
    .nullish()
    .describe('In a turn: the value from an offer, to run the refused call after all'),
  actor,
  metadata,
  subjects,
});

function keyOrTurn({ c, fields }: Call<z.output<typeof beginFields>>): Pick<RemoteCall, 'key' | 'turn'> {
  const { conversationId, requestId, history, again } = fields;
  if (conversationId === undefined && requestId === undefined) {
    return { key: parse(name, readKey(c), 'Idempotency-Key') };
  }
  if (conversationId === undefined || requestId === undefined || c.req.header('idempotency-key') !== undefined) {
    throw new Problem(400, 'Send either an Idempotency-Key header, or both conversationId and requestId.');
  }
  return { turn: { conversationId, requestId, history, again: again ?? undefined } };
}

const begin = route({
  name: 'beginAttempt',
  method: 'post',
  path: '/v1/attempts',
  summary: 'Ask whether your own code may send a request, once',
  keyed: true,
  fields: beginFields,
  answer: answers.permission,
  async answerTo(call) {
    const { client, token } = call;
    const { conversationId: _c, requestId: _r, history: _h, again: _a, actor: user, toolCallId, ...rest } = call.fields;
    // Sending a configured action from the caller's own code would bypass its `authorize` and its approvals.
    if (findAction(call, rest.action)) {
      throw new Problem(400, `The config defines ${rest.action}, so run it with /v1/operations or /v1/turns/calls.`);
    }
    const caller = { ...callerOf(token, user), toolCallId: toolCallId ?? undefined };
    return client.remoteCalls.begin({ ...rest, ...caller, ...keyOrTurn(call) }).catch(asChangedRequest);
  },
});

const identifier = z.union([z.string(), z.number()]).optional();

const report = route({
  name: 'reportAttempt',
  method: 'post',
  path: '/v1/attempts/:attemptId/report',
  summary: 'Say how an attempt ended, however late',
  fields: z.strictObject({
    answer: z
      .enum(['returned', 'threw', 'succeeded', 'no_effect', 'uncertain'])
      .describe('With `returned` the result is judged, and with `threw` the message. The others say what you know'),
    objectId: identifier,
    result: z.unknown().optional(),
    requestId: identifier.describe("The provider's ID for the request"),
    message: z.string().optional().describe('What went wrong'),
    retryable: z.boolean().optional().describe('With `no_effect`: the same call may be made again'),
  }),
  answer: answers.turnResult,
  answerTo: ({ client, token, c, fields }) =>
    client.remoteCalls.report({ ...fields, tenant: tenantOf(token), attemptId: c.req.param('attemptId') ?? '' }),
});

export const attemptRoutes: Route[] = [begin, report];
