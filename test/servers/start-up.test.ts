import { Database } from '../../src/ledger/connection/database';
import { useFixtures } from '../support/core';
import { startRelay, type Relay } from '../support/round-trips';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);

async function relayed(): Promise<Relay> {
  const relay = await startRelay(servers.settings.databaseUrl);
  start.defer(() => relay.stop());
  return relay;
}

test.each([true, false])('a client starts with a login and one round trip, with migrate: %s', async (migrate) => {
  await start.client();
  const relay = await relayed();
  const cost = await relay.count(() => start.client({ databaseUrl: relay.url, migrate }));
  expect(cost).toEqual({ logins: 1, roundTrips: 1 });
});

test.each([
  { options: '', workMem: '4MB' },
  { options: '-c work_mem=7MB -c jit=on', workMem: '7MB' },
])('every connection has JIT off at no cost, and keeps the options "$options"', async ({ options, workMem }) => {
  const relay = await relayed();
  const database = new Database(`${relay.url}?options=${encodeURIComponent(options)}`);
  start.defer(() => database.close());
  await database.readAndProbe('select 1');

  const read = () => database.query(`select current_setting('jit') as jit, current_setting('work_mem') as "workMem"`);
  const cost = await relay.count(async () => {
    expect(await Promise.all([read(), read(), read()])).toEqual(Array(3).fill([{ jit: 'off', workMem }]));
  });
  expect(cost).toEqual({ logins: 2, roundTrips: 3 });
});
