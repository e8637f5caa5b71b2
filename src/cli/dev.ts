import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Command } from 'commander';
import type { Client } from '../client/client';
import { configOption, loadConfig, type Config } from './config';
import { devPortOption, startDevService, type DevService } from './dev-service';
import { DATA, withLocalServers, type LocalSettings } from './local-servers';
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
    .addOption(devPortOption())
    .action(async (options: { config?: string; port?: number }) => {
      const config = await loadConfig(options.config);
      await withLocalServers((settings) => runDev(config, settings, { port: options.port }));
      exitSoon();
    });
}

/** Everything that `dev` runs on top of the local servers. Resolves once it has all stopped gracefully. */
export async function runDev(config: Config, settings: LocalSettings, { port, finale }: DevOptions): Promise<void> {
  const { createOwnWorker } = await import('./own-worker');
  const { resolveSettings } = await import('../client/settings');
  const { logger } = resolveSettings({ ...config, ...settings });
  const worker = await createOwnWorker({ ...config, ...settings, logger, migrate: true });
  // Temporal's runtime hears the same signal and begins the graceful stop.
  void stopRequested();
  const { client } = worker;
  const running = worker.run();
  let service: DevService | undefined;
  const start = async (): Promise<void> => {
    service = await startDevService({ client, actions: config.actions, logger, port });
    await announce(config, settings, service);
    if (finale) console.log(`\n${await finale(client, service)}`);
  };
  try {
    await Promise.all([running, start()]);
  } finally {
    await Promise.all([worker.shutdown(), service?.stop()]);
  }
}

async function announce(config: Config, { databaseUrl, temporal }: LocalSettings, service: DevService): Promise<void> {
  const taskQueue = config.taskQueue ?? process.env.ONCEWARD_TASK_QUEUE;
  const lines = [
    `DATABASE_URL=${databaseUrl}`,
    `TEMPORAL_ADDRESS=${temporal.address}`,
    `TEMPORAL_NAMESPACE=${temporal.namespace}`,
    ...(taskQueue ? [`ONCEWARD_TASK_QUEUE=${taskQueue}`] : []),
  ].join('\n');
  const file = join(DATA, 'env');
  await writeFile(file, `${lines}\n`, { mode: 0o600 });
  const names = config.actions.map(({ name }) => name).join(', ');
  console.log(`\nConnect with these settings, or with \`node --env-file=${file}\`:\n\n${lines}\n`);
  console.log(`HTTP API: ${service.url}/v1, with a token from \`onceward token create\``);
  console.log(`Console: ${service.link()}\n`);
  console.log(`Ready. Actions: ${names || 'none'}. Ctrl-C stops everything.`);
}
