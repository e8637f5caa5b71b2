import { randomUUID } from 'node:crypto';
import { Client as PgClient, defaults, types } from 'pg';
import { protect } from 'onceward';
import { fakeAction } from 'onceward/testing';
import { ref, request, sql, tenant, useFixtures } from '../support/core';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);

async function doEverything(withTransaction: boolean) {
  const provider = await start.provider();
  const action = fakeAction({ url: provider.url, contract: 'none', limit: { concurrency: 2 } });
  const { client } = await start.worker([action]);
  const inline = await start.client({ temporal: false });
  const call = { ...request(), subjects: ['a "quoted", subject'], wait: '10s' };
  const first = await client.run(action, call);
  expect(first).toMatchObject({ status: 'succeeded', attempts: 1, repeat: false, result: { id: 'obj_1' } });
  expect(await inline.run(action, call)).toEqual({ ...first, repeat: true });
  expect(await inline.run(action, { ...request(), after: [first.operationId] })).toMatchObject({ status: 'succeeded' });

  const turn = { tenant, conversationId: randomUUID(), requestId: randomUUID(), actor: randomUUID() };
  let sent = 0;
  const send = () => protect(inline.turn(turn), { send: async (_: object) => ++sent }).send({ to: 'ada@example.com' });
  expect([await send(), await send(), sent]).toMatchObject([1, { repeat: true, result: 1 }, 1]);
  expect((await client.list({ tenant, search: call.key })).operations).toMatchObject([ref(first)]);
  expect(await client.erase({ tenant, subject: call.subjects[0]! })).toMatchObject({ erased: 1 });
  if (!withTransaction) return provider.count();

  const tx = new PgClient(servers.settings.databaseUrl);
  await tx.connect();
  start.defer(() => tx.end());
  expect(await client.submit(action, { ...call, tx })).toMatchObject({ status: 'succeeded', repeat: true });
  const claimed = await client.submit(action, { ...request(), tx });
  expect(await client.wait(ref(claimed))).toMatchObject({ status: 'succeeded' });
  return provider.count();
}

test("an application's own type parsers change nothing, in its transaction either", async () => {
  const ARRAYS = [199, 1007, 1009, 1016, 1022];
  for (const oid of [...Object.values(types.builtins), ...ARRAYS]) {
    const own = types.getTypeParser(oid);
    start.defer(() => types.setTypeParser(oid, own));
    types.setTypeParser(oid, (text) => `as the application likes it: ${text}`);
  }
  expect(await doEverything(true)).toBe(3);
  expect(await sql(servers.settings.databaseUrl, 'select 1 as n')).toEqual([{ n: 'as the application likes it: 1' }]);
});

test("an application's defaults for pg's results and timeouts change nothing", async () => {
  const before = { ...defaults };
  start.defer(() => Object.assign(defaults, before));
  const timeouts = { statement_timeout: 1, lock_timeout: 1, idle_in_transaction_session_timeout: 1, query_timeout: 1 };
  Object.assign(defaults, { binary: true, rows: 1, ...timeouts });
  expect(await doEverything(false)).toBe(2);
});
