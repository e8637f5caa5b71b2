// A folder of PostgreSQL's data, and the programs and the account that run it.
import { execFileSync, spawn, type SpawnOptions } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { chown, open, readdir, readFile, rename, rm, writeFile, type FileHandle } from 'node:fs/promises';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { isRoot } from './install';
import { postgresBin, postgresBinOf } from './programs';

export interface Cluster {
  bin: string;
  folder: string;
  /** The same folder, open, and the path by which PostgreSQL reaches it. */
  handle: FileHandle;
  reachedAs: string;
  identity: Pick<SpawnOptions, 'uid' | 'gid' | 'env'>;
}

export const SUPERUSER = 'onceward';

const DRAFT = 'draft-';

export const hasData = (folder: string): boolean => existsSync(join(folder, 'data'));

/** The programs for a folder. Data opens only with the major version that made it, and a new folder takes any. */
export async function programsFor(folder: string, mayInstall = true): Promise<string> {
  if (!hasData(folder)) return postgresBin(mayInstall);
  const read = (file: string): Promise<string> => readFile(join(folder, file), 'utf8').catch(() => '');
  const version = (await read('data/PG_VERSION')).trim();
  if (!/^[\d.]+$/.test(version)) {
    throw new Error(`${join(folder, 'data')} has no readable PG_VERSION. Restore the folder, or move it away.`);
  }
  // Root runs no program on the word of the account that owns the folder.
  return postgresBinOf(version, folder, isRoot ? '' : await read('programs'));
}

export async function withCluster<T>(folder: string, bin: string, use: (cluster: Cluster) => Promise<T>): Promise<T> {
  const account = isRoot ? unprivilegedAccount() : undefined;
  if (account) await chown(folder, account.uid, account.gid);
  const handle = await open(folder);
  try {
    // The account may not be allowed through the folders above (root's home), but it can use one opened for it.
    const reachedAs = account && process.platform === 'linux' ? '/proc/self/fd/3' : folder;
    const identity = { ...account, env: { PATH: process.env.PATH, LC_ALL: 'C' } };
    return await use({ bin, folder, handle, reachedAs, identity });
  } finally {
    await handle.close();
  }
}

/** PostgreSQL refuses to run as root. */
function unprivilegedAccount(): { uid: number; gid: number } {
  const script = 'PATH=$PATH:/usr/bin:/bin; id "$0" postgres 2>/dev/null || id "$0" nobody';
  const id = (flag: string): number => Number(execFileSync('/bin/sh', ['-c', script, flag]));
  return { uid: id('-u'), gid: id('-g') };
}

/** Makes the data. `access` is initdb's options for who may log in. */
export async function initialize(cluster: Cluster, access: string[]): Promise<void> {
  const { bin, folder, handle, reachedAs, identity } = cluster;
  // Built under another name, so that a run which is killed leaves nothing that looks like a database.
  const draft = `${DRAFT}${randomBytes(4).toString('hex')}`;
  const options = [`--username=${SUPERUSER}`, ...access, '--encoding=UTF8', '--locale=C'];
  const initdb = spawn(join(bin, 'initdb'), [...options, `${reachedAs}/${draft}`], {
    ...identity,
    cwd: '/',
    stdio: ['ignore', 'ignore', 'pipe', handle.fd],
  });
  const [errors, [code]] = await Promise.all([text(initdb.stderr!), once(initdb, 'exit')]);
  if (code !== 0) throw new Error(`PostgreSQL could not set up ${folder}: ${errors.trim().replaceAll('\n', ' ')}`);
  // The next to start it may be an MCP host, which has a shorter PATH.
  await writeFile(join(folder, 'programs'), bin);
  await rename(join(folder, draft), join(folder, 'data'));
  await handle.sync();

  // Only now can no other draft become the data. One that is still being written may not go, which does no harm.
  const drafts = (await readdir(folder)).filter((name) => name.startsWith(DRAFT));
  await Promise.allSettled(drafts.map((name) => rm(join(folder, name), { recursive: true })));
}

/** The command that runs the server. It must get the cluster's handle as descriptor 3. */
export function serverCommand({ bin, reachedAs }: Cluster, settings: string[]): string[] {
  const options = [...settings, 'max_connections=300'].flatMap((setting) => ['-c', setting]);
  return [join(bin, 'postgres'), '-D', `${reachedAs}/data`, ...options];
}
