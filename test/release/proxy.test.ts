import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Client as Host, type CallToolResult, type Tool } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { z } from 'zod';
import { freePort } from '../../src/local/ports';
import { ROOT, runCommand, startCommand } from '../support/command';
import { sql, until, useFixtures } from '../support/core';
import { ledgerWithClock } from '../support/ledger';
import { INSTALL_TIMEOUT, lightInstall, projectIn } from '../support/package';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);
let install: string;
let cwd: string;
let onceward: string;

beforeAll(async () => {
  install = await lightInstall();
  onceward = join(install, 'node_modules/.bin/onceward');
}, INSTALL_TIMEOUT);
beforeEach(async () => void (cwd = await projectIn(install, 'module')));

const reference = (name: string) => ['node', join(ROOT, `node_modules/@modelcontextprotocol/${name}/dist/index.js`)];
const TSX = join(ROOT, 'node_modules/tsx/dist/loader.mjs');
const SHOP = ['node', '--import', TSX, join(ROOT, 'test/support/agents/shop.ts')];
const proxied = (server: string[], ...options: string[]) => [onceward, 'proxy', ...options, '--', ...server];
const textOf = ({ content }: CallToolResult) => content.map((block) => ('text' in block ? block.text : '')).join('\n');
const linesOf = (file: string) => (existsSync(file) ? readFileSync(file, 'utf8').trim().split('\n') : []);
const objects = () => linesOf(join(cwd, 'objects'));

/** The tools without the one argument that the proxy adds to each write. */
const withoutAgain = (tools: Tool[]) =>
  tools.map((tool) => {
    const { onceward_again: _, ...properties } = tool.inputSchema.properties ?? {};
    return { ...tool, inputSchema: { ...tool.inputSchema, properties } };
  });

/** A host that offers everything, with the command in its settings. */
async function launch([command, ...args]: string[], more: Record<string, string> = {}, asksUser = false) {
  const env = { DATABASE_URL: servers.env.DATABASE_URL, OBJECTS: join(cwd, 'objects'), ...more };
  const transport = new StdioClientTransport({ command: command!, args, env, cwd, stderr: 'pipe' });
  const heard = { log: '', errors: [] as Error[], notifications: [] as string[] };
  transport.stderr!.on('data', (text) => (heard.log += text));
  const capabilities = { sampling: {}, roots: {}, ...(asksUser && { elicitation: {} }) };
  const host = new Host({ name: 'test', version: '1' }, { capabilities });
  const sampled = { role: 'assistant', model: 'scripted', content: { type: 'text', text: 'A sample' } } as const;
  host.setRequestHandler('sampling/createMessage', () => sampled);
  host.setRequestHandler('roots/list', () => ({ roots: [{ uri: 'file:///project', name: 'project' }] }));
  if (asksUser) host.setRequestHandler('elicitation/create', () => ({ action: 'accept', content: { name: 'Ada' } }));
  host.fallbackNotificationHandler = async ({ method }) => void heard.notifications.push(method);
  host.onerror = (error) => heard.errors.push(error);
  const closed = new Promise<void>((resolve) => (host.onclose = resolve));
  await host.connect(transport);
  start.defer(() => host.close());
  const { tools } = await host.listTools();
  const call = (name: string, input: Record<string, unknown> = {}) => host.callTool({ name, arguments: input });
  return { host, tools, call, heard, closed, pid: transport.pid! };
}

test('in an empty folder, an MCP server is protected by changing its command', async () => {
  const twice = async (command: string[]) => {
    await rm(join(cwd, 'objects'), { force: true });
    for (let run = 0; run < 2; run++) {
      const { host, call } = await launch(command);
      expect(textOf(await call('order', { item: 'tea' }))).toContain('Ordered tea');
      await host.close();
    }
    return objects().length;
  };
  expect(await twice(SHOP)).toBe(2);
  expect(await twice(['npx', 'onceward', 'proxy', '--', ...SHOP])).toBe(1);
  const env = { DATABASE_URL: servers.env.DATABASE_URL };
  expect(await runCommand([onceward, 'list'], { cwd, env })).toMatch(/shop-\w+\.order/);
});

test('server-everything behaves as without the proxy', async () => {
  async function tour(command: string[]) {
    const { host, tools, call, heard } = await launch(command, {}, true);
    const progress: unknown[] = [];
    const resources = await host.listResources();
    const { uri } = resources.resources[0]!;
    const long = { name: 'trigger-long-running-operation', arguments: { duration: 0.3, steps: 3 } };
    const prompt = { type: 'ref/prompt', name: 'completable-prompt' } as const;
    const seen = {
      server: [host.getServerVersion(), host.getServerCapabilities(), host.getInstructions()],
      tools: withoutAgain(tools),
      resources: [resources, await host.listResourceTemplates(), await host.readResource({ uri })],
      missing: await host.readResource({ uri: 'demo://nothing' }).catch(String),
      prompts: [await host.listPrompts(), await host.getPrompt({ name: 'args-prompt', arguments: { city: 'Oslo' } })],
      completion: await host.complete({ ref: prompt, argument: { name: 'department', value: 'E' } }),
      empty: [await host.ping(), await host.setLoggingLevel('debug'), await host.subscribeResource({ uri })],
      reads: [
        await call('echo', { message: 'Hello' }),
        await call('echo', { message: 'Hello' }),
        await call('get-sum', { a: 'one' }),
        await call('get-tiny-image'),
        await call('get-structured-content', { location: 'Chicago' }),
        await call('get-roots-list'),
        await host.callTool(long, { onprogress: (step) => progress.push(step) }),
      ],
      // The client drops a last step that arrives together with the result.
      progress: progress.slice(0, 2),
      writesThatAskTheHost: [
        await call('trigger-sampling-request', { prompt: 'Hello' }),
        await call('trigger-elicitation-request'),
      ],
      noSuchTool: await call('nothing'),
    };
    await call('toggle-subscriber-updates');
    await until(() => heard.notifications.includes('notifications/resources/updated'));
    expect(heard.notifications).toContain('notifications/message');
    return seen;
  }
  const direct = await tour(reference('server-everything'));
  expect(direct.progress).toHaveLength(2);
  expect(await tour(proxied(reference('server-everything')))).toEqual(direct);
});

test('a task is made once while it runs, and gets an offer when it has ended', async () => {
  const tenant = randomUUID();
  const { host, heard } = await launch(proxied(reference('server-everything'), '--tenant', tenant));
  const params = { name: 'simulate-research-query', arguments: { topic: 'tea' }, task: { ttl: 60_000 } };
  const made = z.object({ task: z.object({ taskId: z.string() }) });
  const research = () => host.request({ method: 'tools/call', params }, made);
  const { task } = await research();
  expect(await research()).toEqual({ task });

  await host.request({ method: 'tasks/result', params: task }, z.looseObject({ content: z.array(z.unknown()) }));
  expect((await (await start.client()).list({ tenant })).operations).toMatchObject([{ status: 'succeeded' }]);
  // The first call after its end may be the one that is told of it.
  await research().catch(() => {});
  await expect(research()).rejects.toThrow('onceward_again');
  const { tasks } = await host.request({ method: 'tasks/list' }, z.object({ tasks: z.array(made.shape.task) }));
  expect([tasks, heard.errors]).toEqual([[task], []]);
});

test('progress stops at the answer pending', async () => {
  const only = 'trigger-long-running-operation';
  const { host, heard } = await launch(proxied(reference('server-everything'), '--only', only, '--wait', '300ms'));
  const long = { name: only, arguments: { duration: 2, steps: 2 } };
  expect(textOf(await host.callTool(long, { onprogress: () => {} }))).toContain('"pending"');
  await until(async () => textOf(await host.callTool(long)).includes('completed'));
  expect(heard.errors).toEqual([]);
});

test('server-memory behaves as without the proxy, but for an offer when a write comes twice', async () => {
  const ada = { entities: [{ name: 'Ada', entityType: 'person', observations: [] }] };
  async function tour(command: string[]) {
    const { tools, call, heard } = await launch(command, { MEMORY_FILE_PATH: join(cwd, randomUUID()) });
    const seen = [
      withoutAgain(tools),
      await call('create_entities', ada),
      await call('create_entities', { entities: 'Ada' }),
      await call('add_observations', { observations: [{ entityName: 'Bob', contents: ['Is not there'] }] }),
      await call('add_observations', { observations: [{ entityName: 'Ada', contents: ['Likes tea'] }] }),
      await call('search_nodes', { query: 'tea' }),
      await call('delete_entities', { entityNames: ['Ada'] }),
      await call('delete_entities', { entityNames: ['Ada'] }),
    ];
    const entities = async () => ((await call('read_graph')).structuredContent as typeof ada).entities.length;
    return { seen, call, heard, entities, second: await call('create_entities', ada) };
  }
  const direct = await tour(reference('server-memory'));
  expect(await direct.entities()).toBe(1);

  const { seen, call, heard, entities, second } = await tour(proxied(reference('server-memory')));
  expect(seen).toEqual(direct.seen);
  expect([second.structuredContent, await entities()]).toEqual([undefined, 0]);
  const { again } = JSON.parse(textOf(second));
  expect(await call('create_entities', { ...ada, onceward_again: again })).toEqual(direct.second);
  expect(await entities()).toBe(1);
  expect(heard.errors).toEqual([]);
});

test("with Temporal set it starts a workflow, and the server gets its own variables but none of the ledger's", async () => {
  const tenant = randomUUID();
  const env = { ...servers.env, PGPASSWORD: 'ours', COPY: servers.env.DATABASE_URL, ITS_OWN: 'kept' };
  const { call } = await launch(proxied(reference('server-everything'), '--tenant', tenant), env);
  const names = Object.keys(JSON.parse(textOf(await call('get-env'))));
  expect(Object.keys(env).filter((name) => names.includes(name))).toEqual(['ITS_OWN']);

  await call('trigger-sampling-request', { prompt: 'Hello' });
  const [operation] = (await (await start.client()).list({ tenant })).operations;
  const workflow = servers.temporal.client.workflow.getHandle(operation!.operationId);
  expect(await until(() => workflow.describe().catch(() => undefined))).toMatchObject({
    workflowId: workflow.workflowId,
  });
});

test("it finds the servers of `dev` and the config's rules, and keeps the command's secrets", async () => {
  await mkdir(join(cwd, '.onceward'));
  await writeFile(join(cwd, '.onceward/env'), `DATABASE_URL=${servers.env.DATABASE_URL}\n`);
  await writeFile(join(cwd, 'onceward.config.ts'), `console.log('Hi'); export default { tools: { note: 'read' } };`);
  const { call, heard, host } = await launch(proxied([...SHOP, '--token=sk_live_1234'], '--tenant', randomUUID()), {
    DATABASE_URL: '',
  });
  for (const tool of ['note', 'note', 'order', 'order']) await call(tool, { item: 'tea' });
  expect(objects()).toHaveLength(3);
  expect(textOf(await call('order', { item: 'fail' }))).toContain('Bad login');
  await host.close();

  const [{ all }] = await sql(servers.env.DATABASE_URL, `select schema_to_xml('onceward', true, false, '') as all`);
  expect(all).toContain('Bad login: [redacted]');
  expect(all + heard.log).not.toContain('sk_live');
  expect(heard.errors).toEqual([]);
});

test.each([
  ['the proxy', 'order'],
  ['the server', 'order'],
  ['the server', 'note'],
])('killing %s in a call of %s leaves doubt, which an operator can settle without Temporal', async (victim, tool) => {
  const { settings, moveClock } = await ledgerWithClock(start);
  const env = { DATABASE_URL: settings.databaseUrl };
  const command = proxied(SHOP, '--wait', '2s');
  await writeFile(join(cwd, 'objects.hold'), '');
  const first = await launch(command, env);
  const cut = first.call(tool, { item: 'tea' }).then(textOf, String);
  const [, serverPid] = (await until(() => objects()[0])).split(' ');
  process.kill(victim === 'the proxy' ? first.pid : Number(serverPid), 'SIGKILL');
  expect(await cut).toMatch(victim === 'the proxy' ? /closed/ : /may have happened/);
  await first.closed;
  if (victim === 'the server') expect(first.heard.log).toContain('onceward: The MCP server node has stopped.\n');
  await rm(join(cwd, 'objects.hold'));

  const { call } = await launch(command, env);
  expect(textOf(await call(tool, { item: 'some tea' }))).toMatch(/"held".*may have happened/);
  await moveClock(7 * 60_000);
  const { status, operationId } = JSON.parse(textOf(await call(tool, { item: 'tea' })));
  expect({ status, made: objects().length }).toEqual({ status: 'unknown', made: 1 });

  await moveClock(2 * 60_000);
  const reconcile = [onceward, 'reconcile', operationId, '--decision=not_executed', '--attempt=1', '--reason=Looked'];
  const refused = await startCommand(reconcile, { cwd, env }).done;
  expect(refused.stderr).toMatch(/TEMPORAL_ADDRESS.*--no-temporal/);
  await runCommand([...reconcile, '--no-temporal'], { cwd, env });
  expect(textOf(await call(tool, { item: 'tea' }))).toBe('Ordered tea');
  expect(objects()).toHaveLength(2);
});

test('with no ledger, reads work and a write is not sent', async () => {
  const { call, heard } = await launch(proxied(SHOP), {
    DATABASE_URL: `postgres://a:hunter2@127.0.0.1:${await freePort()}/b`,
  });
  expect(textOf(await call('order', { item: 'tea' }))).toContain('This call was not run');
  expect(textOf(await call('look', { item: 'jam' }))).toBe('Ordered jam');
  expect(objects()).toEqual([expect.stringMatching(/^jam /)]);
  await until(() => heard.log.includes('The ledger cannot be reached'));
  expect(heard.log).not.toContain('hunter2');
});

test.each([
  ['no server', [], '', /Name one server/],
  [
    'a command that is not there',
    ['--', 'no-such-program', 'sk_live_1'],
    '',
    /Could not start no-such-program \(ENOENT\)/,
  ],
  ['a command that exits', ['--', 'false', 'sk_live_1'], '', /server false has stopped/],
  ['no URL', ['--url', 'sk_live_1'], '', /--url must be/],
  ['a wrong --only', ['--only', 'order, odrer', '--', ...SHOP], '', /--only names odrer/],
  ['a wrong wait', ['--wait', 'soon', '--', ...SHOP], '', /wait: expected a duration/],
  ['a rule for no tool', ['--', ...SHOP], `odrer: 'read'`, /rule for odrer, but no such tool/],
  ['a misspelt rule', ['--', ...SHOP], `order: { cooldwon: 0 }`, /rule for order.*cooldwon/],
])('%s gets one line that names it', async (_name, args, rules, line) => {
  await writeFile(join(cwd, 'onceward.config.mjs'), `export default { tools: { ${rules} } };`);
  const env = { DATABASE_URL: servers.env.DATABASE_URL };
  const { code, stdout, stderr } = await startCommand([onceward, 'proxy', ...args], { cwd, env }).done;
  expect({ code, stdout, stderr }).toEqual({ code: 1, stdout: '', stderr: expect.stringMatching(/^onceward: .*\n$/) });
  expect(stderr).toMatch(line);
  expect(stderr).not.toContain('sk_live');
});

test('a URL that does not answer gets one line that names only its origin', async () => {
  const origin = `http://127.0.0.1:${await freePort()}`;
  const env = { DATABASE_URL: servers.env.DATABASE_URL };
  const { stderr } = await startCommand([onceward, 'proxy', '--url', `${origin}/sk_live_1`], { cwd, env }).done;
  expect(stderr).toBe(
    `onceward: Could not reach the MCP server ${origin}. The connection to the server failed (ECONNREFUSED).\n`,
  );
});

test('with no input, the proxy says which tools it protects', async () => {
  const env = { DATABASE_URL: servers.env.DATABASE_URL };
  const { code, stdout, stderr } = await startCommand(proxied(reference('server-memory')), { cwd, env }).done;
  expect({ code, stdout }).toEqual({ code: 0, stdout: '' });
  expect(stderr).toContain('Protected: create_entities, create_relations, add_observations\n');
  expect(stderr).toMatch(/^Passed through: .*read_graph/m);
});

test('with `temporal: false`, mcp runs its actions inline and serve starts', async () => {
  const config = `
    import { appendFileSync } from 'node:fs';
    import { defineAction } from 'onceward';
    import { z } from 'zod';
    const execute = async ({ item }) => (appendFileSync('objects', item + '\\n'), { objectId: item });
    const input = z.object({ item: z.string() });
    const order = defineAction({ name: 'order', description: 'Orders', input, target: ({ item }) => item, contract: 'none', execute });
    export default { actions: [order], temporal: false };`;
  await writeFile(join(cwd, 'onceward.config.mjs'), config);
  const { call } = await launch([onceward, 'mcp']);
  expect((await call('order', { item: 'tea' })).structuredContent).toMatchObject({ status: 'succeeded' });
  expect(objects()).toEqual(['tea']);

  const serve = startCommand([onceward, 'serve', '--port', '0'], {
    cwd,
    env: { DATABASE_URL: servers.env.DATABASE_URL },
  });
  await serve.printed(/Listening on/);
  expect(await serve.signal('SIGTERM')).toMatchObject({ code: 0 });
});
