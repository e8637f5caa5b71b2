import { once } from 'node:events';
import { chmod, mkdtemp, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { spawn } from 'node:child_process';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startPostgres } from '../../src/local/postgres';
import { Client } from 'pg';
import { provide } from '../../src/local/install';
import { useServers } from '../support/servers';

const servers = useServers();

async function query(connectionString: string, sql: string) {
  const client = new Client({ connectionString });
  try {
    await client.connect();
    return (await client.query(sql)).rows;
  } finally {
    await client.end();
  }
}

test('PostgreSQL is durable, on loopback alone, and wants its password', async () => {
  const { databaseUrl } = servers.settings;
  const settings = `SELECT current_setting('fsync') AS fsync, current_setting('listen_addresses') AS tcp,
    current_setting('unix_socket_directories') AS sockets`;
  const postgres = await startPostgres();
  try {
    expect(await query(postgres.url, settings)).toEqual([{ fsync: 'on', tcp: '127.0.0.1', sockets: '' }]);
    const guess = Object.assign(new URL(postgres.url), { password: 'wrong' });
    await expect(query(guess.href, 'SELECT 1')).rejects.toThrow('password authentication failed');
    await expect(startPostgres({ port: postgres.port })).rejects.toThrow(`Port ${postgres.port} is in use`);
  } finally {
    await postgres.stop();
  }
  expect(await query(databaseUrl, 'SELECT current_database() AS name')).toEqual([
    { name: expect.stringMatching(/^onceward_/) },
  ]);
});

test('PostgreSQL restarts in a private folder, even when its old lock names an unrelated process', async () => {
  const parent = await mkdtemp(join(tmpdir(), 'onceward private '));
  await chmod(parent, 0o700);
  const dir = join(parent, 'data');
  const lock = join(dir, 'postgres', 'data', 'postmaster.pid');
  let postgres = await startPostgres({ dir });
  const bystander = spawn('sleep', ['600'], { uid: (await stat(lock)).uid, cwd: '/' });
  try {
    const { url, port } = postgres;
    await query(url, 'CREATE TABLE kept AS SELECT 7 AS n');
    await expect(startPostgres({ dir })).rejects.toThrow('already running');
    const stale = (await readFile(lock, 'utf8')).replace(/^\d+/, String(bystander.pid));
    await postgres.stop();
    await writeFile(lock, stale);

    postgres = await startPostgres({ dir, port });
    expect(await query(url, 'SELECT n FROM kept')).toEqual([{ n: 7 }]);
    bystander.kill('SIGHUP');
    expect(await once(bystander, 'exit')).toEqual([null, 'SIGHUP']);
  } finally {
    bystander.kill();
    await postgres.stop();
    await rm(parent, { recursive: true });
  }
});

test('Temporal hands the first task to a caller that asks for an eager start', async () => {
  const { taskQueue, temporal } = servers.settings;
  const started = await servers.temporal.connection.workflowService.startWorkflowExecution({
    namespace: temporal.namespace,
    workflowId: taskQueue,
    requestId: taskQueue,
    workflowType: { name: 'probe' },
    taskQueue: { name: taskQueue },
    requestEagerExecution: true,
  });
  await servers.temporal.client.workflow.getHandle(taskQueue).terminate();
  expect(started.eagerWorkflowTask?.workflowType?.name).toBe('probe');
});

test('a program that cannot be installed is one line with the command to run', async () => {
  const missing = { name: 'Widget', find: () => undefined, installers: () => [], command: 'brew install widget' };
  await expect(provide(missing)).rejects.toThrow(
    /^Widget is missing and could not be installed. Run: brew install widget$/,
  );
});
