import { randomUUID } from 'node:crypto';
import type { Action, Client } from 'onceward';
import { fakeAction, faults } from 'onceward/testing';
import type { FakeActionOptions } from '../../src/testing/fake-action';
import { quickRetry, request, sql, tenant, until, useFixtures } from '../support/core';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);

// Longer than a test may take, so a call that waited it out would fail its test.
const wait = '1h';

async function setUp(options: Partial<FakeActionOptions> = {}) {
  const provider = await start.provider();
  const name = `send_${randomUUID().slice(0, 8)}`;
  return { provider, action: fakeAction({ url: provider.url, contract: 'none', name, retry: quickRetry, ...options }) };
}

function ask(client: Client, action: Action, options = { wait }) {
  const turn = client.turn({ tenant, conversationId: randomUUID(), requestId: randomUUID() });
  return turn.call(action, { target: randomUUID() }, options);
}

describe.each([{ inline: false }, { inline: true }])('a turn with inline: $inline', (settings) => {
  test('is told at once that it has not been sent, and why, and it is sent later', async () => {
    const paused = await setUp();
    const locked = await setUp({ prepare: () => Promise.reject(new Error('No credential')) });
    const throttled = await setUp();
    // Not the worker's own client, so that only the poll can end the wait.
    const client = await start.client(settings);
    await start.worker([paused.action, locked.action, throttled.action]);
    await client.pause({ action: paused.action.name, by: 'ada', force: true });
    throttled.provider.script(faults.status(429, { retryAfter: '10m' }));

    const all = [paused, locked, throttled];
    const answers = await Promise.all(all.map(({ action }) => ask(client, action)));
    expect(answers).toMatchObject([
      { status: 'pending', waiting: { why: 'paused' } },
      { status: 'pending', waiting: { why: 'prepare_failed' } },
      {
        status: 'pending',
        waiting: { why: 'backoff', until: expect.any(Number), message: expect.stringMatching('429') },
      },
    ]);
    expect(all.map(({ provider }) => provider.count())).toEqual([0, 0, 0]);

    await client.resume({ action: paused.action.name });
    await until(() => paused.provider.count() === 1);
  });

  test('waits out a short back-off', async () => {
    const { provider, action } = await setUp();
    const client = await start.client(settings);
    await start.worker([action]);
    provider.script(faults.status(429, { retryAfter: '1s' }));
    expect(await ask(client, action)).toMatchObject({ status: 'succeeded', attempts: 2 });
    expect(provider.count()).toBe(1);
  });
});

test('a turn is told that no worker runs, while run waits as long as it was asked to', async () => {
  const { provider, action } = await setUp();
  const client = await start.client();
  await client.pause({ action: action.name, by: 'ada', force: true });
  const running = client.run(action, request());
  expect(await ask(client, action)).toMatchObject({ status: 'pending', waiting: { why: 'unknown_action' } });

  await start.worker([action]);
  await until(async () =>
    (await client.list({ action: action.name })).operations.every(({ waiting }) => waiting?.why === 'paused'),
  );
  await client.resume({ action: action.name });
  expect((await running).status).toBe('succeeded');
  await until(() => provider.count() === 2);
});

test('an inline turn with no worker stays for a back-off that it can see out, since nobody else would', async () => {
  const { provider, action } = await setUp();
  const client = await start.client({ inline: true, temporal: false });
  provider.script(faults.status(429, { retryAfter: '3s' }));
  expect(await ask(client, action)).toMatchObject({ status: 'succeeded', attempts: 2 });

  provider.script(faults.status(429, { retryAfter: '2h' }));
  const answer = await ask(client, action);
  expect(answer).toMatchObject({ status: 'pending', waiting: { why: 'backoff' } });

  // 0.1 stores no back-off in a summary.
  const strip = `update onceward.operations set summary = (summary::jsonb - 'backoff')::json where id = $1`;
  await sql(servers.settings.databaseUrl, strip, [(answer as { operationId: string }).operationId]);
  expect((await client.verify()).mismatches).toEqual([]);
});
