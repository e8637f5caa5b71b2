import { mkdtemp, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseEnv } from 'node:util';
import { createClient } from 'onceward';
import { fakeAction, faults, startFakeProvider } from 'onceward/testing';
import { createDatabase } from '../../src/local/database';
import { startPostgres } from '../../src/local/postgres';
import { isFree } from '../../src/local/ports';
import { startCli, type RunningCommand } from '../support/command';
import { useServers } from '../support/servers';
import { caller } from '../support/service';

const servers = useServers();
const started: RunningCommand[] = [];
const newFolder = () => mkdtemp(join(process.env.ONCEWARD_TEST_SCRATCH!, 'project '));

function start(...args: Parameters<typeof startCli>) {
  const command = startCli(...args);
  started.push(command);
  return command;
}

afterEach(() => Promise.all(started.splice(0).map((command) => command.signal('SIGKILL'))));

test('dev comes back after kill -9, and on Ctrl-C records the request in flight before its servers stop', async () => {
  const provider = await startFakeProvider();
  const options = { url: provider.url, contract: 'none', timeout: '2m' } as const;
  const cwd = await newFolder();
  const config = `import { fakeAction } from 'onceward/testing';
    export default { actions: [fakeAction(${JSON.stringify(options)})] };`;
  await writeFile(join(cwd, 'onceward.config.ts'), config);

  const killed = start(['dev'], { cwd });
  await killed.printed(/Ready/);
  const [, token] = await killed.printed(/sign-in\?token=(\w+)/);
  const saved = await readFile(join(cwd, '.onceward/env'), 'utf8');
  const env = parseEnv(saved) as { DATABASE_URL: string; TEMPORAL_ADDRESS: string };
  const settings = { databaseUrl: env.DATABASE_URL, temporal: { address: env.TEMPORAL_ADDRESS } };
  const ports = [Number(new URL(env.DATABASE_URL).port), Number(env.TEMPORAL_ADDRESS.split(':')[1])];
  const free = () => Promise.all(ports.map(isFree));

  const second = await start(['dev'], { cwd }).done;
  expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining('already running') });
  expect(await free()).toEqual([false, false]);

  expect((await killed.signal('SIGKILL')).stdout).toContain(saved);
  while ((await free()).includes(false)) await sleep(50);

  // Settings meant for another Temporal must not reach the local one.
  const dev = start(['dev'], { cwd, env: { TEMPORAL_TLS: 'true' } });
  await dev.printed(/Ready/);
  expect(await readFile(join(cwd, '.onceward/env'), 'utf8')).toBe(saved);

  const [, url] = await dev.printed(new RegExp(`Console: (http://127.0.0.1:\\d+)/console/sign-in\\?token=${token}`));
  expect((await caller(url!).get('/v1/actions')).status).toBe(401);
  expect((await caller(url!, token).get('/v1/actions')).body.actions).toMatchObject([{ name: 'create_object' }]);

  const hold = faults.holdAfterCommit();
  provider.script(hold);
  const client = await createClient(settings);
  const { operationId } = await client.submit(fakeAction(options), { tenant: 't', key: 'k', input: { target: 'a' } });
  await hold.reached;
  await client.close();

  // Twice, as when npm passes on a Ctrl-C that the terminal has already delivered.
  void dev.signal('SIGINT');
  void dev.signal('SIGINT');
  await dev.printed(/Stopping/);
  expect(await free()).toEqual([false, false]);
  hold.release();
  expect(await dev.done).toMatchObject({ code: 0 });
  expect(await free()).toEqual([true, true]);

  const postgres = await startPostgres({ dir: join(cwd, '.onceward') });
  const reader = await createClient({ ...servers.settings, databaseUrl: postgres.url });
  const operation = await reader.get({ tenant: 't', operationId });
  await reader.close();
  await Promise.all([postgres.stop(), provider.stop()]);
  expect(operation).toMatchObject({ status: 'succeeded', attempts: 1, objectId: 'obj_1' });
  expect(provider.count()).toBe(1);
}, 240_000);

test('the tour counts two objects for each naive retry after a fault and one for Onceward, then leaves one to settle', async () => {
  const tour = start(['tour', '--port', '0'], { cwd: await newFolder() });
  const [, records, url, token, id] = await tour.printed(
    /records: (\S+)\n.* (http:[^ ]+)\/console\/sign-in\?token=(\w+)&next=\/console\/operations\/(\w+)\n/,
  );
  expect(await (await fetch(records!)).json()).toHaveLength(1);
  const decision = { attempt: 1, decision: 'executed', reason: 'It is in the records' };
  expect((await caller(url!, token).post(`/v1/operations/${id}/reconcile`, decision)).body.status).toBe('succeeded');

  const { code, stdout } = await tour.signal('SIGINT');
  const counts = (label: string) => [...stdout.matchAll(new RegExp(`${label} +(\\d+) object`, 'g'))].map(([, n]) => n);
  expect({ code, naive: counts('naive retry'), onceward: counts('Onceward') }).toEqual({
    code: 0,
    naive: ['1', '2', '2', '2', '2', '2'],
    onceward: ['1', '1', '1', '1', '1', '1'],
  });
  expect(stdout.match(/succeeded/g)).toHaveLength(4);
  expect(stdout).toContain('unknown, not resent');
  expect(stdout).toContain("the tool's own error, then sent; nobody is paged\n");
  expect(stdout).toContain('unknown, then refused; an operator decides "executed"\n');
}, 240_000);

test.each([[[]], [['--no-temporal']]])(
  'with no config, dev %j lets a doubt be found and settled',
  async (flags) => {
    const cwd = await newFolder();
    const dev = start(['dev', '--port', '0', ...flags], { cwd });
    await dev.printed(/Ready/);
    const [, url, token] = await dev.printed(/Console: (\S+)\/console\/sign-in\?token=(\w+)/);
    const env = parseEnv(await readFile(join(cwd, '.onceward/env'), 'utf8')) as Record<string, string>;
    expect('TEMPORAL_ADDRESS' in env).toBe(flags.length === 0);

    const client = await createClient({ databaseUrl: env.DATABASE_URL, inline: true, temporal: false });
    const call = { tenant: 't', key: 'k', action: 'send', attemptId: 'first', input: {}, actor: 'app' };
    const { operationId } = (await client.remoteCalls.begin(call)) as { operationId: string };
    await client.remoteCalls.report({ tenant: 't', attemptId: 'first', answer: 'uncertain' });
    await client.close();
    expect((await caller(url!, token).get('/v1/inbox')).body.operations).toMatchObject([{ operationId }]);

    const decision = ['reconcile', operationId, '--attempt=1', '--decision=executed', '--reason=Seen'];
    expect(await start(decision, { cwd }).done).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('It happened'),
    });
    expect(await dev.signal('SIGINT')).toMatchObject({ code: 0 });
  },
  120_000,
);

test('serve needs neither a config nor Temporal', async () => {
  const env = { DATABASE_URL: servers.env.DATABASE_URL };
  const serve = start(['serve', '--no-temporal', '--port', '0'], { cwd: await newFolder(), env });
  const [, url] = await serve.printed(/Listening on (\S+)\. /);
  expect((await caller(url!).get('/readyz')).status).toBe(200);
  expect(await serve.signal('SIGTERM')).toMatchObject({ code: 0, stderr: expect.stringContaining('no config file') });
});

test('migrate sets up the schema with nothing but DATABASE_URL', async () => {
  const { url: DATABASE_URL, drop } = await createDatabase(servers.settings.databaseUrl);
  const connect = () => createClient({ ...servers.settings, databaseUrl: DATABASE_URL, migrate: false });
  await expect(connect()).rejects.toThrow('onceward migrate');
  expect(await start(['migrate'], { env: { DATABASE_URL } }).done).toMatchObject({ code: 0, stderr: '' });
  await (await connect()).close();
  await drop();
});
