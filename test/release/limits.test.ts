import { setTimeout as sleep } from 'node:timers/promises';
import { fakeAction, faults } from 'onceward/testing';
import { backUp } from '../support/backup';
import { quickRetry, ref, request, sql, until, useFixtures } from '../support/core';
import { watchInFlight } from '../support/limits';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);
const contract = { keyRetention: '24h' };

test("a killed worker's slots stay taken while its requests may be out, and then come back", async () => {
  const provider = await start.provider();
  const options = {
    url: provider.url,
    name: 'killed',
    contract,
    timeout: '6s',
    retry: quickRetry,
    limit: { concurrency: 3 },
  };
  const action = fakeAction(options);
  const doomed = await start.workerProcess(options);
  const client = await start.client();
  const inFlight = watchInFlight(provider, 5000);
  const outcomes = await Promise.all(Array.from({ length: 8 }, () => client.submit(action, request())));
  await until(() => inFlight.now === 3);
  doomed.kill('SIGKILL');

  const caller = await start.client({ inline: true });
  const inline = caller.run(action, { ...request(), wait: '2m' });
  await Promise.all([start.worker([action]), start.worker([action])]);
  await until(() => provider.count() >= 3);
  expect(inFlight.most).toBe(3);

  const afterwards = watchInFlight(provider, 1000);
  expect(await inline).toMatchObject({ status: 'succeeded' });
  for (const outcome of outcomes) await until(async () => (await client.get(ref(outcome))).status === 'succeeded');
  expect(afterwards.most).toBe(3);
  expect(provider.count()).toBe(9);
}, 180_000);

test('the workflow of an operation that waits for its limit does nothing meanwhile', async () => {
  const provider = await start.provider();
  const action = fakeAction({ url: provider.url, name: 'idle', contract, limit: { rate: '1/h' } });
  const { client } = await start.worker([action]);
  await client.run(action, request());
  const waiting = await client.submit(action, request());
  const history = async () =>
    (await servers.temporal.client.workflow.getHandle(waiting.operationId).fetchHistory()).events!;

  await until(async () => (await history()).some((event) => event.timerStartedEventAttributes));
  const { length } = await history();
  await sleep(8000);
  expect(await history()).toHaveLength(length);
  expect(await client.get(ref(waiting))).toMatchObject({ attempts: 0, waiting: { why: 'limit' } });
});

test('an operation that a restore puts back in the queue is not sent a second time', async () => {
  const provider = await start.provider({ keyRetention: 'none' });
  const action = fakeAction({ url: provider.url, name: 'restored', contract: 'none', limit: { concurrency: 1 } });
  const hold = faults.holdBeforeCommit();
  provider.script(hold);
  const worker = await start.worker([action]);
  const { client } = worker;
  await client.submit(action, request());
  await hold.reached;
  const queued = await client.submit(action, request());
  await until(async () => (await client.get(ref(queued))).waiting);
  const restore = await backUp(servers.settings.databaseUrl);
  hold.release();
  await servers.temporal.client.workflow.getHandle(queued.operationId).result();
  await worker.shutdown();

  await restore();
  // As if the slot and the lease in the backup had lapsed.
  await sql(
    servers.settings.databaseUrl,
    'update onceward.permits set busy_until = null; update onceward.operations set taken_until = null',
  );
  const restored = (await start.worker([action])).client;
  await until(async () => (await restored.get(ref(queued))).status === 'unknown');
  expect(provider.count()).toBe(2);
});
