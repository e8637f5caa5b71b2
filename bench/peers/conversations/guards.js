// What stands between the model and the provider. A guard's `start(stack, rules)` is given what a careful author knows
// of the tools, and gives `wrap(tools, request)` for each run, and `pages(tenant)`: how many operations need a person.
import { createHash } from 'node:crypto';
import pino from 'pino';
import { finishTurn, protect } from '../../../dist/agents/ai/index.js';
import { createClient } from '../../../dist/index.js';
import { createDatabase } from '../../../dist/local/database.js';
import { keyedBy } from './keys.js';

/** A careful author knows that one message may write a few times to a person, a ticket or a room. */
export const PER_REQUEST = 5;

async function startProtect(stack, rules) {
  const { url: databaseUrl } = await createDatabase(stack.postgres.url);
  // Each operation that needs a person is a warning, and here some are meant to.
  const logger = pino({ level: 'error' }, process.stderr);
  const client = await createClient({ databaseUrl, inline: true, temporal: false, logger });
  stack.keep({ stop: () => client.close() });
  return {
    wrap(tools, request) {
      const turn = client.turn(request);
      return { tools: protect(turn, tools, rules), onDelivered: (result) => finishTurn(turn, result) };
    },
    pages: async (tenant) => (await client.list({ tenant, needsPerson: true, limit: 1000 })).operations.length,
  };
}

const hash = (input) => createHash('sha256').update(JSON.stringify(input)).digest('hex');

const messageAndTarget = ({ input, requestId, target = hash }) => `${requestId}/${target(input)}`;

const onlyTargets = (rules) =>
  Object.fromEntries(
    Object.entries(rules).map(([name, rule]) => [name, rule === 'read' ? rule : { target: rule.target }]),
  );

export const guards = {
  noRules: { label: '`protect` with no rules', column: 'No rules', start: (stack) => startProtect(stack) },
  target: {
    label: '`protect` with a `target` alone',
    column: '`target`',
    start: (stack, rules) => startProtect(stack, onlyTargets(rules)),
  },
  rules: { label: '`protect` with full rules', column: 'Full rules', start: startProtect },
  callId: { label: 'Key: the tool-call ID', column: 'Call ID', start: keyedBy(({ toolCallId }) => toolCallId) },
  hash: { label: 'Key: a hash of the arguments', column: 'Hash', start: keyedBy(({ input }) => hash(input)) },
  messageHash: {
    label: "Key: that hash and the message's ID",
    column: 'Hash, message',
    start: keyedBy(({ input, requestId }) => `${requestId}/${hash(input)}`),
  },
  messageTarget: {
    label: "Key: the target and the message's ID",
    column: 'Target, message',
    start: keyedBy(messageAndTarget),
  },
  counted: {
    label: "Key: the target, the message's ID and a count",
    column: 'Target, message, count',
    start: keyedBy(messageAndTarget, { counted: true }),
  },
  none: { label: 'No protection', column: 'None', start: () => ({ wrap: (tools) => ({ tools }), pages: () => 0 }) },
};
