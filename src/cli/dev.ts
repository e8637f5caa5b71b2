import type { Command } from 'commander';
import type { Client } from '../client/client';
import { requirePeers } from '../workers/peers';
import { startWorker } from './backend';
import { configOption, findConfig, noTemporalOption, readConfig, type Config, type ConfigOptions } from './config';
import { devPortOption, startDevService, type DevService } from './dev-service';
import { DEV_SETTINGS, saveDevSettings, type DevSettings } from './dev-settings';
import { DATA, withLocalPostgres, withLocalServers } from './local-servers';
import { exitSoon, stopRequested } from './signals';

interface DevOptions {
  port?: number;
  /** Runs once everything is up, and returns the last thing to print. */
  finale?(client: Client, service: DevService): Promise<string>;
}

export function addDev(program: Command): void {
  program
    .command('dev')
    .description(`run PostgreSQL, Temporal, a worker and the HTTP service on this machine, with their data in ${DATA}/`)
    .addOption(configOption())
    .addOption(noTemporalOption())
    .addOption(devPortOption())
    .action(dev);
}

async function dev({ config: file = findConfig(), temporal, port }: ConfigOptions & DevOptions): Promise<void> {
  const config = await readConfig({ config: file, temporal });
  if (config.temporal === false) {
    await withLocalPostgres((databaseUrl) => runDev(config, { databaseUrl, temporal: false }, { port }));
  } else {
    requirePeers('onceward dev', 'testing');
    await withLocalServers((settings) => runDev(config, settings, { port }));
  }
  exitSoon();
}

/** Everything that `dev` runs on top of the local servers. Resolves once it has all stopped gracefully. */
export async function runDev(config: Config, settings: DevSettings, { port, finale }: DevOptions): Promise<void> {
  const { resolveSettings } = await import('../client/settings');
  const { logger } = resolveSettings({ ...config, ...settings });
  const { client, running, stop } = await startWorker({ ...config, ...settings, logger, migrate: true });
  void stopRequested();
  let service: DevService | undefined;
  const start = async (): Promise<void> => {
    service = await startDevService({ client, actions: config.actions, logger, port });
    announce(config, settings, service);
    if (finale) console.log(`\n${await finale(client, service)}`);
  };
  try {
    await Promise.all([running, start()]);
  } finally {
    await Promise.all([stop(), service?.stop()]);
  }
}

function announce(config: Config, settings: DevSettings, service: DevService): void {
  const saved = saveDevSettings(settings, config.taskQueue ?? process.env.ONCEWARD_TASK_QUEUE);
  const names = config.actions.map(({ name }) => name).join(', ');
  console.log(`\nConnect with these settings, or with \`node --env-file=${DEV_SETTINGS}\`:\n\n${saved}`);
  if (!settings.temporal) console.log('There is no Temporal, so give `createClient` the option `temporal: false`.\n');
  console.log(`HTTP API: ${service.url}/v1, with a token from \`onceward token create\``);
  console.log(`Console: ${service.link()}\n`);
  console.log(`Ready. Actions: ${names || 'none (wrapped tools and the proxy need none)'}. Ctrl-C stops everything.`);
}
