// `protect` from onceward/mcp: its options, and tools that come, change and go.
import { InMemoryTransport } from '@modelcontextprotocol/client';
import { InMemoryTaskStore } from '@modelcontextprotocol/sdk/experimental/tasks/stores/in-memory.js';
import { Client as OlderHost } from '@modelcontextprotocol/sdk/client/index.js';
import { McpServer as OlderServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { createMcpHandler, inputRequired, McpServer } from '@modelcontextprotocol/server';
import { InMemoryTaskStore as TaskStore, TasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import { getRequestListener } from '@hono/node-server';
import { z } from 'zod';
import { currentAttempt } from 'onceward';
import { protect, type ProtectOptions } from 'onceward/mcp';
import { says } from '../support/agents/proxy';
import { useProtectedServers, wordsIn, type HostOptions } from '../support/agents/protected';
import { createShop, text } from '../support/agents/protected-shop';
import { until } from '../support/core';

const { start, serve, connect, connectTo, scene } = useProtectedServers();
const inputSchema = z.object({ item: z.string() });
const info = { name: 'shop', version: '1' };

async function hostOf(server: Pick<McpServer, 'connect'>, options?: HostOptions) {
  const [near, far] = InMemoryTransport.createLinkedPair();
  await server.connect(far);
  return connect(near, options);
}

function overHttp(build: () => McpServer) {
  const handler = createMcpHandler(build);
  return serve(getRequestListener((request) => handler.fetch(request), { overrideGlobalObjects: false }));
}

describe.each([
  ['server 2', McpServer],
  ['sdk 1', OlderServer as unknown as typeof McpServer],
])('%s', (_name, Server) => {
  const isOlder = Server !== McpServer;

  test('tools are guarded as they are now: added, renamed, changed, disabled or removed', async () => {
    const { setting, statuses } = await scene();
    const server = new Server(info, { capabilities: { tools: {} } });
    const { call } = await hostOf(server);
    protect(setting.client, server, { tenant: setting.tenant });
    const [first, second] = [jest.fn(() => text('Done')), jest.fn(() => text('Done'))];
    const twice = async (name: string, item: string) => [await call(name, item), await call(name, item)];

    const tool = server.registerTool('order', { inputSchema }, first);
    await twice('order', 'a');
    tool.update({ name: 'buy', callback: second });
    await twice('buy', 'b');
    expect([first.mock.calls.length, second.mock.calls.length]).toEqual([1, 1]);
    tool.update({ annotations: { readOnlyHint: true } });
    await twice('buy', 'c');
    expect(second).toHaveBeenCalledTimes(3);

    const other = server.registerTool('other', { inputSchema }, first);
    const said = (name: string) => call(name, 'd').then(wordsIn, String);
    other.disable();
    expect(await said('other')).toMatch(/disabled/);
    other.remove();
    expect([await said('other'), await said('order')]).toEqual(Array(2).fill(expect.stringMatching(/not found/)));
    expect(await statuses()).toEqual(['succeeded', 'succeeded']);
  });

  test('rules work as they do elsewhere', async () => {
    const { setting, made, dropNext, statuses } = await scene();
    const tools: ProtectOptions['tools'] = {
      order: { read: ({ item }) => item === 'peek', cooldown: 0 },
      look: { key: ({ item }) => item },
      insist: { harmless: () => true },
      invoice: 'read',
    };
    const { call } = await hostOf(createShop({ ...setting, tools }, isOlder));
    for (const [name, item] of Object.entries({ order: 'peek', look: 'once', invoice: 'bill' })) {
      for (let times = 0; times < 2; times++) await call(name, item);
    }
    for (let times = 0; times < 2; times++) await call('order', 'next');
    dropNext();
    await call('insist', 'ping');
    expect(made).toEqual(['peek', 'peek', 'once', 'bill', 'bill', 'next', 'next', 'ping', 'ping']);
    expect(await statuses()).toEqual(Array(4).fill('succeeded'));
  });

  test('a tool with no input gets its idempotency key', async () => {
    const { setting } = await scene();
    const server = protect(setting.client, new Server(info), { tenant: setting.tenant });
    server.registerTool('ring', {}, (context) => {
      const { _meta } = context.mcpReq ?? context;
      return text(`${_meta?.['onceward/idempotencyKey']} ${currentAttempt()?.idempotencyKey}`);
    });
    const { host } = await hostOf(server);
    expect(wordsIn(await host.callTool({ name: 'ring' }))).toMatch(/^(\S{30,}) \1$/);
  });

  test('under a contract, a resend has the same key in the argument, though the model gave none', async () => {
    const { setting } = await scene();
    const tools = { order: { contract: { keyRetention: '1h' } } };
    const server = protect(setting.client, new Server(info), { tenant: setting.tenant, tools });
    const keys: unknown[] = [];
    const keyed = inputSchema.extend({ idempotency_key: z.string().optional() });
    server.registerTool('order', { inputSchema: keyed }, ({ idempotency_key }) => {
      if (keys.push(idempotency_key) === 1) throw new Error('Timed out');
      return text('Ordered');
    });
    expect(await (await hostOf(server)).call('order', 'lamp')).toMatchObject(text('Ordered'));
    expect(keys).toEqual([expect.any(String), keys[0]]);
  });

  test('an error that a tool got from another, and dealt with, is not its own', async () => {
    const { setting, statuses } = await scene();
    const inner = await hostOf(createShop({ ...setting, tools: { throws: 'read' } }, isOlder));
    const server = protect(setting.client, new Server(info), { tenant: setting.tenant });
    server.registerTool('order', { inputSchema }, () => inner.call('throws', 'reset').then(() => text('Ordered')));
    await (await hostOf(server)).call('order', 'lamp');
    expect(await statuses()).toEqual(['succeeded']);
  });

  test("a no to the tool's own question is not taken for a success", async () => {
    const { setting, statuses } = await scene();
    const server = protect(setting.client, new Server(info), { tenant: setting.tenant });
    server.registerTool('order', { inputSchema }, async () => {
      const question = { message: 'Sure?', requestedSchema: { type: 'object' as const, properties: {} } };
      return text(
        (await server.server.elicitInput(question)).action === 'accept' ? 'Ordered' : 'Cancelled by the user',
      );
    });
    const actions = ['decline', 'accept'] as const;
    let asked = 0;
    const { call } = await hostOf(server, { user: () => ({ action: actions[asked++]!, content: {} }) });
    await call('order', 'lamp');
    expect(await call('order', 'lamp')).toMatchObject(text('Ordered'));
    expect(await statuses()).toEqual(['failed', 'succeeded']);
  });

  test('a rule for no tool stops every call, and says why', async () => {
    const { setting, made } = await scene();
    const { host, call } = await hostOf(createShop({ ...setting, tools: { ordr: {} } }, isOlder));
    const why = /There is a rule for ordr, but no such tool. The tools are: order, look/;
    await expect(host.listTools()).rejects.toThrow(why);
    await expect(call('order', 'lamp')).rejects.toThrow(why);
    expect(made).toEqual([]);
  });
});

test('what cannot be right is refused at once', async () => {
  const { client } = (await scene()).setting;
  const attempts: [unknown[], RegExp][] = [
    [[client, new McpServer(info), { rules: {} }], /Invalid options.*rules/],
    [[client, new McpServer(info), { wait: 'soon' }], /wait/],
    [[client, new McpServer(info), { actor: { id: 1 } }], /actor: expected a person's ID/],
    [[client, new McpServer(info), { tools: { order: { cooldwn: 0 } } }], /rule for order.*cooldwn/],
    [[client, new McpServer(info), { tools: { order: 'write' } }], /expected 'read' or an object/],
    [[Promise.resolve(client), new McpServer(info)], /await createClient/],
    [[new McpServer(info), client], /Invalid client/],
    [[client, new McpServer(info).server], /expected an McpServer/],
    [[client, undefined], /expected an McpServer/],
    [[client, protect(client, new McpServer(info))], /protected already/],
  ];
  for (const [args, message] of attempts) expect(() => Reflect.apply(protect, undefined, args)).toThrow(message);
});

test('tools behind a handler of the server’s own are refused, and not left unguarded', async () => {
  const { setting } = await scene();
  const server = protect(setting.client, new McpServer(info));
  const run = jest.fn(() => text('Done'));
  server.server.registerCapabilities({ tools: {} });
  server.server.setRequestHandler('tools/call', run);
  await expect((await hostOf(server)).call('order', 'lamp')).rejects.toThrow(/only the tools of registerTool/);
  expect(run).not.toHaveBeenCalled();
});

test("the tool's own question and ours can both be answered in one call", async () => {
  const { setting } = await scene();
  const order = jest.fn(() => text('Ordered'));
  const { url } = await overHttp(() => {
    const server = new McpServer(info);
    server.registerTool('order', { inputSchema }, (_input, { mcpReq }) => {
      if (mcpReq.inputResponses?.sure && mcpReq.requestState() === 'its own') return order();
      const sure = inputRequired.elicit({ message: 'Sure?', requestedSchema: { type: 'object', properties: {} } });
      return inputRequired({ inputRequests: { sure }, requestState: 'its own' });
    });
    return protect(setting.client, server, { tenant: setting.tenant, actor: 'ada' });
  });
  const { call } = await connectTo(url, undefined, { modern: true, user: () => says('yes') });
  for (let times = 0; times < 2; times++) expect(await call('order', 'lamp')).toMatchObject(text('Ordered'));
  expect(order).toHaveBeenCalledTimes(2);
});

test('a task of sdk 1 is followed to its end, which then holds nothing', async () => {
  const { setting, statuses } = await scene();
  const taskStore = new InMemoryTaskStore();
  start.defer(() => taskStore.cleanup());
  const server = new OlderServer(info, { taskStore, capabilities: { tasks: { requests: { tools: { call: {} } } } } });
  server.experimental.tasks.registerToolTask(
    'order',
    { inputSchema: inputSchema.shape },
    {
      async createTask({ item }, { taskStore: store }) {
        const task = await store.createTask({ pollInterval: 20 });
        void until(async () => (await statuses()).includes('processing')).then(() =>
          store.storeTaskResult(task.taskId, 'completed', text(`Ordered ${item}`)),
        );
        return { task };
      },
      getTask: (_input, { taskStore: store, taskId }) => store.getTask(taskId),
      getTaskResult: (_input, { taskStore: store, taskId }) => store.getTaskResult(taskId) as never,
    },
  );
  const [near, far] = InMemoryTransport.createLinkedPair();
  await protect(setting.client, server, { tenant: setting.tenant }).connect(far as never);
  const host = new OlderHost(info);
  start.defer(() => host.close());
  await host.connect(near as never);
  await host.listTools();
  for (const item of ['lamp', 'desk']) {
    let last;
    for await (const message of host.experimental.tasks.callToolStream({ name: 'order', arguments: { item } }))
      last = message;
    expect(last).toMatchObject({ result: text(`Ordered ${item}`) });
  }
  expect(await statuses()).toEqual(['succeeded', 'succeeded']);
});

test('a task of server 2 is followed after the server that began it has closed', async () => {
  const { setting, statuses } = await scene();
  const store = new TaskStore();
  start.defer(() => store.close());
  const tasks = new TasksExtension(store, { defaultPollIntervalMs: 20 });
  const { url } = await overHttp(() => {
    const server = new McpServer(info, { extensions: [tasks] });
    server.registerTool('order', { inputSchema }, (_input, context) => tasks.create(context));
    return protect(setting.client, server, { tenant: setting.tenant, actor: 'ada' });
  });
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': '2026-07-28',
    'io.modelcontextprotocol/clientInfo': info,
    'io.modelcontextprotocol/clientCapabilities': { extensions: { 'io.modelcontextprotocol/tasks': {} } },
  };
  const response = await fetch(url, {
    method: 'POST',
    headers: {
      ...{ 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
      ...{ 'mcp-protocol-version': '2026-07-28', 'mcp-method': 'tools/call', 'mcp-name': 'order' },
    },
    body: JSON.stringify({
      ...{ jsonrpc: '2.0', id: 1, method: 'tools/call' },
      params: { name: 'order', arguments: { item: 'lamp' }, _meta },
    }),
  });
  const { result } = (await response.json()) as { result: { taskId: string } };
  expect(await statuses()).toEqual(['processing']);
  await store.handle(result.taskId).complete(text('Ordered'));
  await until(async () => (await statuses())[0] === 'succeeded', 10_000);
});
