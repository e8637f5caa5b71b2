// Both versions of tasks, each on the official SDK's server for it.
import { InMemoryTransport, type CallToolResult, type Transport } from '@modelcontextprotocol/client';
import { InMemoryTaskStore as OldStore } from '@modelcontextprotocol/sdk/experimental/tasks/stores/in-memory.js';
import { Server as OldServer } from '@modelcontextprotocol/sdk/server/index.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { createMcpHandler, inputRequired, McpServer } from '@modelcontextprotocol/server';
import { InMemoryTaskStore, TasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import { z } from 'zod';
import { Peer } from '../../src/agents/mcp/proxy/peer';
import { McpProxy } from '../../src/agents/mcp/proxy/proxy';
import { upstreamUrl, type Upstream } from '../../src/agents/mcp/proxy/upstream';
import { useProxies } from '../support/agents/proxy';
import { until } from '../support/core';

const { start, scene, listen } = useProxies();

const text = (words: string, isError?: true): CallToolResult => ({ content: [{ type: 'text', text: words }], isError });
const clientInfo = { name: 'test', version: '1' };
const envelope = (capabilities: object) => ({
  'io.modelcontextprotocol/protocolVersion': '2026-07-28',
  'io.modelcontextprotocol/clientInfo': clientInfo,
  'io.modelcontextprotocol/clientCapabilities': {
    ...capabilities,
    extensions: { 'io.modelcontextprotocol/tasks': {} },
  },
});

function serverOf2025(make: (item: string) => unknown, pollInterval: number) {
  const store = new OldStore();
  start.defer(() => store.cleanup());
  return {
    async upstream(): Promise<Upstream> {
      const capabilities = { tools: {}, tasks: { cancel: {}, requests: { tools: { call: {} } } } };
      const server = new OldServer({ name: 'shop', version: '1' }, { capabilities, taskStore: store });
      server.setRequestHandler(ListToolsRequestSchema, () => ({
        tools: [{ name: 'order', inputSchema: { type: 'object' } }],
      }));
      server.setRequestHandler(CallToolRequestSchema, async ({ params }, { taskStore }) => {
        make(params.arguments!.item as string);
        return { task: await taskStore!.createTask({ ttl: 60_000, pollInterval }) };
      });
      const [transport, far] = InMemoryTransport.createLinkedPair();
      await server.connect(far as never);
      return { transport, fingerprint: 'a', label: 'shop', redact: (words) => words };
    },
    end: (id: string, result: CallToolResult) =>
      store.storeTaskResult(id, result.isError ? 'failed' : 'completed', result),
    crash: (id: string) => store.updateTaskStatus(id, 'failed', 'The disk is full'),
    forget: () => store.cleanup(),
  };
}

function serverOf2026(make: (item: string) => unknown, pollIntervalMs: number) {
  const store = new InMemoryTaskStore();
  start.defer(() => store.close());
  function create() {
    const tasks = new TasksExtension(store, { defaultPollIntervalMs: pollIntervalMs });
    const server = new McpServer({ name: 'shop', version: '1' }, { extensions: [tasks] });
    server.registerTool('order', { inputSchema: z.object({ item: z.string() }) }, ({ item }, context) => {
      make(item);
      return tasks.create(context);
    });
    return server;
  }
  const listening = listen(createMcpHandler(create).fetch);
  return {
    store,
    upstream: async () => upstreamUrl(`http://${(await listening).address}`),
    end: (id: string, result: CallToolResult) => store.handle(id).complete(result),
    crash: (id: string) => store.handle(id).fail({ code: -32602, message: 'The disk is full' }),
    forget: () => store.close(),
  };
}

/** A host that says only what a test tells it to. With the usual interval, the proxy never asks first. */
function withTasks<Server extends { upstream(): Promise<Upstream> }>(
  serverOf: (make: (item: string) => unknown, pollInterval: number) => Server,
  pollInterval = 60_000,
) {
  const { ledger, tenant, make, made, statuses } = scene();
  const server = serverOf(make, pollInterval);
  const isModern = 'store' in server;

  async function launch(capabilities = {}) {
    const [near, far]: Transport[] = InMemoryTransport.createLinkedPair();
    const settings = {
      host: far!,
      upstream: await server.upstream(),
      connect: async () => ledger,
      tenant,
      credential: 'c',
    };
    const ended = new McpProxy(settings).run();
    const close = () => near!.close().then(() => ended);
    start.defer(close);
    const host = new Peer(near!);
    await near!.start();
    const ask = async (method: string, params: object) =>
      Object(await host.request(method, { ...params, ...(isModern && { _meta: envelope(capabilities) }) }));
    if (!isModern) await ask('initialize', { protocolVersion: '2025-11-25', capabilities: {}, clientInfo });

    const order = (item: string) =>
      ask('tools/call', { name: 'order', arguments: { item }, ...(!isModern && { task: {} }) });
    return {
      ask,
      close,
      async begin(item: string): Promise<string> {
        const { result } = await order(item);
        return (result.task ?? result).taskId;
      },
      /** Gives the proxy's answer. */
      async refused(item: string) {
        const { result, error } = await order(item);
        return JSON.parse(error?.message ?? result.content[0].text);
      },
    };
  }
  return { server, made, statuses, launch, operations: async () => (await ledger.list({ tenant })).operations, ledger };
}

describe.each([
  ['2025', serverOf2025],
  ['2026', serverOf2026 as unknown as typeof serverOf2025],
])('a write that runs as a task of %s', (year, serverOf) => {
  test('is processing until it has succeeded, and is begun once', async () => {
    const { server, made, statuses, launch } = withTasks(serverOf);
    const { begin, ask, refused } = await launch();
    const taskId = await begin('tea');
    expect(await statuses()).toEqual(['processing']);
    expect(await begin('tea')).toBe(taskId);

    await server.end(taskId, text('Ordered'));
    expect(await ask('tasks/get', { taskId })).toMatchObject({ result: { status: 'completed' } });
    expect(await statuses()).toEqual(['succeeded']);
    if (year === '2025') await ask('tasks/result', { taskId });
    await begin('jam');
    await begin('jam');
    expect(made).toEqual(['tea', 'jam']);
    expect(await refused('some jam')).toMatchObject({ reason: 'held', earlier: { status: 'processing' } });
  });

  test('that ends in a plain error has errored, and its correction runs', async () => {
    const { server, made, statuses, launch } = withTasks(serverOf);
    const { begin, ask } = await launch();
    const taskId = await begin('tae');
    await server.end(taskId, text('No such item', true));
    await ask('tasks/get', { taskId });
    await begin('tea');
    expect({ made, statuses: await statuses() }).toEqual({ made: ['tae', 'tea'], statuses: ['errored', 'processing'] });
  });

  // Each has made its object first. To call it failed would let the rewording make another.
  test.each(['times out', 'fails', 'is cancelled', 'is forgotten'])('that %s is in doubt', async (how) => {
    const { server, made, launch, operations, ledger } = withTasks(serverOf);
    const { begin, ask, refused } = await launch();
    const taskId = await begin('tea');
    if (how === 'times out') await server.end(taskId, text('Timed out', true));
    if (how === 'fails') await server.crash(taskId);
    if (how === 'is cancelled') await ask('tasks/cancel', { taskId });
    if (how === 'is forgotten') server.forget();
    await ask('tasks/get', { taskId });

    const [operation] = await operations();
    expect(operation).toMatchObject({ status: 'unknown', needsOperator: true });
    for (const item of ['some tea', 'some tea']) expect(await refused(item)).toMatchObject({ reason: 'held' });
    expect(made).toEqual(['tea']);
    const decision = { decision: 'executed', attempt: 1, by: 'ada', reason: 'It is there' } as const;
    await ledger.reconcile({ tenant: operation!.tenant, operationId: operation!.operationId, ...decision });
    expect(await operations()).toMatchObject([{ status: 'succeeded' }]);
  });

  test('is followed to its end though the host never asks, and holds a rewording until the host is told', async () => {
    const { server, made, statuses, launch } = withTasks(serverOf, 1);
    const { begin, refused } = await launch();
    await server.end(await begin('tea'), text('Ordered'));
    await until(async () => (await statuses())[0] === 'succeeded');
    expect(await refused('some tea')).toMatchObject({ earlier: { result: { content: [{ text: 'Ordered' }] } } });
    expect(made).toEqual(['tea']);
  });
});

test('a task of 2025 whose status the host has had, but not its result, holds a rewording', async () => {
  const { server, made, launch } = withTasks(serverOf2025);
  const { begin, ask, refused } = await launch();
  const taskId = await begin('tea');
  await server.end(taskId, text('Ordered'));
  await ask('tasks/get', { taskId });
  expect([await refused('some tea'), made]).toMatchObject([{ reason: 'held' }, ['tea']]);
});

test('a task whose server ends with the proxy is in doubt', async () => {
  const { statuses, launch } = withTasks(serverOf2025);
  const { begin, close } = await launch();
  await begin('tea');
  await close();
  expect(await statuses()).toEqual(['unknown']);
});

test('a task that outlives the proxy is ended by the next one', async () => {
  const { server, statuses, launch } = withTasks(serverOf2026);
  const first = await launch();
  const taskId = await first.begin('tea');
  await first.close();
  expect(await statuses()).toEqual(['processing']);
  await server.end(taskId, text('Ordered'));
  await (await launch()).ask('tasks/get', { taskId });
  expect(await until(async () => (await statuses()).find((status) => status !== 'processing'))).toBe('succeeded');
});

test('a task whose question the user declines has not succeeded', async () => {
  const { server, statuses, launch } = withTasks(serverOf2026);
  const { begin, ask } = await launch({ elicitation: {} });
  const taskId = await begin('tea');
  const sure = inputRequired.elicit({ message: 'Sure?', requestedSchema: { type: 'object', properties: {} } });
  const replied = server.store.handle(taskId).requireInput({ sure });
  await ask('tasks/update', { taskId, inputResponses: { sure: { action: 'decline' } } });
  await replied;
  await server.end(taskId, text('The user declined'));
  await ask('tasks/get', { taskId });
  expect(await statuses()).toEqual(['failed']);
});
