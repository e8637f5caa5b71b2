import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { protect } from '../../dist/agents/ai/index.js';
import { createClient } from '../../dist/index.js';
import { createDatabase } from '../../dist/local/database.js';
import { toolInput } from '../support/load.js';
import { figure, median, table, target } from '../support/report.js';
import { takingTurns, timed } from '../support/timing.js';
import { callTool, connectHost } from './proxy.js';

const WRITES = 100;
const LONG_REQUESTS = 7;
const REQUESTS = 1000;

// A way in begins a conversation, which begins requests. Every write is of one tool, and about something new.

function wrapped(client, { keepsMessages }) {
  const own = { write: { execute: async ({ orderId }) => ({ id: orderId }) } };
  return (conversationId) => {
    const messages = [];
    const add = (role, part) => keepsMessages && messages.push({ role, content: [part] });
    return (requestId) => {
      const turn = client.turn({ tenant: 'acme', actor: `user-${conversationId}`, conversationId, requestId });
      const tools = protect(turn, own);
      add('user', { type: 'text', text: 'Please do the next one.' });
      return {
        async write(key) {
          const [input, toolCallId, toolName] = [toolInput(key), `call_${key}`, 'write'];
          const value = await tools.write.execute(input, { toolCallId, messages: [...messages] });
          assert.equal(value.id, key);
          add('assistant', { type: 'tool-call', toolCallId, toolName, input });
          add('tool', { type: 'tool-result', toolCallId, toolName, output: { type: 'json', value } });
        },
        finish: () => turn.finish(),
      };
    };
  };
}

function proxied(host) {
  return (conversationId) => (requestId) => {
    const _meta = { 'onceward/conversationId': conversationId, 'onceward/requestId': requestId };
    // The proxy finishes a request when the next one arrives.
    return { write: (key) => callTool(host, { name: 'write', arguments: toolInput(key), _meta }), finish() {} };
  };
}

async function oneRequest(conversation) {
  const request = conversation(randomUUID());
  await request.write(randomUUID());
  await request.finish();
}

async function inLongConversation(way) {
  const long = way(randomUUID());
  for (let made = 0; made < REQUESTS; made++) await oneRequest(long);
  return takingTurns([() => oneRequest(way(randomUUID())), () => oneRequest(long)], 50);
}

async function inLongRequest(way) {
  const [first, last] = [[], []];
  for (let round = 0; round < LONG_REQUESTS; round++) {
    const [long, fresh] = [way(randomUUID()), way(randomUUID())];
    const request = long(randomUUID());
    for (let made = 1; made < WRITES; made++) await request.write(randomUUID());
    last.push(await timed(() => request.write(randomUUID())));
    await request.finish();
    // This one pays for the proxy's finish of the long request.
    await oneRequest(way(randomUUID()));
    first.push(await timed(() => fresh(randomUUID()).write(randomUUID())));
  }
  return [median(first), median(last)];
}

/** Whether a write gets slower as its request or its conversation gets longer. The tool does nothing. */
export async function growth(stack) {
  const { url: databaseUrl } = await createDatabase(stack.postgres.url);
  const client = await createClient({ databaseUrl, inline: true, temporal: false });
  stack.keep({ stop: () => client.close() });
  const ways = {
    '`protect`': wrapped(client, { keepsMessages: false }),
    '`protect`, given all the messages': wrapped(client, { keepsMessages: true }),
    'the proxy': proxied(await connectHost(stack, { databaseUrl })),
  };

  const rows = [];
  for (const [label, way] of Object.entries(ways)) {
    rows.push([`A request of one write in a conversation of 1,000, through ${label}`, await inLongConversation(way)]);
    rows.push([`The 100th write of a request, through ${label}`, await inLongRequest(way)]);
  }
  table(
    ['Write', 'The first, median ms', 'This one'],
    rows.map(([measure, times]) => [measure, ...times.map(figure)]),
  );
  return rows.map(([measure, [first, later]]) =>
    target(`${measure}, against the first`, later / first, 'x', { atMost: 1.5 }),
  );
}
