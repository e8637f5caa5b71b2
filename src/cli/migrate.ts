import type { Command } from 'commander';
import { requireDatabase } from './required';

export function addMigrate(program: Command): void {
  program
    .command('migrate')
    .description("create or upgrade the ledger's schema; needs DATABASE_URL")
    .action(async () => {
      requireDatabase();
      const { resolveSettings } = await import('../client/settings');
      const { Database } = await import('../ledger/connection/database');
      const { migrate } = await import('../ledger/migrations/migrate');
      const database = new Database(resolveSettings({}).databaseUrl);
      await migrate(database).finally(() => database.close());
      console.log("The ledger's schema is up to date.");
    });
}
