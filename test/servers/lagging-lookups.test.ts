// Doubt that may yet settle itself waits a short time before anyone is paged, and no longer.
import { randomUUID } from 'node:crypto';
import { protect, type Client } from 'onceward';
import { fakeAction, faults } from 'onceward/testing';
import { createWorker } from 'onceward/worker';
import type { FakeActionOptions } from '../../src/testing/fake-action';
import { withClocksStopped } from '../support/clocks';
import { eventTypes, ref, request, tenant, until, useFixtures } from '../support/core';
import { ledgerWithClock } from '../support/ledger';
import { useServers } from '../support/servers';

const start = useFixtures(useServers());

/** The latest that a person is asked, after the first lookup has missed. */
const BOUND = 30_000;
const WAYS = [
  ['Temporal', {}],
  ['PostgreSQL alone', { temporal: false }],
] as const;

async function setUp(options: Partial<FakeActionOptions> = {}) {
  const ledger = await ledgerWithClock(start);
  const provider = await start.provider({ keyRetention: 'none', lookupLag: '1h' });
  provider.script(faults.dropReply());
  return { ...ledger, provider, action: fakeAction({ url: provider.url, contract: 'none', lookup: true, ...options }) };
}

const inInbox = async (client: Client) => (await client.inbox()).operations.map(({ operationId }) => operationId);

const firstMiss = (client: Client) =>
  until(async () => {
    const [operation] = (await client.list({ tenant })).operations;
    return operation && (await eventTypes(client, operation)).includes('lookup_missed') && operation;
  });

describe.each(WAYS)('with %s', (_name, way) => {
  test('a worker waits for a lookup that lags, and its caller hears of the success', async () => {
    const { provider, action, settings } = await setUp();
    const { client } = await start.worker([action], { ...settings, ...way, inline: false });
    const running = client.run(action, request());
    const doubt = await firstMiss(client);
    provider.advance('1h');

    expect(await running).toMatchObject({ status: 'succeeded', attempts: 1 });
    expect(await eventTypes(client, doubt)).not.toContain('operator_needed');
    expect(provider.requests).toHaveLength(1);
  });

  test('doubt reaches the inbox in time though its caller has left and no worker runs', async () => {
    const { action, settings, moveClock } = await setUp();
    const client = await start.client({ ...settings, ...way, inline: true });
    // The caller has time for one lookup, and not for the pause before the next.
    const [doubt] = await withClocksStopped(() =>
      Promise.all([client.run(action, { ...request(), wait: 700 }), firstMiss(client)]),
    );
    await client.context.steps.ended();
    expect(await client.get(ref(doubt))).toMatchObject({ status: 'unknown', effect: 'possible', needsOperator: false });
    expect(await inInbox(client)).toEqual([]);

    await moveClock(BOUND);
    expect(await until(async () => (await inInbox(client))[0], 5000)).toBe(doubt.operationId);
    expect(await client.get(ref(doubt))).toMatchObject({ needsOperator: true, error: { code: 'no_keys' } });
  });
});

test('a worker that cron starts long afterwards looks once more before it asks', async () => {
  const { provider, action, settings, moveClock } = await setUp();
  const worker = await createWorker({ ...start.settings(), ...settings, temporal: false, actions: [action] });
  start.defer(() => worker.shutdown());
  const { client } = worker;
  provider.script(faults.loseRequest());
  const made = await client.submit(action, request());
  await worker.runOnce();
  const lost = await client.submit(action, request());
  await worker.runOnce();

  provider.advance('1h');
  await moveClock(10 * BOUND);
  await worker.runOnce();
  expect((await eventTypes(client, made)).slice(-2)).toEqual(['lookup_missed', 'lookup_found']);
  expect(await inInbox(client)).toEqual([lost.operationId]);
  expect([provider.requests.length, provider.count()]).toEqual([2, 1]);
});

test('a lookup that does not answer keeps nobody waiting, and its late answer still counts', async () => {
  let answerLate!: (answer: { found: true }) => void;
  const answers = [{ found: false as const }, new Promise<{ found: true }>((resolve) => (answerLate = resolve))];
  const { action, settings } = await setUp({ lookup: async () => answers.shift()!, retry: { initialDelay: 10 } });
  const { client } = await start.worker([action], settings);
  const doubt = await client.run(action, { ...request(), wait: '20s' });
  answerLate({ found: true });
  expect(doubt).toMatchObject({ status: 'unknown', needsOperator: true, error: { code: 'no_keys' } });
  await until(async () => (await client.get(ref(doubt))).status === 'succeeded');
});

describe('a wrapped tool whose lookup lags', () => {
  async function wrap(contract: FakeActionOptions['contract'] = 'none') {
    const { provider, settings, moveClock } = await setUp();
    const client = await start.client({ ...settings, temporal: false });
    const body = JSON.stringify({ target: 'order', amount: 100 });
    const headers = { 'content-type': 'application/json' };
    const pay = async (_input: object) =>
      (await fetch(`${provider.url}/objects`, { method: 'POST', headers, body })).json();
    const index = { hasCaughtUp: false };
    const where = { tenant, conversationId: randomUUID(), requestId: randomUUID() };
    function call({ isStopped = false } = {}) {
      const run = new AbortController();
      async function lookup() {
        if (isStopped) run.abort();
        return { found: index.hasCaughtUp && provider.count() > 0 };
      }
      const tools = protect(client.turn(where), { pay }, { pay: { contract, lookup } });
      return tools.pay({}, { toolCallId: 'call_1', signal: run.signal });
    }
    return { provider, client, moveClock, index, call };
  }

  test.each([
    ['no promise', 'none'],
    ['proof of absence only after its call', { keyRetention: 'none', absenceProvenAfter: '1h' }],
  ] as const)('with %s is looked up again by its own call', async (_name, contract) => {
    const { provider, client, index, call } = await wrap(contract);
    const calling = call();
    const doubt = await firstMiss(client);
    index.hasCaughtUp = true;

    expect(await calling).toMatchObject({ status: 'succeeded' });
    expect(await eventTypes(client, doubt)).not.toContain('operator_needed');
    expect(provider.requests).toHaveLength(1);
  });

  async function leftInDoubt() {
    const wrapped = await wrap();
    const doubt = await wrapped.call({ isStopped: true });
    return { ...wrapped, doubt };
  }

  test('is settled by a repeat that comes soon after its call has ended, and nobody is paged', async () => {
    const { provider, client, index, call, doubt } = await leftInDoubt();
    expect(await client.get(ref(doubt))).toMatchObject({ needsOperator: false, error: { code: 'call_over' } });
    expect(doubt.message).toContain('not confirmed');

    index.hasCaughtUp = true;
    expect(await call()).toMatchObject({ status: 'succeeded' });
    expect(await eventTypes(client, doubt)).not.toContain('operator_needed');
    expect(provider.requests).toHaveLength(1);
  });

  test('reaches the inbox in time, however often the call is repeated', async () => {
    const { client, moveClock, call, doubt } = await leftInDoubt();
    await moveClock(BOUND / 2);
    expect(await call({ isStopped: true })).toMatchObject({ status: 'unknown', needsOperator: false });
    await moveClock(BOUND / 2);
    expect(await until(async () => (await inInbox(client))[0], 5000)).toBe(doubt.operationId);
  });
});
