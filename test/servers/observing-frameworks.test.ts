// What each framework's `protect` adds for the guard stays out of the way under `observe`.
import { randomUUID } from 'node:crypto';
import { Readable } from 'node:stream';
import { Agent, run, tool as agentsTool } from '@openai/agents';
import { z } from 'zod';
import * as forAi from 'onceward/ai';
import * as forAgents from 'onceward/openai-agents';
import { shownByAgents } from '../support/agents/loops';
import { agentsModel } from '../support/agents/models';
import { call } from '../support/agents/office';
import { useFixtures } from '../support/core';
import { findings, observations } from '../support/observed';
import { useServers } from '../support/servers';

const start = useFixtures(useServers());
const parameters = z.object({ text: z.string() });

async function setUp() {
  const [client, tenant] = [await start.client({ temporal: false, observe: true }), randomUUID()];
  const turn = client.turn({ tenant, actor: 'ada', conversationId: 'chat', requestId: 'first', onExtra: 'ask' });
  return { turn, stored: () => observations(tenant, client) };
}

async function shownWith(tools: Agent['tools'], ...texts: string[]) {
  const model = agentsModel([...texts.map((text) => [call('send', { text })]), 'Sent.']);
  await run(new Agent({ name: 'clerk', model, tools }), 'Send it');
  return shownByAgents(model);
}

test('OpenAI Agents asks nothing in the chat', async () => {
  const { turn, stored } = await setUp();
  const send = agentsTool({ name: 'send', description: 'Sends', parameters, execute: () => 'sent' });
  const tools = forAgents.protect(turn, [send], { send: { target: () => 'ada' } }, { approval: 'chat' });
  expect(await shownWith(tools, 'a', 'b')).toEqual(['sent', 'sent']);
  expect(findings(await stored())).toEqual(['ran', 'approval 0']);
});

test("OpenAI Agents' own timeout reaches the model as it would have, and is doubt", async () => {
  const { turn, stored } = await setUp();
  const execute = () => new Promise(() => {});
  const send = agentsTool({ name: 'send', description: 'Sends', parameters, execute, timeoutMs: 100 });
  expect(await shownWith(forAgents.protect(turn, [send]), 'a')).toEqual(await shownWith([send], 'a'));
  expect(await stored()).toMatchObject([{ status: 'unknown', undelivered: true }]);
});

test('an AI SDK tool that returns a stream keeps every value, and is judged by the last', async () => {
  const { turn, stored } = await setUp();
  const values = [{ progress: 1 }, { error: 'No such order' }];
  const { send } = forAi.protect(turn, { send: { execute: (_: object) => Readable.from(values) } });
  const read: unknown[] = [];
  for await (const value of send.execute({})) read.push(value);
  expect([read, await stored()]).toMatchObject([values, [{ status: 'errored' }]]);
});
