import { z } from 'zod';
import type { Turn, TurnOptions } from '../../agents/turn';
import { name } from '../../domain/fields';
import { STATUSES } from '../../domain/operation/outcome';
import { actorOf, tenantOf } from '../access';
import * as answers from './answers';
import { actor, callFields, metadata, subjects } from './operations';
import { actionNamed, route, type Call, type Route } from './route';

const MAX_CALLS = 100;

const position = z.strictObject({ conversationId: name, requestId: name, actor });
const nothing = z.object({});

/** The service keeps nothing between requests: each names its turn, and the ledger holds the rest. */
const turnOf = ({ client, token }: Call, options: Omit<TurnOptions, 'tenant'>): Turn =>
  client.turn({ ...options, tenant: tenantOf(token), actor: actorOf(token, options.actor) });

const told = z.object({ operationId: z.string(), status: z.enum(STATUSES) });
/** A result as it was returned. A refusal reports the operation that it names. */
const returned = z.object({
  operationId: z.string().nullish(),
  status: answers.turnResult.shape.status,
  earlier: told.nullish(),
  alsoEarlier: z.array(told).nullish(),
});

export const turnRoutes: Route[] = [
  route({
    name: 'beginTurn',
    method: 'post',
    path: '/v1/turns',
    summary: "Note that a request has arrived, such as the user's message",
    fields: position,
    answer: nothing,
    async answerTo(call) {
      await turnOf(call, call.fields).seen();
      return {};
    },
  }),
  route({
    name: 'callInTurn',
    method: 'post',
    path: '/v1/turns/calls',
    summary: "Run a model's tool calls, one at a time and in order",
    waits: true,
    fields: position.extend({
      calls: z.array(z.strictObject(callFields)).max(MAX_CALLS),
      history: z.array(z.unknown()).optional().describe('The results that this run has had so far, for `perRequest`'),
      onExtra: z.enum(['refuse', 'ask']).optional(),
      metadata,
      subjects,
    }),
    answer: z.object({ results: z.array(answers.turnResult) }),
    async answerTo(call) {
      const { calls, history, ...options } = call.fields;
      // Every name is checked first, so that an error means that nothing ran.
      const known = calls.map((each) => ({ ...each, action: actionNamed(call, each.action) }));
      const turn = turnOf(call, options);
      turn.recall(history);
      const results = known.map(({ action, input, toolCallId }) =>
        turn.call(action, input, { toolCallId: toolCallId ?? undefined, wait: call.wait }),
      );
      return { results: await Promise.all(results) };
    },
  }),
  route({
    name: 'readTurnStatus',
    method: 'post',
    path: '/v1/turns/status',
    summary: "Read one of the conversation's operations, or its most recent ones",
    fields: position.extend({ operationId: z.string().optional() }),
    answer: z.object({ results: z.array(answers.turnResult.extend({ action: z.string() })) }),
    async answerTo(call) {
      const { operationId, ...options } = call.fields;
      return { results: await turnOf(call, options).status(operationId) };
    },
  }),
  route({
    name: 'finishTurn',
    method: 'post',
    path: '/v1/turns/finish',
    summary: 'Say that the reply has reached the user, with the results that it was based on',
    fields: position.extend({ results: z.array(returned).max(10 * MAX_CALLS) }),
    answer: nothing,
    async answerTo(call) {
      const { results, ...options } = call.fields;
      const named = results.flatMap((result) => [result.earlier ?? result, ...(result.alsoEarlier ?? [])]);
      const outcomes = named.flatMap((result) => told.safeParse(result).data ?? []);
      await turnOf(call, options).finish(outcomes);
      return {};
    },
  }),
];
