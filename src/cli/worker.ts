import type { Command } from 'commander';
import { configOption, loadConfig } from './config';
import { requireSettings } from './required';
import { exitSoon, stopRequested } from './signals';

export function addWorker(program: Command): void {
  program
    .command('worker')
    .description('run a worker; needs DATABASE_URL and TEMPORAL_ADDRESS')
    .addOption(configOption())
    .action(async (options: { config?: string }) => {
      const config = await loadConfig(options.config);
      requireSettings(['DATABASE_URL', 'TEMPORAL_ADDRESS'], config);
      const { createWorker } = await import('../workers');
      const worker = await createWorker(config);
      // Temporal's runtime hears the same signal and begins the graceful stop.
      void stopRequested();
      await worker.run();
      exitSoon();
    });
}
