import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Option } from 'commander';
import type { Client } from '../client/client';
import type { Listener, ListenOptions } from '../server/listen';
import { DEFAULT_PORT, portOption } from './address-options';
import { DATA } from './local-servers';

export interface DevService extends Listener {
  /** A link that signs in to the console, and opens the inbox or an operation. */
  link(operationId?: string): string;
}

export const devPortOption = (): Option =>
  portOption(`the port of the HTTP API and the console (default: ${DEFAULT_PORT} if it is free)`);

/** What `serve` runs, on loopback, with an operator of all tenants. */
export async function startDevService(options: Omit<ListenOptions, 'port'> & { port?: number }): Promise<DevService> {
  const { listen } = await import('../server/listen');
  const { pathOf } = await import('../server/console/format');
  const { signInLink } = await import('../server/console/session');
  const token = await consoleToken(options.client, DATA, 'dev');
  const listener = await listen({ ...options, port: options.port ?? DEFAULT_PORT }).catch((error: unknown) => {
    if (options.port !== undefined) throw error;
    return listen({ ...options, port: 0 });
  });
  return { ...listener, link: (id) => signInLink(listener.url, token, id && pathOf(id)) };
}

/** The token is saved in `folder`, beside the database, so that a restart keeps the browser signed in and makes no new token. */
export async function consoleToken({ tokens }: Client, folder: string, name: string): Promise<string> {
  const file = join(folder, 'console-token');
  const saved = await readFile(file, 'utf8').catch(() => '');
  if (await tokens.check(saved)) return saved;
  const { token } = await tokens.create({ name, role: 'operator', tenant: null });
  await writeFile(file, token, { mode: 0o600 });
  return token;
}
