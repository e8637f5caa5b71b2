import { randomUUID } from 'node:crypto';
import { Client as Host, InMemoryTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import type { Action } from 'onceward';
import { fakeAction, faults } from 'onceward/testing';
import { createMcpServer } from '../../src/agents/mcp/server';
import { useStage } from '../support/agents/stage';
import { ROOT, startCli } from '../support/command';
import { ref, tenant, useFixtures } from '../support/core';
import { useServers } from '../support/servers';
import { startSmtp } from '../support/stand-ins/smtp';

const servers = useServers();
const start = useFixtures(servers);
const stage = useStage(servers, (url) => [
  fakeAction({ url, contract: 'none', name: 'keyed', key: ({ target }) => target }),
]);
const mcp = ['mcp', '--config', 'test/support/agents/mcp.config.ts'];

async function connect(transport: Parameters<Host['connect']>[0]) {
  const host = new Host({ name: 'test', version: '1' });
  const errors: Error[] = [];
  host.onerror = (error) => errors.push(error);
  await host.connect(transport);
  start.defer(() => host.close());
  // Having listed them, the client checks every answer against its tool's output schema.
  const { tools } = await host.listTools();
  async function call(name: string, input: Record<string, unknown>, _meta?: Record<string, unknown>) {
    const { structuredContent, content, isError } = await host.callTool({ name, arguments: input, _meta });
    expect(content).toEqual([{ type: 'text', text: expect.stringContaining('"message"') }]);
    return { ...(structuredContent as { operationId: string }), isError };
  }
  return { host, tools, call, errors };
}

async function inMemory(client = stage.client, actions: Action[] = Object.values(stage.named)) {
  const [near, far] = InMemoryTransport.createLinkedPair();
  await createMcpServer({ client, actions, tenant, credential: randomUUID() }).connect(far);
  return connect(near);
}

test('onceward mcp answers pending before the timeout, and keeps its conversation across a restart', async () => {
  const { target, made } = stage.chat();
  // A task queue that only the command's own worker serves.
  const env = { ...servers.env, ONCEWARD_TASK_QUEUE: randomUUID(), PROVIDER_URL: stage.provider.url };
  let log = '';
  const launch = (...more: string[]) => {
    const args = ['--import', 'tsx', 'src/cli/main.ts', ...mcp, '--tenant', tenant, '--wait', '200ms', ...more];
    const transport = new StdioClientTransport({ command: process.execPath, args, env, cwd: ROOT, stderr: 'pipe' });
    transport.stderr!.on('data', (text) => (log += text));
    return connect(transport);
  };
  const hold = faults.holdBeforeCommit();
  stage.provider.script(hold);

  const first = await launch();
  const pending = await first.call('create_object', { target });
  expect(pending).toMatchObject({ status: 'pending', effect: 'possible', isError: false });
  expect(pending).toMatchObject({ message: expect.stringContaining('Call action_status') });
  await hold.reached;
  expect(await first.call('create_object', { target })).toMatchObject({ reason: 'held', isError: false });
  hold.release();
  await stage.client.wait(ref(pending));
  await first.host.close();
  expect(first.errors).toEqual([]);
  expect(log).toMatch(/noise from the config[^]*noise from an action/);

  const second = await launch('--no-worker');
  const earlier = { operationId: pending.operationId, status: 'succeeded' };
  expect(await second.call('action_status', {})).toMatchObject({ operations: [earlier] });
  expect(await second.call('create_object', { target })).toMatchObject({ status: 'awaiting_approval', earlier });
  expect(made()).toBe(1);
});

test('onceward mcp ends with its input, having written nothing to standard output', async () => {
  const { code, stdout } = await startCli([...mcp, '--no-worker'], {
    env: { ...servers.env, PROVIDER_URL: stage.provider.url },
  }).done;
  expect({ code, stdout }).toEqual({ code: 0, stdout: '' });
});

test('only a keyed action is called idempotent, and only the status tool read-only', async () => {
  const { tools, call } = await inMemory();
  expect(tools).toMatchObject([
    {
      name: 'create_object',
      annotations: { readOnlyHint: false, idempotentHint: false },
      inputSchema: { required: ['target'] },
    },
    { name: 'keyed', annotations: { readOnlyHint: false, idempotentHint: true } },
    { name: 'cancel_action', annotations: { readOnlyHint: false } },
    { name: 'action_status', annotations: { readOnlyHint: true } },
  ]);
  const { target, made } = stage.chat();
  await call('keyed', { target });
  expect(await call('keyed', { note: null, target })).toMatchObject({ status: 'succeeded', repeat: true });
  expect(await call('keyed', { target: 5 })).toMatchObject({
    isError: true,
    message: expect.stringContaining('target'),
  });
  expect(made()).toBe(1);
});

test("a host's request ID is the identity, within its credential and conversation", async () => {
  const { target, made } = stage.chat();
  const [ours, theirs] = [await inMemory(), await inMemory()];
  const meta = { 'onceward/requestId': 1 };
  expect(await ours.call('create_object', { target }, meta)).toMatchObject({ status: 'succeeded', repeat: false });
  expect(await ours.call('create_object', { target }, meta)).toMatchObject({ status: 'succeeded', repeat: true });
  expect(await ours.call('create_object', { target }, { 'onceward/requestId': '' })).toMatchObject({
    reason: 'invalid_input',
    message: expect.stringContaining('onceward/requestId'),
  });
  expect(made()).toBe(1);

  expect(await theirs.call('action_status', {})).toMatchObject({ operations: [] });
  // Neither is a repeat. Nobody was told of the first, so each needs a person.
  const others = [
    () => theirs.call('create_object', { target }, meta),
    () => ours.call('create_object', { target }, { ...meta, 'onceward/conversationId': 'b' }),
  ];
  for (const other of others) {
    const asked = await other();
    expect(asked).toMatchObject({ status: 'awaiting_approval', repeat: false });
    await stage.client.approve({ ...ref(asked), by: 'ada' });
    await stage.client.wait(ref(asked));
  }
  expect(made()).toBe(3);
});

test('a person who was emailed through MCP is erased by their address, however it is typed', async () => {
  const smtp = await startSmtp();
  start.defer(() => smtp.close());
  const email = smtp.action(smtp.url);
  const { client } = await start.worker([email]);
  const { call } = await inMemory(client, [email]);
  const words = { subject: 'Your order', text: 'It has shipped.' };
  const direct = await call(email.name, { ...words, to: 'Ada <Ada@Example.com>' });
  await call(email.name, { ...words, to: 'bob@example.com', bcc: 'ada@example.com' });
  const other = await call(email.name, { ...words, to: 'grace@example.com' });

  expect(await client.erase({ tenant, subject: ' ADA@example.COM\n' })).toMatchObject({ erased: 2, left: [] });
  expect(await client.get(ref(direct))).toMatchObject({ status: 'succeeded', erased: true });
  expect(await client.get(ref(other))).toMatchObject({ status: 'succeeded', erased: false });
});

test("an operation is known by the host's own conversation and request IDs", async () => {
  const { call } = await inMemory();
  const meta = { 'onceward/conversationId': 'chat-7', 'onceward/requestId': 'message-12' };
  const made = await call('create_object', { target: randomUUID() }, meta);
  expect(await stage.client.get(ref(made))).toMatchObject({ conversationId: 'chat-7' });
  expect(await stage.client.list({ search: 'message-12' })).toMatchObject({ operations: [ref(made)] });
});

test('a host names the subjects of a call in _meta', async () => {
  const { call } = await inMemory();
  const naming = (subjects: unknown) =>
    call('create_object', { target: randomUUID() }, { 'onceward/subjects': subjects });
  for (const subjects of [[17, ' Lin@Example.com '], 'Customer-A', null, []]) {
    expect(await naming(subjects)).toMatchObject({ status: 'succeeded' });
  }
  await naming(['17']);

  const erased = async (subject: string) => (await stage.client.erase({ tenant, subject })).erased;
  expect(await erased('Lin <lin@example.com>')).toBe(1);
  expect(await erased('17')).toBe(1);
  expect(await erased('customer-a')).toBe(0);
  expect(await erased('Customer-A')).toBe(1);
  expect(await naming([{ id: 17 }])).toMatchObject({
    reason: 'invalid_input',
    message: expect.stringContaining('onceward/subjects'),
  });
});
