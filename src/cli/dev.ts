import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Command } from 'commander';
import { configOption, loadConfig, type Config } from './config';
import { DATA, withLocalServers, type LocalSettings } from './local-servers';
import { exitSoon, stopRequested } from './signals';

export function addDev(program: Command): void {
  program
    .command('dev')
    .description(`run PostgreSQL, Temporal and a worker on this machine, with their data in ${DATA}/`)
    .addOption(configOption())
    .action(async (options: { config?: string }) => {
      const config = await loadConfig(options.config);
      await withLocalServers((settings) => runDev(config, settings));
      exitSoon();
    });
}

/** Everything that `dev` runs on top of the local servers. Resolves once it has all stopped gracefully. */
export async function runDev(config: Config, settings: LocalSettings): Promise<void> {
  const { createWorker } = await import('../workers');
  const worker = await createWorker({ ...config, ...settings, migrate: true });
  // Temporal's runtime hears the same signal and begins the graceful stop.
  void stopRequested();
  await announce(config, settings);
  await worker.run();
}

async function announce(config: Config, { databaseUrl, temporal }: LocalSettings): Promise<void> {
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
  console.log(`Ready. Actions: ${names || 'none'}. Ctrl-C stops everything.`);
}
