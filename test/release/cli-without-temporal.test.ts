import { randomUUID } from 'node:crypto';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { Client as Host } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import type { Client } from 'onceward';
import { fakeAction } from 'onceward/testing';
import { freePort } from '../../src/local/ports';
import { answerIn } from '../support/agents/proxy';
import { ROOT, startCli } from '../support/command';
import { ref, tenant, until, useFixtures } from '../support/core';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);

const CONFIG = ['--config', join(ROOT, 'test/support/hooks.config.ts')];
const TSX = ['--import', join(ROOT, 'node_modules/tsx/dist/loader.mjs')];
const SHOP = ['--', process.execPath, ...TSX, join(ROOT, 'test/support/agents/shop.ts')];

const submission = () => ({ tenant, key: randomUUID(), input: { target: randomUUID() } });

/** An empty folder, a provider, and a task queue of its own. No Temporal is named. */
async function scene() {
  const cwd = await mkdtemp(join(tmpdir(), 'onceward-cli-'));
  start.defer(() => rm(cwd, { recursive: true, force: true }));
  const provider = await start.provider();
  const env = {
    DATABASE_URL: servers.env.DATABASE_URL,
    ONCEWARD_TASK_QUEUE: start.settings().taskQueue,
    PROVIDER_URL: provider.url,
    HOOK_CALLS: join(cwd, 'hooks'),
    OBJECTS: join(cwd, 'objects'),
  };
  const linesOf = async (file: string) => (await readFile(file, 'utf8').catch(() => '')).split('\n').filter(Boolean);
  const hookCalls = async () => (await linesOf(env.HOOK_CALLS)).map((line) => line.replace(/^\S+ /, ''));
  const action = fakeAction({ url: provider.url, contract: 'none', needsApproval: () => true });

  function cli(args: string[], more = {}) {
    const command = startCli(args, { cwd, env: { ...env, ...more } });
    start.defer(() => command.signal('SIGKILL'));
    return command;
  }

  async function host(args: string[], more = {}) {
    const transport = new StdioClientTransport({
      command: process.execPath,
      args: [...TSX, join(ROOT, 'src/cli/main.ts'), ...args],
      env: { ...env, ...more },
      cwd,
      stderr: 'ignore',
    });
    const connected = new Host({ name: 'test', version: '1' });
    const errors: Error[] = [];
    connected.onerror = (error) => errors.push(error);
    const closed = new Promise<void>((resolve) => (connected.onclose = resolve));
    await connected.connect(transport);
    start.defer(() => connected.close());
    const call = (name: string, input: Record<string, unknown>) => connected.callTool({ name, arguments: input });
    return { call, errors, closed, pid: transport.pid! };
  }

  /** Nobody waits for this operation, so only a worker can send it. */
  async function expectWorker(client: Client) {
    const asked = await client.submit(action, submission());
    await until(async () => (await hookCalls()).length === 1);
    expect(provider.count({})).toBe(0);
    await client.approve({ ...ref(asked), by: 'ada' });
    await until(async () => (await hookCalls()).length === 2);
    expect(await hookCalls()).toEqual(['onNeedsPerson awaiting_approval', 'onSettled succeeded']);
    expect(provider.count({})).toBe(1);
  }

  const client = await start.client({ temporal: false, inline: false });
  return {
    cwd,
    env,
    provider,
    action,
    client,
    cli,
    host,
    hookCalls,
    expectWorker,
    objects: () => linesOf(env.OBJECTS),
  };
}

test.each([
  ['worker', [], /Worker ready/],
  ['serve', ['--port', '0'], /Listening/],
])('%s --no-temporal sends what is approved and calls the hooks', async (name, options, ready) => {
  const { cli, client, expectWorker } = await scene();
  const command = cli([name, '--no-temporal', ...CONFIG, ...options]);
  await command.printed(ready);
  await expectWorker(client);
  expect(await command.signal('SIGTERM')).toMatchObject({ code: 0 });
});

test('so does dev', async () => {
  const { cli, cwd, expectWorker } = await scene();
  const dev = cli(['dev', '--no-temporal', ...CONFIG, '--port', '0']);
  start.defer(() => dev.signal('SIGINT'));
  await dev.printed(/Ready/);
  const { DATABASE_URL: databaseUrl } = parseEnv(await readFile(join(cwd, '.onceward/env'), 'utf8')) as Record<
    string,
    string
  >;
  const client = await start.client({ databaseUrl, temporal: false, inline: false });
  await expectWorker(client);
  await client.close();
  expect(await dev.signal('SIGINT')).toMatchObject({ code: 0 });
}, 120_000);

test('so does mcp', async () => {
  const { host, client, expectWorker } = await scene();
  const { errors } = await host(['mcp', '--no-temporal', ...CONFIG]);
  await expectWorker(client);
  expect(errors).toEqual([]);
});

test('worker --once does what is due and exits, and other commands take the same config', async () => {
  const { cli, client, action, provider, hookCalls } = await scene();
  const run = async (...args: string[]) => expect(await cli([...args, ...CONFIG]).done).toMatchObject({ code: 0 });
  await run('token', 'create', '--name=ada', '--role=operator', '--all-tenants', '--no-temporal');
  const { operationId } = await client.submit(action, submission());
  await run('worker', '--once');
  await run('approve', operationId, '--no-temporal');
  await run('mcp', '--no-temporal', '--no-worker');
  expect([provider.count({}), await hookCalls()]).toEqual([0, ['onNeedsPerson awaiting_approval']]);

  for (let round = 0; round < 2; round++) {
    await run('worker', '--once');
    expect([provider.count({}), (await hookCalls()).slice(1)]).toEqual([1, ['onSettled succeeded']]);
  }
}, 120_000);

test('worker --once does not go without a Temporal that is named, unless it is told to', async () => {
  const { cli } = await scene();
  const named = { TEMPORAL_ADDRESS: servers.env.TEMPORAL_ADDRESS };
  const refused = await cli(['worker', '--once'], named).done;
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/without Temporal.*--no-temporal/) });
  expect(await cli(['worker', '--once', '--no-temporal'], named).done).toMatchObject({ code: 0 });
});

test('worker --no-temporal needs no config', async () => {
  const { cli } = await scene();
  const worker = cli(['worker', '--no-temporal']);
  await worker.printed(/Worker ready/);
  expect(await worker.signal('SIGTERM')).toMatchObject({ code: 0, stderr: expect.stringContaining('no config file') });
});

describe('the proxy', () => {
  test("calls its config's hooks, and sends none of its actions", async () => {
    const { host, client, action, provider, hookCalls, objects } = await scene();
    const waiting = await client.submit(action, submission());
    await client.approve({ ...ref(waiting), by: 'ada' });
    const { call, errors } = await host(['proxy', ...CONFIG, '--tenant', 'hooks', ...SHOP]);
    await call('order', { item: 'tea' });
    await until(async () => (await hookCalls()).length > 0);

    expect(await hookCalls()).toEqual(['onSettled succeeded']);
    expect([(await objects()).length, provider.count({}), errors]).toEqual([1, 0, []]);
  });

  test('records a write in flight at a signal, and stops though a hook hangs', async () => {
    const { host, client, env, hookCalls, objects } = await scene();
    const { call, pid, closed } = await host(['proxy', ...CONFIG, '--tenant', 'stop', ...SHOP], { HOOKS_HANG: '1' });
    await call('order', { item: 'tea' });
    await until(async () => (await hookCalls()).length === 1);
    await writeFile(`${env.OBJECTS}.hold`, '');
    call('order', { item: 'jam' }).catch(() => {});
    await until(async () => (await objects()).length === 2);
    process.kill(pid, 'SIGTERM');
    await rm(`${env.OBJECTS}.hold`);
    await closed;

    const { operations } = await client.list({ tenant: 'stop' });
    expect(operations.map(({ status }) => status)).toEqual(['succeeded', 'succeeded']);
  });

  test('with hooks passes reads while the ledger is down, and sends no write', async () => {
    const { host, objects } = await scene();
    const DATABASE_URL = `postgres://127.0.0.1:${await freePort()}/ledger`;
    const { call } = await host(['proxy', ...CONFIG, ...SHOP], { DATABASE_URL });
    expect(await call('look', { item: 'tea' })).toMatchObject({ content: [{ text: 'Ordered tea' }] });
    expect(answerIn(await call('order', { item: 'jam' }))).toMatchObject({
      message: expect.stringContaining('was not run'),
    });
    expect(await objects()).toEqual([expect.stringMatching(/^tea/)]);
  });
});
