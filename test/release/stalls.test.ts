import { setTimeout as sleep } from 'node:timers/promises';
import { UncertainError } from 'onceward';
import { fakeAction, faults } from 'onceward/testing';
import { eventTypes, hasTemporal, quickRetry, ref, request, until, useFixtures } from '../support/core';
import { ledgerWithClock } from '../support/ledger';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);

/** A worker with no Temporal goes by the ledger's clock, and needs no waking. */
const wake = async ({ operationId }: { operationId: string }) =>
  hasTemporal && servers.temporal.client.workflow.getHandle(operationId).signal('reconcile');

test('an operation whose prerequisite has succeeded expires, though prepare never lets it reach the fence', async () => {
  const provider = await start.provider();
  const first = fakeAction({ url: provider.url, contract: 'none' });
  const prepare = () => Promise.reject(new Error('No credential'));
  const second = fakeAction({ url: provider.url, contract: 'none', name: 'second', startWithin: '1s', prepare });
  const { client } = await start.worker([first, second]);

  const after = [(await client.run(first, request())).operationId];
  const outcome = await client.run(second, { ...request(), after, wait: '15s' });
  expect(outcome).toMatchObject({ status: 'failed', error: { code: 'expired' } });
  expect(provider.count()).toBe(1);
});

test('a paused action whose prepare fails every other time adds one event', async () => {
  const provider = await start.provider();
  let tries = 0;
  const prepare = async () => (++tries % 2 ? Promise.reject(new Error('Flaky')) : undefined);
  const action = fakeAction({ url: provider.url, contract: 'none', name: 'flaky', prepare });
  const { client } = await start.worker([action]);
  await client.pause({ action: 'flaky', by: 'ada', force: true });

  const outcome = await client.submit(action, request());
  await until(async () => (await wake(outcome), await sleep(300), tries >= 5));
  expect(await eventTypes(client, outcome)).toEqual(['claimed', 'stalled']);
  expect(await client.get(ref(outcome))).toMatchObject({ error: { code: 'paused' } });
});

test('nothing is resent, or said not to have happened, while an execute that ignores its signal still runs', async () => {
  const provider = await start.provider({ keyRetention: 'none' });
  const contract = { keyRetention: 'none', absenceProvenAfter: 0, settleTime: 0 };
  const options = { url: provider.url, contract, lookup: true, timeout: '1s', retry: quickRetry };
  const plain = fakeAction(options);
  let letThrough!: () => void;
  const rateLimiter = new Promise<void>((resolve) => (letThrough = resolve));
  let executions = 0;
  const action = fakeAction({
    ...options,
    async execute(input, context) {
      if (++executions === 1) await rateLimiter;
      return plain.execute(input, { ...context, signal: new AbortController().signal });
    },
  });
  const { client } = await start.worker([action]);

  const outcome = await client.submit(action, request());
  const lookups = async () => (await eventTypes(client, outcome)).filter((type) => type === 'lookup_missed').length;
  await until(async () => executions > 1 || (await lookups()) >= 2);
  const { refusedDecisions } = await client.explain(ref(outcome));
  letThrough();
  await until(async () => provider.count() === executions && (await client.get(ref(outcome))).status === 'succeeded');

  expect(provider.count()).toBe(1);
  expect(refusedDecisions).toMatchObject({ resend: expect.stringContaining('may still land') });
});

test("a step back of the ledger's clock stops resends under a key that may have been forgotten", async () => {
  const ledger = await ledgerWithClock(start);
  const provider = await start.provider({ keyRetention: '10s' });
  const retry = { initialDelay: '4s', maxDelay: '4s' };
  const action = fakeAction({ url: provider.url, contract: { keyRetention: '10s' }, timeout: '2s', retry });
  const { client } = await start.worker([action], ledger.settings);
  provider.script(faults.dropReply());
  const outcome = await client.submit(action, request());
  await until(async () => (await client.get(ref(outcome))).status === 'unknown');

  // The clock loses 15 seconds, the workflow looks at it, and then 15 seconds pass for both ledger and provider.
  await ledger.moveClock(-15_000);
  await client.recheck({ ...ref(outcome), by: 'ada' });
  await ledger.moveClock(15_000);
  provider.advance('15s');

  const ended = await client.wait(ref(outcome));
  expect(provider.count()).toBe(1);
  expect(ended).toMatchObject({ status: 'unknown', needsOperator: true, error: { code: 'clock_stepped' } });
});

test('doubt reaches a person although every lookup asks for a wait of years', async () => {
  const ledger = await ledgerWithClock(start);
  const provider = await start.provider({ keyRetention: 'none' });
  const action = fakeAction({
    url: provider.url,
    contract: { keyRetention: 'none', absenceProvenAfter: 0 },
    retry: { ...quickRetry, maxAttempts: 1 },
    lookup: () => Promise.reject(new UncertainError('Slow down', { retryAfter: '5y' })),
  });
  const { client } = await start.worker([action], ledger.settings);
  provider.script(faults.dropReply());
  const outcome = await client.submit(action, request());

  for (let made = 1; made <= 3; made++) {
    await until(
      async () => (await eventTypes(client, outcome)).filter((type) => type === 'lookup_missed').length >= made,
      15_000,
    );
    await ledger.moveClock(3_601_000);
    await wake(outcome);
  }
  expect(await client.wait(ref(outcome))).toMatchObject({ status: 'unknown', needsOperator: true });
});
