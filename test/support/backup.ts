import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { postgresBin } from '../../src/local/programs';
import { runCommand } from './command';

/** Dumps the ledger, and returns what restores it. Temporal is left as it is. */
export async function backUp(databaseUrl: string) {
  const bin = await postgresBin();
  const file = join(process.env.ONCEWARD_TEST_SCRATCH!, `${randomUUID()}.dump`);
  const database = `--dbname=${databaseUrl}`;
  await runCommand([join(bin, 'pg_dump'), database, '--format=custom', `--file=${file}`]);
  return () => runCommand([join(bin, 'pg_restore'), database, '--clean', '--single-transaction', file]);
}
