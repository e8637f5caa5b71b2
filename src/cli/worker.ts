import type { Command } from 'commander';
import { configOption, loadConfig } from './config';
import { serviceLogger } from './logger';
import { serveMetrics } from './operate/metrics';
import { wholeNumber } from './operate/options';
import { requireSettings } from './required';
import { host } from './serve';
import { exitSoon, stopRequested } from './signals';

export function addWorker(program: Command): void {
  program
    .command('worker')
    .description('run a worker; needs DATABASE_URL and TEMPORAL_ADDRESS')
    .addOption(configOption())
    .option('--metrics-port <port>', 'serve Prometheus metrics at /metrics on this port', wholeNumber)
    .option('--metrics-host <host>', 'the address to serve them on', host, '127.0.0.1')
    .action(async (options: { config?: string; metricsPort?: number; metricsHost: string }) => {
      const config = await loadConfig(options.config);
      await requireSettings(['DATABASE_URL', 'TEMPORAL_ADDRESS'], config);
      const { createOwnWorker } = await import('./own-worker');
      const logger = await serviceLogger(config);
      const worker = await createOwnWorker({ ...config, logger });
      if (options.metricsPort !== undefined) {
        logger.info(
          { port: await serveMetrics(worker.client, options.metricsPort, options.metricsHost) },
          'Serving metrics',
        );
      }
      logger.info({ actions: config.actions.map(({ name }) => name) }, 'Worker ready');
      // Temporal's runtime hears the same signal and begins the graceful stop.
      void stopRequested();
      await worker.run();
      exitSoon();
    });
}
