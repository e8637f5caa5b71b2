import { randomUUID } from 'node:crypto';
import { tool } from 'ai';
import pino from 'pino';
import { z } from 'zod';
import { protect } from 'onceward';
import { fakeAction, faults } from 'onceward/testing';
import { callTool, defineTool } from '../support/call-tool';
import { ref, request, tenant, useFixtures } from '../support/core';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);

async function setUp() {
  const logged: string[] = [];
  const logger = pino({ level: 'warn' }, { write: (line) => void logged.push(line) });
  const client = await start.client({ temporal: false, logger });
  return { client, logged, turn: client.turn({ tenant, conversationId: randomUUID(), requestId: randomUUID() }) };
}

test('a client with no Temporal sends an action itself, once', async () => {
  const [{ client }, provider] = await Promise.all([setUp(), start.provider()]);
  const [action, call] = [fakeAction({ url: provider.url, contract: 'none' }), request()];
  expect(await client.run(action, call)).toMatchObject({ status: 'succeeded', repeat: false });
  expect(await client.run(action, call)).toMatchObject({ status: 'succeeded', repeat: true });
  expect(provider.count()).toBe(1);
});

test("the main entry point's `protect` takes plain functions, and says where a framework's is", async () => {
  const { turn } = await setUp();
  const send = jest.fn(async (_input: { to: string }) => 'sent');
  const tools = protect(turn, { send });
  expect(await tools.send({ to: 'ada' })).toBe('sent');
  expect(await tools.send({ to: 'ada' })).toMatchObject({ status: 'succeeded', repeat: true });
  expect(send).toHaveBeenCalledTimes(1);

  const ofFramework = { send: tool({ inputSchema: z.object({ to: z.string() }), execute: send }) };
  expect(() => protect(turn, ofFramework as never)).toThrow(/send is not a function.*onceward\/ai/);
});

test('an error that nobody is asked to settle is not logged as one for a person', async () => {
  const { turn, logged } = await setUp();
  const run = () => Promise.reject(new Error('No such note'));
  const called = await callTool(turn, defineTool('edit_note', {}), { input: {}, run });
  expect(called).toMatchObject({ answer: { status: 'errored' } });
  expect(logged).toEqual([]);
});

test('an operator who abandons an operation is told once that it may have happened', async () => {
  const [{ client }, provider] = await Promise.all([setUp(), start.provider()]);
  provider.script(faults.dropReply());
  const outcome = await client.run(fakeAction({ url: provider.url, contract: 'none' }), request());
  const decision = { attempt: 1, decision: 'abandon', by: 'ada', reason: 'No records' } as const;
  const { status, message } = await client.reconcile({ ...ref(outcome), ...decision });
  expect(status).toBe('abandoned');
  expect(message.match(/happened/g)).toHaveLength(1);
});
