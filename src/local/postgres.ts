import { execFileSync, spawn, type SpawnOptions } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { chown, open, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { isRoot } from './install';
import { freePort, isFree, LOOPBACK } from './ports';
import { inFolder, launch, type Server, type ServerOptions } from './process';
import { postgresBin } from './programs';

export interface PostgresServer extends Server {
  /** A superuser's URL, with a random password that is kept beside the data. */
  url: string;
}

interface Cluster {
  bin: string;
  folder: string;
  /** The same folder, open, and the path by which PostgreSQL reaches it. */
  descriptor: number;
  reachedAs: string;
  identity: Pick<SpawnOptions, 'uid' | 'gid' | 'env'>;
}

/** Starts a real PostgreSQL on loopback, installing it first if need be. It ends with this process at the latest. */
export async function startPostgres({ dir, port }: ServerOptions = {}): Promise<PostgresServer> {
  const bin = await postgresBin();
  return inFolder(dir, 'postgres', async (folder) => {
    const account = isRoot ? unprivilegedAccount() : undefined;
    if (account) await chown(folder, account.uid, account.gid);
    const handle = await open(folder);
    const cluster: Cluster = {
      bin,
      folder,
      descriptor: handle.fd,
      // The account may not be allowed through the folders above (root's home), but it can use one opened for it.
      reachedAs: account && process.platform === 'linux' ? '/proc/self/fd/3' : folder,
      identity: { ...account, env: { PATH: process.env.PATH, LC_ALL: 'C' } },
    };
    try {
      if (!existsSync(join(folder, 'data'))) await initialize(cluster);
      await waitForPreviousServer(folder);
      return await serve(cluster, await freePort(port));
    } finally {
      await handle.close();
    }
  });
}

/** PostgreSQL refuses to run as root. */
function unprivilegedAccount(): { uid: number; gid: number } {
  const id = (flag: string): number =>
    Number(execFileSync('/bin/sh', ['-c', 'id "$0" postgres 2>/dev/null || id "$0" nobody', flag]));
  return { uid: id('-u'), gid: id('-g') };
}

async function initialize({ bin, folder, descriptor, reachedAs, identity }: Cluster): Promise<void> {
  const password = join(folder, 'password');
  await writeFile(password, randomBytes(18).toString('hex'), { mode: 0o600 });
  if (identity.uid !== undefined) await chown(password, identity.uid, identity.gid!);

  // Built under another name, so that a run which is killed leaves nothing that looks like a database.
  const draft = `draft-${randomBytes(4).toString('hex')}`;
  const access = ['--username=onceward', '--auth=scram-sha-256', `--pwfile=${reachedAs}/password`];
  const initdb = spawn(join(bin, 'initdb'), [...access, '--encoding=UTF8', '--locale=C', `${reachedAs}/${draft}`], {
    ...identity,
    cwd: '/',
    stdio: ['ignore', 'ignore', 'pipe', descriptor],
  });
  const [errors, [code]] = await Promise.all([text(initdb.stderr!), once(initdb, 'exit')]);
  if (code !== 0) throw new Error(`PostgreSQL could not set up ${folder}: ${errors.trim().replaceAll('\n', ' ')}`);
  await rename(join(folder, draft), join(folder, 'data'));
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

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

async function serve({ bin, folder, descriptor, reachedAs, identity }: Cluster, port: number): Promise<PostgresServer> {
  const password = await readFile(join(folder, 'password'), 'utf8');
  const settings = [`listen_addresses=${LOOPBACK}`, `port=${port}`, 'unix_socket_directories=', 'max_connections=300'];
  const server = await launch({
    ...identity,
    name: 'PostgreSQL',
    command: [join(bin, 'postgres'), '-D', `${reachedAs}/data`, ...settings.flatMap((setting) => ['-c', setting])],
    log: join(folder, 'postgres.log'),
    ready: /ready to accept connections/,
    stopSignal: 'INT',
    descriptors: [descriptor],
  });
  return { ...server, port, url: `postgres://onceward:${password}@${LOOPBACK}:${port}/postgres` };
}
