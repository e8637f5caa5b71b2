import type { Command } from 'commander';
import { readHost, readPort } from './address-options';
import { configOption, loadConfig } from './config';
import { serviceLogger } from './logger';
import { serveMetrics } from './metrics-server';
import { requireBothServers } from './required';
import { exitSoon, stopRequested } from './signals';

interface Options {
  config?: string;
  metricsPort?: number;
  metricsHost: string;
}

export function addWorker(program: Command): void {
  program
    .command('worker')
    .description('run a worker; needs DATABASE_URL and TEMPORAL_ADDRESS')
    .addOption(configOption())
    .option('--metrics-port <port>', 'serve Prometheus metrics at /metrics on this port', readPort)
    .option('--metrics-host <host>', 'the address to serve them on', readHost, '127.0.0.1')
    .action(work);
}

async function work({ config: file, metricsPort, metricsHost }: Options): Promise<void> {
  const config = await loadConfig(file);
  await requireBothServers(config);
  const { createOwnWorker } = await import('./own-worker');
  const logger = await serviceLogger(config);
  const worker = await createOwnWorker({ ...config, logger });
  if (metricsPort !== undefined) {
    const port = await serveMetrics(worker.client, metricsPort, metricsHost);
    logger.info({ port }, 'Serving metrics');
  }
  logger.info({ actions: config.actions.map(({ name }) => name) }, 'Worker ready');
  // The worker hears the same signal, and stops by itself once its requests in flight are recorded.
  void stopRequested();
  await worker.run();
  exitSoon();
}
