import type { Command } from 'commander';
import { findLedger } from './which-ledger';

export function addMigrate(program: Command): void {
  program
    .command('migrate')
    .description("create or upgrade the ledger's schema")
    .action(async () => {
      const { options } = await findLedger({});
      const { resolveSettings } = await import('../client/settings');
      const { Database } = await import('../ledger/connection/database');
      const { migrate } = await import('../ledger/migrations/migrate');
      const database = new Database(resolveSettings(options).databaseUrl);
      await migrate(database).finally(() => database.close());
      console.log("The ledger's schema is up to date.");
    });
}
