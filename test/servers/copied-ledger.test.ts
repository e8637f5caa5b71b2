import { fakeAction } from 'onceward/testing';
import { uniqueSeq } from '../../src/ledger/migrations/007-identifiers';
import { request, tenant, useFixtures } from '../support/core';
import { ownLedger } from '../support/ledger';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);

/** Logical replication copies rows, and leaves a sequence at its start. */
const FORGET_SEQUENCE = 'alter table onceward.operations alter seq restart';

async function setUp() {
  const { settings, query } = await ownLedger(start);
  const client = await start.client({ ...settings, temporal: false });
  const action = fakeAction({ url: (await start.provider()).url, contract: 'none', needsApproval: () => true });
  const keys: string[] = [];
  return {
    query,
    async ask() {
      const call = request();
      keys.push(call.key);
      await client.run(action, call);
    },
    async visible() {
      const found = await Promise.all(keys.map((search) => client.list({ tenant, search })));
      const inInbox = new Set((await client.inbox({ tenant })).operations.map(({ operationId }) => operationId));
      return { inInbox: inInbox.size, found: found.filter(({ operations }) => operations.length === 1).length };
    },
  };
}

test('a ledger that was copied without its sequence hides no new operation from the inbox or from search', async () => {
  const { query, ask, visible } = await setUp();
  for (let made = 0; made < 5; made++) await ask();
  await visible();
  await query(FORGET_SEQUENCE);
  await Promise.all([ask(), ask()]);
  expect(await visible()).toEqual({ inInbox: 7, found: 7 });
});

test('the upgrade brings back the operations that such a copy has hidden', async () => {
  const { query, ask, visible } = await setUp();
  await query('drop index onceward.operations_seq_idx; create index on onceward.operations (seq)');
  await ask();
  await visible();
  await query(FORGET_SEQUENCE);
  await ask();
  expect((await visible()).found).toBe(0);

  await query(uniqueSeq);
  await ask();
  expect(await visible()).toEqual({ inInbox: 3, found: 3 });
});
