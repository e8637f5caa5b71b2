import { createClient } from 'onceward';
import { createDatabase } from '../../src/local/database';
import { sql, type useFixtures } from './core';

type Fixtures = ReturnType<typeof useFixtures>;

/** A migrated ledger for one test alone. */
export async function ownLedger(start: Fixtures) {
  const database = await createDatabase(start.settings().databaseUrl);
  start.defer(() => database.drop());
  const settings = { databaseUrl: database.url };
  await (await createClient({ ...start.settings(), ...settings })).close();
  return { settings, query: (text: string, values?: unknown[]) => sql(database.url, text, values) };
}

/** The same, with a clock that moves either way. Nothing is woken when it does. */
export async function ledgerWithClock(start: Fixtures) {
  const ledger = await ownLedger(start);
  await ledger.query(`create table onceward.shift as select 0::float8 as ms;
    create or replace function onceward.now() returns timestamptz language sql
      as $$select clock_timestamp() + ms * interval '1 ms' from onceward.shift$$`);
  return { ...ledger, moveClock: (ms: number) => ledger.query('update onceward.shift set ms = ms + $1', [ms]) };
}
