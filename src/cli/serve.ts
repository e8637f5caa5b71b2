import { setTimeout as sleep } from 'node:timers/promises';
import { InvalidArgumentError, Option, type Command } from 'commander';
import { configOption, loadConfig } from './config';
import { serviceLogger } from './logger';
import { requireClientSettings } from './required';
import { exitSoon, stopRequested } from './signals';

export const DEFAULT_PORT = 8080;

/** How long requests in flight have before those that still wait are answered with the state as it stands. */
const DRAIN = 5000;

export function portOption(description: string): Option {
  return new Option('-p, --port <number>', description).argParser((text) => {
    if (!/^\d+$/.test(text.trim()) || Number(text) > 65_535) throw new InvalidArgumentError('Expected 0 to 65535.');
    return Number(text);
  });
}

export function host(text: string): string {
  // Node would take an empty one, as from an unset variable, to mean every interface.
  if (text.trim() === '') throw new InvalidArgumentError('Expected an address, such as 0.0.0.0.');
  return text.trim();
}

export function addServe(program: Command): void {
  program
    .command('serve')
    .description('serve the HTTP API, MCP and the console, with no worker; needs DATABASE_URL and TEMPORAL_ADDRESS')
    .addOption(configOption())
    .addOption(portOption('the port; 0 picks a free one').default(DEFAULT_PORT))
    .option('--host <address>', 'the address to listen on (default: 127.0.0.1)', host)
    .action(serve);
}

async function serve({ config: file, port, host }: { config?: string; port: number; host?: string }): Promise<void> {
  const config = await loadConfig(file);
  await requireClientSettings(config);
  const { createClient } = await import('../client/client');
  const { listen } = await import('../server/listen');

  const logger = await serviceLogger(config);
  const client = await createClient({ ...config, logger });
  const listener = await listen({ client, actions: config.actions, logger, port, host });
  const stop = stopRequested();
  console.log(`Listening on ${listener.url}. The console is at ${listener.url}/console`);

  await stop;
  const stopped = listener.stop();
  await Promise.race([stopped, sleep(DRAIN, undefined, { ref: false })]);
  await Promise.all([client.close(), stopped]);
  exitSoon();
}
