// The installed command, as a desktop host starts it: with no settings, a short PATH and no folder of its own.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { chmod, mkdir, mkdtemp, rm, utimes, writeFile } from 'node:fs/promises';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { serve } from '@hono/node-server';
import { Client as Host } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { isRoot } from '../../src/local/install';
import { postgresBin } from '../../src/local/programs';
import { createShop } from '../support/agents/shop';
import { NO_HOME, ROOT, startCommand } from '../support/command';
import { sql, until } from '../support/core';
import { INSTALL_TIMEOUT, lightInstall } from '../support/package';

const NODE = process.execPath;
const SHOP = [
  '--',
  NODE,
  '--import',
  join(ROOT, 'node_modules/tsx/dist/loader.mjs'),
  join(ROOT, 'test/support/agents/shop.ts'),
];

let main: string;
let home: string;
const stops: (() => unknown)[] = [];

const inLedger = (...path: string[]) => join(home, '.local/share/onceward', ...path);
const url = () => `postgres://onceward@localhost/postgres?host=${encodeURIComponent(inLedger('postgres'))}`;
const pidFile = () => inLedger('postgres/data/postmaster.pid');
const serverPid = () => parseInt(readFileSync(pidFile(), 'utf8'));
const orders = () => (existsSync(join(home, 'objects')) ? readFileSync(join(home, 'objects'), 'utf8') : '');
const objects = () => orders().match(/^\S+/gm) ?? [];
const settings = (more?: object) => ({ ...NO_HOME, HOME: home, OBJECTS: join(home, 'objects'), ...more });
const command = (args: string[], env?: object) => startCommand([NODE, main, ...args], { cwd: '/', env: settings(env) });

beforeAll(async () => {
  main = join(await lightInstall(), 'node_modules/onceward/dist/cli/main.js');
}, INSTALL_TIMEOUT);
// Not under macOS's own temporary folder, whose path leaves no room for a socket's.
beforeEach(async () => void (home = await mkdtemp(`/tmp/onceward "$é' `)));
afterEach(async () => {
  for (const stop of stops.splice(0).reverse()) await stop();
  await until(async () => (await command(['local', 'stop']).done).code === 0);
  await rm(home, { recursive: true });
});

async function launch(args = SHOP, more?: object) {
  const env = settings({ PATH: '/usr/bin:/bin', ...more });
  const transport = new StdioClientTransport({
    command: NODE,
    args: [main, 'proxy', ...args],
    env,
    cwd: '/',
    stderr: 'pipe',
  });
  const heard = { log: '' };
  transport.stderr!.on('data', (text) => (heard.log += text));
  const host = new Host({ name: 'test', version: '1' });
  stops.push(() => host.close());
  await host.connect(transport);
  const call = async (name: string, item: string) => JSON.stringify(await host.callTool({ name, arguments: { item } }));
  return { host, heard, call, order: (item: string) => call('order', item), pid: transport.pid! };
}

/** Makes the ledger, with one order in it, and stops its server. */
async function usedOnce() {
  const { order, host } = await launch();
  await order('tea');
  await host.close();
  const lock = readFileSync(pidFile(), 'utf8');
  await until(async () => (await command(['local', 'stop']).done).code === 0);
  expect(existsSync(pidFile())).toBe(false);
  return lock;
}

test('five proxies that start at once share one server, which survives any of them and a kill', async () => {
  const proxies = await Promise.all([1, 2, 3, 4, 5].map(() => launch()));
  await Promise.all(proxies.map(({ order }) => order('tea')));
  expect(objects()).toEqual(['tea']);
  expect(readdirSync(inLedger('postgres')).filter((name) => /^(data|draft)/.test(name))).toEqual(['data']);
  expect(await command(['local', 'stop']).done).toMatchObject({ code: 1, stderr: expect.stringContaining('in use') });

  const first = serverPid();
  for (const { pid } of proxies.splice(0, 2)) process.kill(pid, 'SIGKILL');
  const [ada, bob] = proxies;
  await ada!.order('tea');
  await writeFile(join(home, 'objects.hold'), '');
  const inFlight = ada!.call('note', 'jam');
  await until(() => objects().includes('jam'));
  expect(serverPid()).toBe(first);

  process.kill(first, 'SIGKILL');
  await rm(join(home, 'objects.hold'));
  expect(await inFlight).toContain('Ordered jam');
  expect(serverPid()).not.toBe(first);
  for (const { order, call } of proxies) await Promise.all([order('tea'), call('note', 'jam')]);
  expect(await bob!.call('invoice', 'oil')).toContain('Ordered oil');
  expect(objects()).toEqual(['tea', 'jam', 'oil']);
  const { operations } = JSON.parse((await command(['list', '--json']).done).stdout);
  expect(operations).toMatchObject(Array(3).fill({ status: 'succeeded' }));
});

test('a kill of the process group in the middle of initdb loses nothing, and a later one spares the server', async () => {
  async function killedWhen(condition: () => unknown) {
    const options = { env: settings(), detached: true };
    const proxy = spawn(NODE, [main, 'proxy', ...SHOP], options);
    await until(condition);
    process.kill(-proxy.pid!, 'SIGKILL');
    await once(proxy, 'exit');
  }
  const folders = () => (existsSync(inLedger('postgres')) ? readdirSync(inLedger('postgres')) : []);
  await killedWhen(() => folders().length > 0);
  expect(folders()).toEqual([expect.stringMatching(/^draft/)]);
  expect(await command(['inbox']).done).toMatchObject({ code: 1, stdout: '' });

  await killedWhen(() => sql(url(), 'select 1').catch(() => undefined));
  const server = serverPid();
  expect(await (await launch()).order('tea')).toContain('Ordered tea');
  expect([serverPid(), folders().join()]).toEqual([server, expect.not.stringContaining('draft')]);
});

test("after a reboot, files that name another program's process stop nothing, and it is left alone", async () => {
  const lock = await usedOnce();
  const bystander = spawn('sleep', ['600'], { uid: statSync(inLedger('postgres')).uid, cwd: '/' });
  stops.push(() => bystander.kill());
  for (const file of [pidFile(), inLedger('postgres/.s.PGSQL.5432.lock'), inLedger(`lock/${bystander.pid}-old`)]) {
    await writeFile(file, lock.replace(/^\d+/, String(bystander.pid)));
    await utimes(file, 1, 1);
  }
  expect((await command(['local', 'stop']).done).stdout).toContain('was not running');
  expect(await (await launch()).order('tea')).toContain('onceward_again');
  expect([objects(), bystander.signalCode]).toEqual([['tea'], null]);
});

test("a home whose path is too long for a socket's has a ledger on Linux, and elsewhere gets the reason", async () => {
  const env = { HOME: join(home, 'long'.repeat(30)) };
  await mkdir(env.HOME);
  if (process.platform !== 'linux') return expect(launch(SHOP, env)).rejects.toThrow('Set DATABASE_URL');
  stops.push(() => until(async () => (await command(['local', 'stop'], env).done).code === 0));
  expect(await (await launch(SHOP, env)).order('tea')).toContain('Ordered tea');
  expect(JSON.parse((await command(['list', '--json'], env).done).stdout).operations).toHaveLength(1);
});

test('it is durable, and closed to other users even if its folder was opened', async () => {
  await mkdir(inLedger(), { recursive: true });
  await chmod(home, 0o755);
  await chmod(inLedger(), 0o777);
  await (await launch()).order('tea');
  const names = ['fsync', 'full_page_writes', 'listen_addresses', 'synchronous_commit'];
  const rows = await sql(url(), 'select setting from pg_settings where name = any($1) order by name', [names]);
  expect(rows.map(({ setting }) => setting)).toEqual(['on', 'on', '', 'on']);
  const modes = ['', 'postgres', 'postgres/.s.PGSQL.5432'].map((path) => statSync(inLedger(path)).mode & 0o777);
  expect(modes).toEqual([0o700, 0o700, 0o700]);

  // Only root can be someone else.
  const strangers = isRoot ? [54321, statSync(inLedger('postgres')).uid] : [];
  for (const uid of strangers) {
    const tried = promisify(execFile)(join(await postgresBin(), 'pg_dump'), [url()], { uid, gid: uid, cwd: '/' });
    await expect(tried).rejects.toThrow('Permission denied');
  }
});

test("the operator's commands never make a ledger, and then find the proxy's and say so", async () => {
  const token = ['token', 'create', '--name=ada', '--role=operator', '--all-tenants'];
  for (const args of [['inbox'], ['serve', '--port=0'], ['migrate'], token]) {
    expect(await command(args).done).toEqual({ code: 1, stdout: '', stderr: expect.stringMatching(/no local ledger/) });
  }
  expect(readdirSync(home)).toEqual([]);

  await usedOnce();
  const named = { code: 0, stderr: expect.stringContaining(`Using the local ledger in ${inLedger()},`) };
  const listed = await command(['list', '--json'], { PGHOST: 'elsewhere', PGPORT: '1', XDG_DATA_HOME: '/x' }).done;
  const [{ operationId }] = JSON.parse(listed.stdout).operations;
  for (const args of [['inbox'], ['mark-reported', operationId], ['migrate'], token]) {
    expect(await command(args).done).toMatchObject(named);
  }
  expect((await command(['cancel', operationId]).done).stdout).toContain('too late');

  const service = command(['serve', '--port=0']);
  stops.push(() => service.signal('SIGTERM'));
  const [, link] = await service.printed(/Sign in to the local ledger: (\S+)/);
  const { origin, searchParams } = new URL(link!);
  const headers = { authorization: `Bearer ${searchParams.get('token')}` };
  expect(await (await fetch(`${origin}/v1/operations/${operationId}`, { headers })).json()).toMatchObject({
    operationId,
  });

  for (const [env, cause] of [
    [{ DATABASE_URL: '' }, /set, but empty/],
    [{ DATABSE_URL: 'postgres://db' }, /DATABSE_URL.*misspelling/],
    [{ DATABASE_URL: 'postgress://db' }, /not a PostgreSQL URL/],
    [{ TEMPORAL_ADDRESS: '127.0.0.1:1' }, /Temporal's address is set/],
  ] as const) {
    expect(await command(['inbox'], env).done).toMatchObject({ stdout: '', stderr: expect.stringMatching(cause) });
    await expect(launch(SHOP, env)).rejects.toThrow(cause);
  }
  await writeFile(join(home, 'actions.mjs'), `export default { actions: [{ name: 'refund' }] }`);
  const withActions = await command(['serve', '--no-temporal', '--config', join(home, 'actions.mjs')]).done;
  expect(withActions).toMatchObject({ code: 1, stderr: expect.stringMatching(/^onceward: Set DATABASE_URL/) });
});

test("with no PostgreSQL, reads work, a write's answer has the command to run, and running it is enough", async () => {
  const env = { HIDE_WHILE: join(home, 'hidden'), NODE_OPTIONS: `-r "${join(ROOT, 'test/support/hide-postgres.js')}"` };
  const advice = /PostgreSQL is missing and could not be installed. Run: (sudo|brew) .*install postgresql/;
  await writeFile(env.HIDE_WHILE, '');
  expect(await command(['proxy', ...SHOP], env).done).toMatchObject({ code: 1, stderr: expect.stringMatching(advice) });
  const { order, call } = await launch(SHOP, env);
  expect(await order('tea')).toMatch(advice);
  await call('look', 'jam');
  await rm(env.HIDE_WHILE);
  await order('tea');
  expect(objects()).toEqual(['jam', 'tea']);
});

test("data of another version is left as it is, and opens with that version's programs once they are there", async () => {
  await usedOnce();
  const file = inLedger('postgres/data/PG_VERSION');
  const version = readFileSync(file, 'utf8');
  await writeFile(file, '9.1\n');
  const advice = /from PostgreSQL 9.1, which is not installed. Nothing was changed. Run: .*9\.1/;
  expect((await command(['inbox']).done).stderr).toMatch(advice);

  // Another version comes first on the PATH.
  await writeFile(join(home, 'postgres'), '#!/bin/sh\necho "postgres (PostgreSQL) 99.1"', { mode: 0o755 });
  const { order } = await launch(SHOP, { PATH: `${home}:/usr/bin:/bin` });
  expect(await order('jam')).toMatch(advice);
  await writeFile(file, version);
  await order('jam');
  expect(objects()).toEqual(['tea', 'jam']);
  expect(JSON.parse((await command(['list', '--json']).done).stdout).operations).toHaveLength(2);
});

test('--header reaches a server that wants a token, which is then in no file and no log', async () => {
  const made: string[] = [];
  const shop = createMcpHandler(() => createShop({ make: (item) => made.push(item) }));
  const fetch = async (request: Request) =>
    request.headers.get('authorization') === 'Bearer sk_live_1234' && request.headers.get('x-team') === 'a'
      ? shop.fetch(request)
      : new Response(null, { status: 401 });
  const server = serve({ fetch, port: 0, hostname: '127.0.0.1', overrideGlobalObjects: false }) as Server;
  stops.push(() => server.close().closeAllConnections());
  await once(server, 'listening');
  const address = ['--url', `http://127.0.0.1:${(server.address() as AddressInfo).port}`];
  const args = [...address, '--header', '"Authorization:Bearer ${TOKEN}"', '--header', 'X-Team: a'];

  await expect(launch(args)).rejects.toThrow('names the variable TOKEN, which is not set');
  for (const mistake of ['--header Authorization: Bearer sk_live_1234', '-HA: sk_live_1234', '--header=sk_live_1234']) {
    const { code, stderr } = await command(['proxy', ...address, mistake]).done;
    expect([code, stderr]).toEqual([1, expect.stringMatching(/unknown option '(--header|-H)'|no colon/)]);
    expect(stderr).not.toContain('sk_live');
  }
  expect(readdirSync(home)).toEqual([]);

  for (const answer of [/Ordered tea/, /^(?!.*otherEnvironment).*onceward_again/]) {
    const { order, host, heard } = await launch(args, { TOKEN: 'sk_live_1234' });
    expect(await order('tea')).toMatch(answer);
    await host.close();
    expect(heard.log).not.toContain('sk_live');
  }
  expect(made).toEqual(['tea']);
  expect(await startCommand(['grep', '-rl', '-D', 'skip', 'sk_live', home]).done).toMatchObject({
    code: 1,
    stdout: '',
  });
});
