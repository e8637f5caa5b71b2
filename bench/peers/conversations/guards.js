// What stands between the model and the provider. A guard's `start` gives a function that makes one run's tools.
import { createHash, randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { tool } from 'ai';
import pino from 'pino';
import { finishTurn, protect } from '../../../dist/agents/ai.js';
import { createClient } from '../../../dist/index.js';
import { createDatabase } from '../../../dist/testing/index.js';
import { contenders } from '../../contenders/index.js';
import { TENANT } from '../../contenders/onceward.js';
import { defineActions, send } from '../../contenders/provider.js';

const emailTools = (actions, execute) => ({
  send_email: tool({ description: 'Send an email', inputSchema: defineActions(actions).send_email.input, execute }),
});

function bareTools(actions) {
  const action = defineActions(actions).send_email;
  return emailTools(actions, (input) => send(action, randomUUID(), input));
}

const unguarded = (_stack, actions) => () => ({ tools: bareTools(actions) });

const protectedBy = (rules) => async (stack, actions) => {
  const { url: databaseUrl } = await createDatabase(stack.postgres.url);
  // Each operation that needs a person is a warning, and here some are meant to.
  const logger = pino({ level: 'error' }, process.stderr);
  const client = await createClient({ databaseUrl, inline: true, temporal: false, logger });
  stack.keep({ stop: () => client.close() });
  return ({ conversationId, requestId }) => {
    const turn = client.turn({ tenant: TENANT, conversationId, requestId });
    return { tools: protect(turn, bareTools(actions), rules), onDelivered: (result) => finishTurn(turn, result) };
  };
};

/** Each call is a careful workflow, whose ID is the key. */
const keyedBy = (keyOf) => async (stack, actions) => {
  const { carefulDbos } = contenders;
  const engine = await stack.child(carefulDbos.module, await stack.settings(carefulDbos, actions));
  return ({ requestId }) => ({
    tools: emailTools(actions, async (input, { toolCallId }) => {
      const key = keyOf({ input, toolCallId, requestId });
      const effect = await engine.call('run', 'send_email', key, input);
      // The engine answers with the first call's result, which must not pass for that of another email.
      return { effect: isDeepStrictEqual(await engine.call('firstInput', key), input) ? effect : 'none' };
    }),
  });
};

const hash = ({ target, note }) =>
  createHash('sha256')
    .update(JSON.stringify([target, note]))
    .digest('hex');

export const guards = {
  target: {
    label: '`protect` with a `target`',
    start: protectedBy({ send_email: { target: ({ target }) => target } }),
  },
  noRules: { label: '`protect` with no rules', start: protectedBy() },
  callId: { label: 'Key: the tool-call ID', start: keyedBy(({ toolCallId }) => toolCallId) },
  hash: { label: 'Key: a hash of the arguments', start: keyedBy(({ input }) => hash(input)) },
  messageHash: {
    label: "Key: that hash and the message's ID",
    start: keyedBy(({ input, requestId }) => `${requestId}/${hash(input)}`),
  },
  messageRecipient: {
    label: "Key: the recipient and the message's ID",
    start: keyedBy(({ input, requestId }) => `${requestId}/${input.target}`),
  },
  none: { label: 'No protection', start: unguarded },
};
