import type { Command } from 'commander';
import { userFolder } from '../local/user-folder';

export function addLocal(program: Command): void {
  program
    .command('local')
    .description('manage the local ledger, which the proxy uses when DATABASE_URL is not set')
    .command('stop')
    .description('stop its PostgreSQL, and keep its data')
    .action(stop);
}

async function stop(): Promise<void> {
  const { hasUserPostgres, stopUserPostgres } = await import('../local/user-postgres');
  if (!hasUserPostgres()) return console.log(`There is no local ledger in ${userFolder()}.`);
  const state = (await stopUserPostgres()) ? 'has stopped' : 'was not running';
  console.log(`The local ledger ${state}. Its data is in ${userFolder()}.`);
}
