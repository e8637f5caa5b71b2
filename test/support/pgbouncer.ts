import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isRoot } from '../../src/local/install';
import { freePort, LOOPBACK } from '../../src/local/ports';
import { launch } from '../../src/local/process';
import type { useFixtures } from './core';
import { pgbouncerPath } from './programs';

/** Three server connections for everyone, taken in turn, so that nothing left in a session is found again. */
export async function startPgBouncer(start: ReturnType<typeof useFixtures>) {
  const direct = new URL(start.settings().databaseUrl);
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
