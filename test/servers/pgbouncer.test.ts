import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client as PgClient } from 'pg';
import { fakeAction, faults } from 'onceward/testing';
import { isRoot } from '../../src/local/install';
import { freePort, LOOPBACK } from '../../src/local/ports';
import { launch } from '../../src/local/process';
import { quickRetry, ref, request, sql, tenant, useFixtures } from '../support/core';
import { pgbouncerPath } from '../support/programs';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);

/** Three server connections for everyone, taken in turn, so that nothing left in a session is found again. */
async function startPgBouncer() {
  const direct = new URL(servers.settings.databaseUrl);
  const { hostname, port: serverPort, pathname, username, password } = direct;
  const port = await freePort();
  const folder = await mkdtemp(join(tmpdir(), 'onceward-pgbouncer-'));
  start.defer(() => rm(folder, { recursive: true }));
  const [config, users] = [join(folder, 'pgbouncer.ini'), join(folder, 'users.txt')];
  await writeFile(users, `"${username}" "${decodeURIComponent(password)}"`);
  const lines = [
    '[databases]',
    `ledger = host=${hostname} port=${serverPort || 5432} dbname=${pathname.slice(1)}`,
    '[pgbouncer]',
    `listen_addr = ${LOOPBACK}`,
    `listen_port = ${port}`,
    'unix_socket_dir =',
    'auth_type = scram-sha-256',
    `auth_file = ${users}`,
    'pool_mode = transaction',
    'default_pool_size = 3',
    'server_round_robin = 1',
    // It refuses to run as root, and reads its files before it changes user.
    isRoot ? 'user = nobody' : '',
  ];
  await writeFile(config, lines.join('\n'));

  const command = [await pgbouncerPath(), config];
  const run = () =>
    launch({ name: 'PgBouncer', command, log: join(folder, 'log'), ready: /process up/, stopSignal: 'KILL' });
  let bouncer = await run();
  start.defer(() => bouncer.stop());
  return {
    databaseUrl: `postgres://${username}:${password}@${LOOPBACK}:${port}/ledger`,
    kill: () => bouncer.stop(),
    resume: async () => void (bouncer = await run()),
  };
}

async function setUp(keyRetention: string) {
  const bouncer = await startPgBouncer();
  const { databaseUrl } = bouncer;
  const provider = await start.provider({ keyRetention });
  const action = fakeAction({ url: provider.url, contract: { keyRetention }, retry: quickRetry });
  // Together, so that on an empty database they race to migrate.
  const [worker, client, other] = await Promise.all([
    start.worker([action], { databaseUrl }),
    start.client({ databaseUrl }),
    start.client({ databaseUrl }),
  ]);
  return { bouncer, provider, action, client, clients: [worker.client, client, other] };
}

test('migrations, racing claims, turns, resends and waiting work in transaction mode, and leave no session state', async () => {
  const { bouncer, provider, action, client, clients } = await setUp('24h');
  provider.script(faults.dropReply(), faults.loseRequest());

  const calls = ['a', 'b', 'c', 'd'].map((target) => request(target));
  const outcomes = await Promise.all(calls.flatMap((call) => clients.map((each) => each.run(action, call))));
  expect(outcomes.map(({ status }) => status)).toEqual(Array(12).fill('succeeded'));
  expect(outcomes.filter(({ repeat }) => !repeat)).toHaveLength(4);

  const turns = clients.map((each) => each.turn({ tenant, conversationId: 'chat', requestId: 'message' }));
  const reworded = await Promise.all(
    turns.map((turn, amount) => turn.call(action, { target: 'turn', amount }, { wait: '60s' })),
  );
  expect(reworded.map(({ status }) => status).sort()).toEqual(['refused', 'refused', 'succeeded']);

  const tx = new PgClient(bouncer.databaseUrl);
  await tx.connect();
  start.defer(() => tx.end());
  await tx.query('begin');
  const claimed = await client.submit(action, { ...request('tx'), tx });
  await tx.query('commit');
  expect(await client.wait({ ...ref(claimed), wait: '60s' })).toMatchObject({ status: 'succeeded' });

  expect(provider.objects.map(({ target }) => target).sort()).toEqual(['a', 'b', 'c', 'd', 'turn', 'tx']);
  const overviews = await Promise.all(clients.map((each) => each.overview()));
  expect(overviews.map(({ week }) => week.total.operations)).toEqual([6, 6, 6]);
  expect((await client.list({ search: 'TX' })).operations).toMatchObject([{ operationId: claimed.operationId }]);
  // The application shares these sessions.
  const leftOver = `select name from pg_settings where source = 'session' and name <> 'application_name'
    union all select name from pg_prepared_statements
    union all select pg_listening_channels()
    union all select locktype from pg_locks where locktype = 'advisory' and pid = pg_backend_pid()`;
  for (let session = 0; session < 3; session++) expect(await sql(bouncer.databaseUrl, leftOver)).toEqual([]);
});

test('a success that arrives while PgBouncer is down is recorded when it is back', async () => {
  const { bouncer, provider, action, client } = await setUp('none');
  const held = faults.holdAfterCommit();
  provider.script(held);
  const call = request();
  await client.submit(action, call);
  await held.reached;

  await bouncer.kill();
  held.release();
  await expect(client.run(action, call)).rejects.toMatchObject({ code: 'unavailable' });
  await bouncer.resume();

  expect(await client.run(action, call)).toMatchObject({ status: 'succeeded', repeat: true, attempts: 1 });
  expect(provider.requests).toHaveLength(1);
});
