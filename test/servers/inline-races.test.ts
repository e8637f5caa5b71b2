import { fakeAction, faults } from 'onceward/testing';
import { quickRetry, request, until, useFixtures } from '../support/core';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);

/** An action with which nobody goes for the fence until two have come that far. */
function meetingAtTheFence(url: string) {
  let arrivals = 0;
  const prepare = async () => {
    arrivals++;
    await until(() => arrivals >= 2);
    return undefined;
  };
  return fakeAction({ url, contract: 'none', prepare });
}

test('an inline caller and a worker that reach the fence together make one object', async () => {
  const provider = await start.provider({ keyRetention: 'none' });
  const action = meetingAtTheFence(provider.url);
  await start.worker([action]);
  const client = await start.client({ inline: true });

  const call = request();
  await client.submit(action, call);
  expect(await client.run(action, call)).toMatchObject({ status: 'succeeded', attempts: 1 });
  expect(provider.requests).toHaveLength(1);
});

test('two inline callers that reach the fence together make one object', async () => {
  const provider = await start.provider({ keyRetention: 'none' });
  const action = meetingAtTheFence(provider.url);
  const clients = [await start.client({ inline: true }), await start.client({ inline: true, temporal: false })];
  const call = request();
  const running = Promise.all(clients.map((client) => client.run(action, call)));
  expect(await running).toMatchObject(Array(2).fill({ status: 'succeeded', attempts: 1 }));
  expect(provider.requests).toHaveLength(1);
});

test('inline callers and a worker that race for new keys and their resends send each attempt once', async () => {
  const provider = await start.provider({ keyRetention: '24h' });
  const action = fakeAction({ url: provider.url, contract: { keyRetention: '24h' }, retry: quickRetry });
  const dropped = new Set<string | undefined>();
  provider.misbehave(({ key }) => (dropped.has(key) ? undefined : (dropped.add(key), faults.dropReply())));
  await start.worker([action]);
  const options = [{ inline: true }, { inline: true }, { inline: true, temporal: false }] as const;
  const clients = await Promise.all(options.map((each) => start.client(each)));

  const calls = Array.from({ length: 5 }, () => request());
  const outcomes = await Promise.all(calls.flatMap((call) => clients.map((client) => client.run(action, call))));
  expect(outcomes).toMatchObject(Array(15).fill({ status: 'succeeded', attempts: 2 }));
  expect(outcomes.filter(({ repeat }) => !repeat)).toHaveLength(5);
  expect([provider.requests.length, provider.count()]).toEqual([10, 5]);
});
