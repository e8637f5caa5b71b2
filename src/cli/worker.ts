import { Option, type Command } from 'commander';
import { readHost, readPort } from './address-options';
import { configOption, findConfig, noTemporalOption, readConfig, requireConfigFile } from './config';
import type { Config, ConfigOptions } from './config';
import { serviceLogger } from './logger';
import { serveMetrics } from './metrics-server';
import { hasTemporal, requireServers } from './required';
import { exitSoon, stopRequested } from './signals';

interface Options extends ConfigOptions {
  once?: boolean;
  metricsPort?: number;
  metricsHost: string;
}

export function addWorker(program: Command): void {
  program
    .command('worker')
    .description('run a worker; needs DATABASE_URL, and TEMPORAL_ADDRESS or --no-temporal')
    .addOption(configOption())
    .addOption(noTemporalOption())
    .addOption(new Option('--once', 'do what is due and exit, for cron; uses no Temporal').conflicts('metricsPort'))
    .option('--metrics-port <port>', 'serve Prometheus metrics at /metrics on this port', readPort)
    .option('--metrics-host <host>', 'the address to serve them on', readHost, '127.0.0.1')
    .action(work);
}

async function work({ temporal, once, metricsPort, metricsHost, ...options }: Options): Promise<void> {
  // Without Temporal, a worker with no actions still has erasure and upkeep to do for wrapped tools.
  const file = options.config ?? (once || !temporal ? findConfig() : requireConfigFile());
  const given = await readConfig({ config: file, temporal });
  const config = once ? await withoutTemporal(given) : given;
  await requireServers(config);
  const { createOwnWorker } = await import('./own-worker');
  const logger = await serviceLogger(config);
  if (file === undefined) logger.warn(`There is no config file in ${process.cwd()}, so no actions or hooks are run`);
  const worker = await createOwnWorker({ ...config, logger });
  if (metricsPort !== undefined) {
    const port = await serveMetrics(worker.client, metricsPort, metricsHost);
    logger.info({ port }, 'Serving metrics');
  }
  void stopRequested().then(() => worker.shutdown());
  if (!once) logger.info({ actions: config.actions.map(({ name }) => name) }, 'Worker ready');
  await (once ? worker.runOnce().finally(() => worker.shutdown()) : worker.run());
  exitSoon();
}

/** Where Temporal is in use, a worker that went without it unasked would not notice a restore of the ledger. */
async function withoutTemporal(config: Config): Promise<Config> {
  if (config.temporal === false || !(await hasTemporal(config))) return { ...config, temporal: false };
  throw new Error(
    '--once works without Temporal, but an address is set for it. If you run Temporal, leave out --once. If not, pass --no-temporal.',
  );
}
