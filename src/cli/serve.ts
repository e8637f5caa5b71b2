import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import type { Client } from '../client/client';
import { userFolder } from '../local/user-folder';
import { DEFAULT_PORT, portOption, readHost } from './address-options';
import { startClient, startWorker } from './backend';
import { configOption, findConfig, noTemporalOption, readConfig, type ConfigOptions } from './config';
import { consoleToken } from './dev-service';
import { serviceLogger } from './logger';
import { requireServers } from './required';
import { exitSoon, stopRequested } from './signals';
import { findLedger } from './which-ledger';

interface Options extends ConfigOptions {
  port: number;
  host?: string;
}

/** At a stop, requests get this long to end. Any that still wait are then answered with the operation as it stands. */
const DRAIN_TIME = 5000;

export function addServe(program: Command): void {
  program
    .command('serve')
    .description('serve the HTTP API, MCP and the console; with --no-temporal, run a worker too')
    .addOption(configOption())
    .addOption(noTemporalOption())
    .addOption(portOption('the port; 0 picks a free one').default(DEFAULT_PORT))
    .option('--host <address>', 'the address to listen on (default: 127.0.0.1)', readHost)
    .action(serve);
}

async function serve({ config: file = findConfig(), temporal, port, host }: Options): Promise<void> {
  const given = await readConfig({ config: file, temporal });
  // Actions are run only on a ledger that is named. Any other would not know which of them have been done.
  const { options: config, startLocal } = given.actions.length > 0 ? { options: given } : await findLedger(given);
  await requireServers(config);
  const { listen } = await import('../server/listen');

  const logger = await serviceLogger(config);
  if (file === undefined && !startLocal) {
    logger.warn(`There is no config file in ${process.cwd()}, so no actions are served`);
  }
  const stop = stopRequested();
  // Not the worker's own client, which closes at the signal, while requests still have time to end.
  const { client } = await startClient({ ...config, logger });
  const listener = await listen({ client, actions: config.actions, logger, port, host });
  // Last, so that a service which fails to start leaves no attempt half made.
  const worker = config.temporal === false ? await startWorker({ ...config, logger }) : undefined;
  console.log(`Listening on ${listener.url}. The console is at ${listener.url}/console`);
  if (startLocal) console.log(`Sign in to the local ledger: ${await localLink(client, listener.url)}`);

  await stop;
  const stopped = listener.stop();
  await Promise.race([stopped, sleep(DRAIN_TIME, undefined, { ref: false })]);
  await Promise.all([client.close(), worker?.stop(), stopped]);
  exitSoon();
}

/** Whoever can open the local ledger is its operator, so they need not make a token first. */
async function localLink(client: Client, url: string): Promise<string> {
  const { signInLink } = await import('../server/console/session');
  return signInLink(url, await consoleToken(client, userFolder(), 'local'));
}
