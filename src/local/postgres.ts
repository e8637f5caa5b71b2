import { randomBytes } from 'node:crypto';
import { chown, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasData, initialize, programsFor, serverCommand, SUPERUSER, withCluster, type Cluster } from './cluster';
import { freePort, isFree, LOOPBACK } from './ports';
import { inFolder, isAlive, launch, type Server, type ServerOptions } from './process';

export interface PostgresServer extends Server {
  /** A superuser's URL, with a random password that is kept beside the data. */
  url: string;
}

/** Starts a real PostgreSQL on loopback, installing it first if need be. It ends with this process at the latest. */
export function startPostgres({ dir, port }: ServerOptions = {}): Promise<PostgresServer> {
  return inFolder(dir, 'postgres', async (folder) =>
    withCluster(folder, await programsFor(folder), async (cluster) => {
      if (!hasData(folder)) await initializeWithPassword(cluster);
      await waitForPreviousServer(folder);
      return serve(cluster, await freePort(port));
    }),
  );
}

async function initializeWithPassword(cluster: Cluster): Promise<void> {
  const { folder, reachedAs, identity } = cluster;
  const password = join(folder, 'password');
  await writeFile(password, randomBytes(18).toString('hex'), { mode: 0o600 });
  if (identity.uid !== undefined) await chown(password, identity.uid, identity.gid!);
  await initialize(cluster, ['--auth=scram-sha-256', `--pwfile=${reachedAs}/password`]);
}

/** After a `kill -9` the last server may still be stopping, or its lock may name a process that is now someone else's. */
async function waitForPreviousServer(folder: string): Promise<void> {
  const lock = join(folder, 'data', 'postmaster.pid');
  const began = performance.now();
  for (;;) {
    const [pid, , , port, , , , status] = (await readFile(lock, 'utf8').catch(() => '')).split('\n');
    // Safe even if this is wrong: PostgreSQL will not start while a process holds this data's shared memory.
    if (!port || !isAlive(Number(pid)) || (await isFree(Number(port)))) return rm(lock, { force: true });
    if (performance.now() - began > (status?.trim() === 'stopping' ? 60_000 : 2000)) {
      throw new Error(`PostgreSQL is already running in ${folder}. Stop the command that started it first.`);
    }
    await sleep(50);
  }
}

async function serve(cluster: Cluster, port: number): Promise<PostgresServer> {
  const { folder, handle, identity } = cluster;
  const password = await readFile(join(folder, 'password'), 'utf8');
  const server = await launch({
    ...identity,
    name: 'PostgreSQL',
    command: serverCommand(cluster, [`listen_addresses=${LOOPBACK}`, `port=${port}`, 'unix_socket_directories=']),
    log: join(folder, 'postgres.log'),
    ready: /ready to accept connections/,
    stopSignal: 'INT',
    descriptors: [handle.fd],
  });
  return { ...server, port, url: `postgres://${SUPERUSER}:${password}@${LOOPBACK}:${port}/postgres` };
}
