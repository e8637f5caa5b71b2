import { once } from 'node:events';
import { fakeAction, faults } from 'onceward/testing';
import { quickRetry, ref, request, sql, until, useFixtures } from '../support/core';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);
const query = (text: string) => sql(servers.settings.databaseUrl, text);

test('two workers with no Temporal, one killed midway, send nothing twice and leave nothing behind', async () => {
  const [keyless, keyed] = [
    await start.provider({ keyRetention: 'none' }),
    await start.provider({ keyRetention: '24h' }),
  ];
  const shared = { retry: quickRetry, timeout: '3s', withoutTemporal: true };
  const provable = { keyRetention: 'none', absenceProvenAfter: '200ms', settleTime: 0 };
  const options = [
    { ...shared, name: 'keyed', url: keyed.url, contract: { keyRetention: '24h' } },
    { ...shared, name: 'looked_up', url: keyless.url, contract: provable, lookup: true },
    { ...shared, name: 'limited', url: keyless.url, contract: provable, lookup: true, limit: { concurrency: 4 } },
  ];
  const actions = options.map(({ withoutTemporal: _, ...each }) => fakeAction(each));
  const client = await start.client({ temporal: false });
  const submit = (count: number) =>
    Promise.all(Array.from({ length: count }, (_, index) => client.submit(actions[index % 3]!, request())));

  // The first worker dies with requests in flight: some that the provider has done, and some that it never will.
  const first = await start.workerProcess(...options);
  let sent = 0;
  for (const provider of [keyed, keyless]) {
    provider.misbehave(() => ({ commit: ++sent % 2 === 0, reply: 'never' }));
  }
  const early = await submit(60);
  await until(() => sent >= 30);
  first.kill('SIGSTOP');
  for (const provider of [keyed, keyless])
    provider.misbehave(() => (++sent % 7 === 0 ? faults.dropReply() : undefined));
  await start.workerProcess(...options);
  const all = [...early, ...(await submit(90))];
  first.kill('SIGKILL');
  await once(first, 'exit');

  await until(
    async () => (await query('select from onceward.operations where closed_at is null')).length === 0,
    80_000,
  );
  const outcomes = await Promise.all(all.map((each) => client.get(ref(each))));
  expect(outcomes.filter(({ status, needsOperator }) => status !== 'succeeded' || needsOperator)).toEqual([]);
  const made = [...keyed.objects, ...keyless.objects].map(({ operationId }) => operationId);
  expect(made.sort()).toEqual(all.map(({ operationId }) => operationId).sort());
  expect(
    (await query(`select from onceward.events where fact->>'type' = 'attempt_expired'`)).length,
  ).toBeGreaterThanOrEqual(30);
  expect(await query('select id from onceward.operations where due_at is not null')).toEqual([]);
  expect(await client.verify()).toMatchObject({ mismatches: [] });
});
