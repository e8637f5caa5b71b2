import { Client as PgClient } from 'pg';
import { z } from 'zod';
import { createClient, defineAction } from 'onceward';
import { fakeAction } from 'onceward/testing';
import { createDatabase } from '../../src/local/database';
import { createWorker } from 'onceward/worker';
import { ref, request, sql, tenant, useFixtures } from '../support/core';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);

const anything = defineAction({
  name: 'anything',
  input: z.unknown(),
  target: () => 'x',
  contract: 'none',
  execute: async () => ({}),
});

async function emptyDatabase() {
  const database = await createDatabase(servers.settings.databaseUrl);
  start.defer(() => database.drop());
  return database.url;
}

test('processes that start together migrate once; a missing or newer schema is refused', async () => {
  const databaseUrl = await emptyDatabase();
  await expect(start.client({ databaseUrl, migrate: false })).rejects.toThrow('run `onceward migrate`');

  await Promise.all(Array.from({ length: 8 }, () => start.client({ databaseUrl })));
  expect(await sql(databaseUrl, 'select from onceward.ledger')).toHaveLength(1);
  await start.client({ databaseUrl, migrate: false });

  await sql(databaseUrl, 'insert into onceward.migrations values (999)');
  await expect(start.client({ databaseUrl })).rejects.toThrow(/version 999.*upgrade onceward/);
});

test('two ledgers give one key different IDs, and a transaction on the wrong one is refused', async () => {
  const databaseUrl = await emptyDatabase();
  const [here, there] = [await start.client(), await start.client({ databaseUrl })];
  const call = request();
  expect((await here.submit(anything, call)).operationId).not.toBe((await there.submit(anything, call)).operationId);

  const tx = new PgClient(databaseUrl);
  await tx.connect();
  start.defer(() => tx.end());
  await expect(here.submit(anything, { ...request(), tx })).rejects.toThrow('not the ledger');
  expect(await sql(databaseUrl, 'select from onceward.operations')).toHaveLength(1);
});

test('every event is committed durably where the default is synchronous_commit = off, and stays', async () => {
  const databaseUrl = await emptyDatabase();
  await sql(databaseUrl, `alter database "${new URL(databaseUrl).pathname.slice(1)}" set synchronous_commit = off`);
  const provider = await start.provider();
  const action = fakeAction({ url: provider.url, contract: 'none' });
  const { client } = await start.worker([action], { databaseUrl });
  await sql(
    databaseUrl,
    `create table commits (setting text);
     create function spy() returns trigger language plpgsql as
       $$begin insert into commits values (current_setting('synchronous_commit')); return null; end$$;
     create constraint trigger spy after insert on onceward.events initially deferred for each row execute function spy()`,
  );

  await client.run(action, request());
  expect(await sql(databaseUrl, 'show synchronous_commit')).toEqual([{ synchronous_commit: 'off' }]);
  expect(await sql(databaseUrl, 'select * from commits')).toEqual(Array(3).fill({ setting: 'on' }));
  await expect(sql(databaseUrl, 'delete from onceward.events')).rejects.toThrow('append-only');
  expect(provider.count()).toBe(1);
});

test('bad requests are invalid_input, name the cause, and store nothing', async () => {
  const databaseUrl = await emptyDatabase();
  const provider = await start.provider();
  const ticket = fakeAction({ url: provider.url, contract: 'none' });
  const { client } = await start.worker([anything, ticket], { databaseUrl });
  const nested = (depth: number): unknown => (depth === 0 ? 1 : [nested(depth - 1)]);
  const cyclic: unknown[] = [];
  cyclic.push(cyclic);
  const doubled = (depth: number): unknown => (depth === 0 ? 1 : Array(2).fill(doubled(depth - 1)));

  const cases: [object, RegExp][] = [
    [{ key: undefined }, /key/],
    [{ key: '' }, /key: must not be empty/],
    [{ key: `${undefined}` }, /key: is a missing value/],
    [{ key: 'order-1\n' }, /key: .*white space/],
    [{ key: 'k'.repeat(256) }, /key: .*255/],
    [{ tenant: ' ' }, /tenant: must not be empty/],
    [{ tenant: 't'.repeat(256) }, /tenant: .*255/],
    [{ tenant: 'a\u0000' }, /tenant: .*NUL/],
    [{ wait: '20 secnds' }, /wait/],
    [{ afer: [] }, /afer/],
    [{ input: undefined }, /not plain JSON/],
    [{ input: { when: new Date() } }, /when is not plain JSON \(Date\)/],
    [{ input: { list: [NaN] } }, /list.0 is not plain JSON \(NaN\)/],
    [{ input: { big: 1n } }, /bigint/],
    [{ input: 'é'.repeat(600_000) }, /over 1 MiB/],
    [{ input: doubled(60) }, /over 1 MiB/],
    [{ input: nested(65) }, /64 levels/],
    [{ input: cyclic }, /refers to itself/],
    [{ metadata: { map: new Map() } }, /metadata.map/],
  ];
  for (const [change, message] of cases) {
    await expect(client.run(anything, { ...request(), ...change })).rejects.toMatchObject({
      code: 'invalid_input',
      message: expect.stringMatching(message),
    });
  }
  for (const target of ['printer', 'door']) {
    await expect(client.run(ticket, { ...request(target), key: undefined as never })).rejects.toThrow(/key/);
  }
  await expect(client.run(ticket, { ...request(), input: { target: 5 as never } })).rejects.toThrow(/input: target/);
  await expect(client.run(ticket, { ...request(), after: ['op_none'] })).rejects.toMatchObject({ code: 'not_found' });
  expect(await sql(databaseUrl, 'select from onceward.operations')).toHaveLength(0);
  expect(provider.count()).toBe(0);

  for (const input of [nested(64), 'x'.repeat(1024 * 1024 - 2)]) {
    const outcome = await client.run(anything, { ...request(), key: request().key.padEnd(255, 'k'), input });
    expect((await client.get(ref(outcome))).payload).toEqual(input);
  }
});

test("a repeat is answered even if today's schema rejects it", async () => {
  const client = await start.client();
  const call = request();
  const { operationId } = await client.submit(anything, call);
  const stricter = defineAction({ ...anything, input: z.never(), authorize: ({ input }) => 'target' in Object(input) });
  expect(await client.submit(stricter, call as never)).toMatchObject({ operationId, repeat: true });
});

test('list pages through a tenant, and evidence is bounded', async () => {
  const client = await start.client({ databaseUrl: await emptyDatabase() });
  const gated = defineAction({ ...anything, needsApproval: () => true });
  const calls = [request(), request(), request()];
  const ids = [];
  for (const call of calls) ids.push((await client.submit(gated, call)).operationId);
  await client.submit(gated, { ...request(), tenant: 'other' });

  for (const [filter, expected] of [
    [{}, [...ids].reverse()],
    [{ needsPerson: true }, ids],
  ] as const) {
    const first = await client.list({ ...filter, tenant, limit: 2 });
    const second = await client.list({ ...filter, tenant, limit: 2, cursor: first.cursor });
    expect([...first.operations, ...second.operations].map(({ operationId }) => operationId)).toEqual(expected);
    expect(second.cursor).toBeUndefined();
  }
  await expect(client.list({ tenant: undefined })).rejects.toMatchObject({ code: 'invalid_input' });

  await Promise.all(Array.from({ length: 200 }, (_, n) => client.submit(gated, { ...calls[0]!, toolCallId: `c${n}` })));
  expect((await client.explain({ tenant, operationId: ids[0]! })).evidence).toHaveLength(25);
  expect((await client.list({ identifier: 'c0' })).operations).toMatchObject([{ operationId: ids[0] }]);
});

test('an unreachable server or unknown namespace gets one line that says what to do', async () => {
  const gone = await start.provider();
  gone.refuseConnections();
  const address = new URL(gone.url).host;
  const { temporal } = servers.settings;
  const attempts = [
    [
      () => createClient({ databaseUrl: `postgres://me:hunter2@${address}/db` }),
      /^(?!.*hunter2).*check DATABASE_URL.*$/,
    ],
    [() => createWorker({ ...start.settings(), actions: [], temporal: { address } }), /^.*check TEMPORAL_ADDRESS.*$/],
    [
      () => createWorker({ ...start.settings(), actions: [], temporal: { ...temporal, namespace: 'nope' } }),
      /^.*namespace nope.*$/,
    ],
  ] as const;
  for (const [attempt, line] of attempts) {
    await expect(attempt()).rejects.toMatchObject({ code: 'unavailable', message: expect.stringMatching(line) });
  }
});
