import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { tool as langChainTool } from '@langchain/core/tools';
import { RunContext, tool as agentsTool } from '@openai/agents';
import * as ai from '../../../dist/agents/ai/index.js';
import * as langchain from '../../../dist/agents/langchain/index.js';
import * as agents from '../../../dist/agents/openai-agents/index.js';
import * as openai from '../../../dist/agents/openai/index.js';
import { createClient } from '../../../dist/index.js';
import { figure, median, say, table } from '../../support/report.js';
import { timed } from '../../support/timing.js';
import { payloads } from './actions.js';
import { startService } from './service.js';

const name = 'own';
const description = 'A tool that the agent already had';
const anything = { type: 'object', properties: {}, required: [], additionalProperties: true };

/** Each way runs `own` at most once for an `id`, as its framework would call it. No model is involved. */
function waysIn(client, { actions: [write], tenant, api }, own) {
  const turn = (id) => client.turn({ tenant, actor: `user-${id}`, conversationId: id, requestId: id });
  const inline = { ...write, execute: async () => void (await own()) };
  return {
    Inline: (key, input) => client.run(inline, { tenant, key, input }),
    '`protect`, AI SDK': (id, input) =>
      ai.protect(turn(id), { own: { execute: own } }).own.execute(input, { toolCallId: id, messages: [] }),
    '`protect`, OpenAI Agents'(id, input) {
      const tool = agentsTool({ name, description, parameters: anything, strict: false, execute: own });
      return agents.protect(turn(id), [tool])[0].invoke(new RunContext(), JSON.stringify(input));
    },
    '`protect`, LangChain': (id, input) =>
      langchain.protect(turn(id), [langChainTool(own, { name, description, schema: anything })])[0].invoke(input),
    '`protect`, a function': (id, input) => openai.protect(turn(id), { own }).own(input),
    async '`/v1/attempts`'(key, input) {
      const attemptId = randomUUID();
      const { send } = await api('attempts', { attemptId, action: name, input }, { 'idempotency-key': key });
      if (send) await api(`attempts/${attemptId}/report`, { answer: 'succeeded', result: await own() });
    },
  };
}

/** The ways in for code that runs where it is called. The tool itself does nothing, and only HTTP's service has Temporal. */
export async function tools(stack) {
  const service = await startService(stack);
  const client = await createClient({ databaseUrl: service.env.DATABASE_URL, inline: true, temporal: false });
  stack.keep({ stop: () => client.close() });
  let runs = 0;
  const own = async () => `run ${++runs}`;

  const rows = [];
  for (const [label, call] of Object.entries(waysIn(client, service, own))) {
    const cells = [];
    for (const [size, payload] of Object.entries(payloads)) {
      const [fresh, repeats] = [[], []];
      for (let round = 0; round < (size === '100 B' ? 41 : 3); round++) {
        const [id, before] = [randomUUID(), runs];
        for (const times of [fresh, repeats]) times.push(await timed(() => call(id, { target: id, ...payload })));
        assert.equal(runs, before + 1);
      }
      cells.push(`${figure(median(fresh))} / ${figure(median(repeats))}`);
    }
    rows.push([label, ...cells]);
  }
  say('Median milliseconds for a new operation / a repeat. Every payload but the first is 1 MiB.');
  table(['Way in', ...Object.keys(payloads)], rows);
  return [];
}
