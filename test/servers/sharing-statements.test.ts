import { Client as PgClient } from 'pg';
import { fakeAction } from 'onceward/testing';
import { ref, request, tenant, useFixtures } from '../support/core';
import { ledgerWithClock } from '../support/ledger';
import { useServers } from '../support/servers';

const start = useFixtures(useServers());
const many = <T>(count: number, make: (index: number) => Promise<T>) =>
  Promise.all(Array.from({ length: count }, (_, index) => make(index)));

async function setUp(prepareLedger = 'select') {
  const [provider, ledger] = await Promise.all([start.provider({ keyRetention: 'none' }), ledgerWithClock(start)]);
  await ledger.query(prepareLedger);
  const client = await start.client({ ...ledger.settings, inline: true, temporal: false });
  return { provider, ledger, client, action: fakeAction({ url: provider.url, contract: 'none' }) };
}

test('calls that come at once share commits, and a row that PostgreSQL refuses fails only its own call', async () => {
  const { provider, ledger, client, action } = await setUp(
    `alter table onceward.requests add check (payload not like '%poison%')`,
  );
  await many(20, () => client.run(action, request()));
  const [{ commits }] = await ledger.query('select count(distinct xmin::text)::int as commits from onceward.requests');
  expect(commits).toBeLessThan(20);

  const answers = await many(20, (index) =>
    client
      .run(action, { tenant, key: `key-${index}`, input: { target: index === 7 ? 'poison' : `target-${index}` } })
      .then(({ status }) => status)
      .catch(({ code }) => code),
  );
  expect(answers).toEqual(Array(20).fill('succeeded').with(7, 'unavailable'));
  expect(provider.count()).toBe(39);
});

test('after a long run of new calls, a repeat and a conflict are still known, and send nothing', async () => {
  const { provider, client, action } = await setUp();
  const call = request();
  const { operationId } = await client.run(action, call);
  await many(25, () => client.run(action, request()));
  expect(await client.run(action, call)).toMatchObject({ operationId, status: 'succeeded', repeat: true });
  await many(25, () => client.run(action, request()));
  await expect(client.run(action, { ...call, input: { target: 'other' } })).rejects.toMatchObject({
    code: 'conflict',
    operationId,
  });
  expect(provider.requests).toHaveLength(51);
});

test('a tenant whose name is SQL is only text to the locks', async () => {
  const { provider, client, action } = await setUp();
  const turn = () => client.turn({ tenant: `o'neil\\'); select "é" --`, conversationId: 'c', requestId: 'r' });
  await many(3, () => turn().call(action, { target: 't' }));
  expect(provider.count()).toBe(1);
});

test('a locked operation holds up no write but its own', async () => {
  const { ledger, client, action } = await setUp();
  const [locked, ...free] = await many(10, () => client.submit(action, request()));
  const gate = new PgClient(ledger.settings.databaseUrl);
  await gate.connect();
  await gate.query(`begin; select from onceward.operations where id = '${locked!.operationId}' for update`);

  const waiting = client.cancel(ref(locked!));
  const cancelled = await Promise.all(free.map((outcome) => client.cancel(ref(outcome))));
  expect(cancelled.map(({ status }) => status)).toEqual(Array(9).fill('cancelled'));
  expect(await client.get(ref(locked!))).toMatchObject({ status: 'pending' });
  await gate.end();
  expect(await waiting).toMatchObject({ status: 'cancelled' });
});

test.each(['read committed', 'repeatable read'])(
  'clients that race for the same operations make one object each, where the default is %s',
  async (level) => {
    const { provider, ledger, client, action } = await setUp(`do $$begin
      execute format('alter database %I set default_transaction_isolation = %L', current_database(), '${level}'); end$$`);
    const clients = [client, await start.client({ ...ledger.settings, inline: true, temporal: false })];
    const requests = Array.from({ length: 10 }, () => request());
    // Half exist already, so the race is at the fence; for the rest it is at the claim.
    await many(5, (index) => client.submit(action, requests[index]!));

    const outcomes = await many(60, (index) => clients[index < 30 ? 0 : 1]!.run(action, requests[index % 10]!));
    expect(outcomes).toMatchObject(Array(60).fill({ status: 'succeeded', attempts: 1 }));
    expect(provider.requests).toHaveLength(10);
    expect(await client.verify()).toMatchObject({ mismatched: 0 });
  },
);

describe('a fence that shares its commit with the claim', () => {
  test('is not stored while the action is paused', async () => {
    const { provider, client, action } = await setUp();
    await client.pause({ action: action.name, by: 'ada', force: true });
    const outcome = await client.run(action, { ...request(), wait: '500ms' });
    expect(outcome).toMatchObject({ status: 'pending', attempts: 0, error: { code: 'paused' } });
    expect(provider.requests).toHaveLength(0);
  });

  test.each([3_600_000, -3_600_000])("goes by the ledger's clock after that has moved by %i ms", async (shift) => {
    const { provider, ledger, client, action } = await setUp();
    await ledger.moveClock(shift);
    const outcome = await client.run(action, request());
    expect(outcome).toMatchObject({ status: 'succeeded', attempts: 1 });
    expect(provider.count()).toBe(1);
    const errors = (await client.events(ref(outcome))).map(({ at }) => Math.abs(at - shift - Date.now()));
    expect(Math.max(...errors)).toBeLessThan(600_000);
  });
});
