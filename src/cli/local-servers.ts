import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isFree } from '../local/ports';
import { startPostgres } from '../local/postgres';
import type { Server } from '../local/process';
import { startTemporal } from '../local/temporal';

export const DATA = '.onceward';

export interface LocalSettings {
  databaseUrl: string;
  temporal: { address: string; namespace: string };
}

/** Runs `use` while PostgreSQL and Temporal are up, with their data in `.onceward/`. */
export async function withLocalServers(use: (settings: LocalSettings) => Promise<void>): Promise<void> {
  await prepare('PostgreSQL and Temporal, with their data');
  await withServer('postgres', startPostgres, ({ url }) =>
    withServer('temporal', startTemporal, ({ address, namespace }) =>
      use({ databaseUrl: url, temporal: { address, namespace } }),
    ),
  );
}

export async function withLocalPostgres(use: (databaseUrl: string) => Promise<void>): Promise<void> {
  await prepare('PostgreSQL, with its data');
  await withServer('postgres', startPostgres, ({ url }) => use(url));
}

/**
 * Keeps settings for another Temporal, such as Temporal Cloud's API key, away from the local one. That covers profiles
 * too, because the config file is read only if a variable asks for it.
 */
export function forgetOtherTemporal(): void {
  for (const name of Object.keys(process.env)) if (name.startsWith('TEMPORAL_')) delete process.env[name];
}

async function prepare(what: string): Promise<void> {
  forgetOtherTemporal();
  await mkdir(DATA, { recursive: true });
  await writeFile(join(DATA, '.gitignore'), '*\n');
  console.log(`Starting ${what} in ${DATA}/`);
}

async function withServer<Started extends Server>(
  name: string,
  start: (options: { dir: string; port?: number }) => Promise<Started>,
  use: (server: Started) => Promise<void>,
): Promise<void> {
  const portFile = join(DATA, `${name}.port`);
  const server = await start({ dir: DATA, port: await lastPort(portFile) });
  let stopping = false;
  void server.exited.then(() => {
    const log = join(DATA, name, `${name}.log`);
    if (!stopping) console.error(`onceward: ${name} has stopped (see ${log}). Press Ctrl-C and start again.`);
  });
  try {
    await writeFile(portFile, String(server.port));
    await use(server);
  } finally {
    stopping = true;
    await server.stop();
  }
}

/** The port of the last run, so that saved settings stay right, unless something else has taken it. */
async function lastPort(file: string): Promise<number | undefined> {
  const port = Number(await readFile(file, 'utf8').catch(() => ''));
  // The last run's server may need a moment to release the port.
  for (let tries = 0; port > 0 && tries < 30; tries++) {
    if (await isFree(port)) return port;
    await sleep(100);
  }
  return undefined;
}
