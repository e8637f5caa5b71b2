import type { Command } from 'commander';
import { requirePeers } from '../../workers/peers';
import { findConfig, readConfig } from '../config';
import { runDev } from '../dev';
import { devPortOption } from '../dev-service';
import { withLocalServers } from '../local-servers';
import { exitSoon } from '../signals';

export function addTour(program: Command): void {
  program
    .command('tour')
    .description('compare a naive retry with Onceward against a fake provider, then stay up as `dev`')
    .option('--exit', 'exit after the tour')
    .addOption(devPortOption())
    .action(async (options: { exit?: boolean; port?: number }) => {
      requirePeers('onceward tour', 'testing');
      const config = await readConfig({ config: options.exit ? undefined : findConfig() });
      const { startFakeProvider } = await import('../../testing/fake-provider');
      const { tourActions } = await import('./actions');
      const { giveTour, leaveDoubt } = await import('./scenes');

      await withLocalServers(async (settings) => {
        const provider = await startFakeProvider();
        await giveTour(provider, settings);
        if (!options.exit) {
          const actions = [...config.actions, ...Object.values(tourActions(provider.url))];
          await runDev({ ...config, actions }, settings, {
            port: options.port,
            finale: (client, service) => leaveDoubt(provider, client, service),
          });
        }
        await provider.stop();
      });
      exitSoon();
    });
}
