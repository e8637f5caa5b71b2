// The user's own PostgreSQL, which holds the local ledger. Whoever needs it starts it, and it outlives them.
// It has no port, only a socket in a folder that is closed to other users. So its URL never changes, and is no secret.
import { spawn } from 'node:child_process';
import { closeSync, existsSync, openSync } from 'node:fs';
import { mkdir, readFile, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, relative } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from 'pg';
import { messageOf } from '../domain/errors';
import { hasData, initialize, programsFor, serverCommand, SUPERUSER, withCluster, type Cluster } from './cluster';
import { withLock } from './lock';
import { openUserFolder, userFolder } from './user-folder';

export interface StartOptions {
  /** Whether to make the data if there is none. */
  mayCreate?: boolean;
  mayInstall?: boolean;
}

const PORT = 5432;
const SOCKET = `.s.PGSQL.${PORT}`;
const LONGEST_SOCKET_PATH = process.platform === 'linux' ? 107 : 103;

/** Recovery after a crash can be slow, and so can a stop. */
const PATIENCE = 60_000;
const POLL_EVERY = 25;

const NO_SERVER = ['ENOENT', 'ECONNREFUSED'];
/** It is starting, recovering or stopping, or was killed as it answered. */
const NOT_READY = /^(57P0\d|ECONNRESET|EPIPE|Connection terminated unexpectedly)$/;
/** The sessions of a server that was killed take a moment to end, and until then PostgreSQL lets no other start. */
const STILL_ENDING = /pre-existing shared memory block/;

// The shell exits at once, so the server is in neither the process group nor the process tree of whoever started it, both
// of which hosts kill. The subshell stays to reap the server, and holds our pipe open for as long as that runs.
const IN_BACKGROUND = '("$@" >&2; :) &';

const postgresFolder = (): string => join(userFolder(), 'postgres');
const pidFile = (): string => join(postgresFolder(), 'data', 'postmaster.pid');

export const hasUserPostgres = (): boolean => hasData(postgresFolder());

/** It leaves nothing to `PGHOST`, `PGPORT` and their like. */
export function userPostgresUrl(): string {
  if (process.platform === 'win32') throw new Error('The local ledger needs Linux, macOS or WSL. Set DATABASE_URL.');
  const host = encodeURIComponent(socketFolder());
  return `postgres://${SUPERUSER}@localhost:${PORT}/postgres?host=${host}&sslmode=disable`;
}

let shortcut: string | undefined;

/** A socket's path must be short. On Linux an open folder has a short one, which works only in this process. */
function socketFolder(): string {
  const socket = join(postgresFolder(), SOCKET);
  if (Buffer.byteLength(socket) <= LONGEST_SOCKET_PATH) return postgresFolder();
  if (process.platform !== 'linux') {
    throw new Error(
      `${socket} is over the ${LONGEST_SOCKET_PATH} bytes that a socket's path may have. Set DATABASE_URL.`,
    );
  }
  // The home folder, because it is there before the ledger is, and stays if that is made anew.
  shortcut ??= `/proc/self/fd/${openSync(homedir(), 'r')}`;
  return join(shortcut, relative(homedir(), postgresFolder()));
}

/** A connection to the server, which is started first if it is not running. */
export async function connectToUserPostgres({ mayCreate, mayInstall = false }: StartOptions = {}): Promise<Client> {
  const folder = postgresFolder();
  if (!mayCreate && !hasData(folder)) throw new Error(`The local ledger in ${userFolder()} is gone.`);
  await openUserFolder();
  const running = await connectIfRunning();
  if (running) return running;

  // Before the lock, because an install takes minutes.
  const bin = await programsFor(folder, mayInstall);
  return withLock(join(userFolder(), 'lock'), async () => {
    const startedMeanwhile = await connectIfRunning();
    if (startedMeanwhile) return startedMeanwhile;
    await mkdir(folder, { recursive: true, mode: 0o700 });
    // Another process, with other programs, may have made the data by now.
    return withCluster(folder, hasData(folder) ? await programsFor(folder) : bin, async (cluster) => {
      if (!hasData(folder)) await initialize(cluster, ['--auth-local=trust', '--auth-host=reject']);
      return start(cluster);
    });
  });
}

/** Says whether it was running. It refuses while the server is in use, because a write may be in flight. */
export async function stopUserPostgres(): Promise<boolean> {
  if (!hasUserPostgres()) return false;
  return withLock(join(await openUserFolder(), 'lock'), async () => {
    const client = await connectIfRunning();
    if (!client) return false;
    const others = await client
      .query(`select from pg_stat_activity where backend_type = 'client backend' and pid <> pg_backend_pid()`)
      .finally(() => client.end());
    if (others.rowCount) {
      throw new Error('The local ledger is in use. First quit the MCP hosts that run the proxy, and `onceward serve`.');
    }
    // The server has just answered, so this file is its own and not one from before a reboot.
    process.kill(parseInt(await readFile(pidFile(), 'utf8')), 'SIGINT');
    const deadline = performance.now() + PATIENCE;
    while (existsSync(pidFile())) await pause(deadline, 'stop');
    return true;
  });
}

/** Waits for a server that is there but not ready. */
async function connectIfRunning(): Promise<Client | undefined> {
  const deadline = performance.now() + PATIENCE;
  for (;;) {
    const client = new Client({ connectionString: userPostgresUrl(), connectionTimeoutMillis: PATIENCE });
    // Unheard, a dropped connection would end the process.
    client.on('error', () => {});
    try {
      await client.connect();
      return client;
    } catch (cause) {
      const { code = messageOf(cause) } = cause as { code?: string };
      if (NO_SERVER.includes(code)) return undefined;
      if (!NOT_READY.test(code)) throw new Error(`The local PostgreSQL did not answer: ${messageOf(cause)}`, { cause });
    }
    await pause(deadline, 'answer');
  }
}

/** Only under the lock, and when no server answers. */
async function start(cluster: Cluster, deadline = performance.now() + PATIENCE): Promise<Client> {
  const { folder, handle, identity } = cluster;
  // After a kill or a reboot, these may name a process that is now someone else's. Removing them is safe even if that is
  // wrong: PostgreSQL will not start while a process holds this data's shared memory.
  for (const file of [pidFile(), join(folder, `${SOCKET}.lock`)]) await rm(file, { force: true });

  // The server has its folder open, and on Linux that gives it a short path too.
  const shortest = process.platform === 'linux' ? '/proc/self/fd/3' : folder;
  const socket = [`unix_socket_directories="${shortest.replaceAll('"', '""')}"`, 'unix_socket_permissions=0700'];
  const command = serverCommand(cluster, ['listen_addresses=', `port=${PORT}`, ...socket]);
  const log = join(userFolder(), 'postgres.log');
  const output = openSync(log, 'w', 0o600);
  const shell = spawn('/bin/sh', ['-c', IN_BACKGROUND, 'sh', ...command], {
    ...identity,
    cwd: '/',
    detached: true,
    stdio: ['ignore', 'pipe', output, handle.fd],
  });
  closeSync(output);
  const pipe = shell.on('error', () => {}).stdout!.resume();
  try {
    while (!pipe.destroyed) {
      await pause(deadline, 'start');
      const client = await connectIfRunning();
      if (client) return client;
    }
  } finally {
    pipe.destroy();
  }
  const said = (await readFile(log, 'utf8')).trim();
  if (STILL_ENDING.test(said)) return start(cluster, deadline);
  throw new Error(`The local PostgreSQL did not start: ${said.split('\n').slice(-3).join(' ')} (see ${log})`);
}

async function pause(deadline: number, verb: string): Promise<void> {
  if (performance.now() < deadline) return sleep(POLL_EVERY);
  throw new Error(`The local PostgreSQL did not ${verb} in time (see ${join(userFolder(), 'postgres.log')}).`);
}
