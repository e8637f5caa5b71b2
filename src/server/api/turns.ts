import { z } from 'zod';
import { savedSchema } from '../../agents/turns/saved-turn';
import type { Turn, TurnOptions } from '../../agents/turns/turn';
import { name } from '../../domain/fields';
import { STATUSES } from '../../domain/operation/outcome';
import { callerOf } from '../access';
import { Problem } from '../problem';
import * as answers from './answers';
import { actor, callFields, metadata, subjects } from './operations';
import { actionNamed, route, type Call, type Route } from './route';

const MAX_CALLS = 100;

const position = z.strictObject({ conversationId: name, requestId: name, actor });
/**
 * The client sends this back, and is trusted with it as it is with `history` and `results`. It only says what this
 * request's run was shown, and never holds the tenant or the actor.
 */
const saved = savedSchema.describe('What this run has been shown. Send the latest with its next request');
const resumed = position.extend({ saved: saved.optional() });
const nothing = z.object({});

/** The service keeps nothing between requests: each names its turn, and the ledger holds the rest. */
const turnOf = ({ client, token }: Call, options: Omit<TurnOptions, 'tenant'>): Turn =>
  client.turn({ ...options, ...callerOf(token, options.actor) });

const told = z.object({ operationId: z.string(), status: z.enum(STATUSES) });
/** A result as it was returned. A refusal reports the operation that it names. */
const returned = z.object({
  operationId: z.string().nullish(),
  status: answers.turnResult.shape.status,
  earlier: told.nullish(),
  alsoEarlier: z.array(told).nullish(),
});

const withdrawal = z.object({
  cancelled: z.boolean().describe('True only if the operation did not happen and never will'),
  operation: answers.turnResult.shape.earlier,
  message: answers.turnResult.shape.message,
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
    fields: resumed.extend({
      calls: z.array(z.strictObject(callFields)).max(MAX_CALLS),
      history: z.array(z.unknown()).optional().describe('The results that this run has had so far, for `perRequest`'),
      onExtra: z.enum(['refuse', 'ask']).optional(),
      metadata,
      subjects,
    }),
    answer: z.object({ results: z.array(answers.turnResult), saved }),
    async answerTo(call) {
      const { calls, history, ...options } = call.fields;
      // Every name is checked first, so that an error means that nothing ran.
      const known = calls.map((each) => ({ ...each, action: actionNamed(call, each.action) }));
      const turn = turnOf(call, options);
      turn.recall(history);
      const results = known.map(({ action, input, toolCallId }) =>
        turn.call(action, input, { toolCallId: toolCallId ?? undefined, wait: call.wait }),
      );
      return { results: await Promise.all(results), saved: turn.toJSON().saved };
    },
  }),
  route({
    name: 'readTurnStatus',
    method: 'post',
    path: '/v1/turns/status',
    summary: "Read one of the conversation's operations, or its most recent ones",
    fields: resumed.extend({ operationId: z.string().optional() }),
    answer: z.object({ results: z.array(answers.turnResult.extend({ action: z.string() })), saved }),
    async answerTo(call) {
      const { operationId, ...options } = call.fields;
      const turn = turnOf(call, options);
      return { results: await turn.status(operationId), saved: turn.toJSON().saved };
    },
  }),
  route({
    name: 'cancelInTurn',
    method: 'post',
    path: '/v1/turns/cancel',
    summary: "Withdraw one of the conversation's operations, so that this request may make another call in its place",
    fields: resumed.extend({ operationId: z.string() }),
    answer: z.object({ result: withdrawal, saved }),
    async answerTo(call) {
      const { operationId, ...options } = call.fields;
      const turn = turnOf(call, options);
      return { result: await turn.cancel(operationId), saved: turn.toJSON().saved };
    },
  }),
  route({
    name: 'finishTurn',
    method: 'post',
    path: '/v1/turns/finish',
    summary: 'Say that the reply has reached the user, with what it was based on',
    fields: resumed.extend({
      results: z
        .array(returned)
        .max(10 * MAX_CALLS)
        .optional(),
    }),
    answer: nothing,
    async answerTo(call) {
      const { results, ...options } = call.fields;
      if (!results && !options.saved) {
        throw new Problem(400, 'Send `saved` or `results`, to say what the reply was based on.');
      }
      const named = (results ?? []).flatMap((result) => [result, result.earlier, ...(result.alsoEarlier ?? [])]);
      const outcomes = named.flatMap((result) => told.safeParse(result).data ?? []);
      await turnOf(call, options).finish(outcomes);
      return {};
    },
  }),
];
