import { quickRetry, tenant, useFixtures } from '../support/core';
import { operatorsLedger, refOf, refund, scripted } from '../support/operating';
import { useServers } from '../support/servers';

const start = useFixtures(useServers());
const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const BEGINNING = Date.parse('2026-06-01T12:10:00Z');

async function setUp() {
  const ledger = await operatorsLedger(start);
  await ledger.moveClock(BEGINNING - Date.now());
  return { ...ledger, today: async () => (await ledger.client.overview()).day.total };
}

test('operations are counted in the hour and day of their claim, by tenant or for all, also once erased', async () => {
  const { client, make, moveClock } = await setUp();
  for (const pause of [DAY, 5 * DAY, HOUR, 23 * HOUR, 0]) {
    await make({ target: 't' });
    await moveClock(pause);
  }
  await make({ target: 't', ends: 'failed' }, { tenant: 'globex' });
  await client.prune({ olderThan: '1h' });

  const { day, week } = await client.overview();
  expect(week.buckets.map(({ operations }) => operations)).toEqual([1, 0, 0, 0, 0, 2, 2]);
  expect(day.buckets.map(({ operations }) => operations)).toEqual([1, ...Array(22).fill(0), 2]);
  expect([week.buckets[0]?.from, day.buckets[0]?.from]).toEqual([
    Date.parse('2026-06-02'),
    Date.parse('2026-06-07T13:00Z'),
  ]);
  expect([week.total.operations, day.total.operations]).toEqual([5, 3]);
  expect((await client.overview({ tenant: 'globex' })).week.total.operations).toBe(1);
  expect((await client.overview({ tenant: 'initech' })).week.total).toEqual({
    operations: 0,
    stopped: { agent_loop: 0, replay: 0, delivery: 0 },
    settled: { withoutPerson: { count: 0 }, withPerson: { count: 0 } },
  });
  await expect(client.overview({ tenant: undefined })).rejects.toMatchObject({ code: 'invalid_input' });
});

test('each stopped duplicate is counted once, under its layer and in the hour when it came', async () => {
  const { client, make, moveClock, today } = await setUp();
  const turn = client.turn({ tenant, conversationId: 'chat', requestId: 'message' });
  const call = (toolCallId: string, note = 'same') => turn.call(refund, { target: 'pi_1', note }, { toolCallId });
  const made = refOf(await call('first'));
  await call('first');
  await call('second');
  await call('reworded', 'other');
  expect((await today()).stopped).toEqual({ agent_loop: 2, replay: 1, delivery: 0 });

  // Nobody looks at the overview between these hours.
  await call('second');
  await client.explain(made);
  await moveClock(HOUR);
  await call('second');
  for (let n = 0; n < 3; n++) await make({ target: 'pi_2' }, { key: 'job' });

  const { day } = await client.overview({ tenant });
  expect(day.buckets.slice(-2).map(({ stopped }) => stopped)).toEqual([
    { agent_loop: 2, replay: 2, delivery: 0 },
    { agent_loop: 0, replay: 3, delivery: 0 },
  ]);
  expect(day.total.operations).toBe(2);
  expect((await client.overview({ tenant: 'globex' })).day.total.stopped.replay).toBe(0);
});

test('a doubt is counted once when it ends, with or without a person, with the time that it took', async () => {
  const { client, make, moveClock, today } = await setUp();
  const findable = scripted('findable', {
    retry: quickRetry,
    lookup: async () => ({ found: true, objectId: 'found' }),
  });
  await make({ target: 'a', ends: 'unknown' }, {}, findable);
  await make({ target: 'no doubt', ends: 'failed' });
  const [quick, slow] = [await make({ target: 'b', ends: 'unknown' }), await make({ target: 'c', ends: 'unknown' })];
  await make({ target: 'still open', ends: 'unknown' });
  expect((await today()).settled).toMatchObject({ withoutPerson: { count: 1 }, withPerson: { count: 0 } });

  const decided = { tenant, attempt: 1, by: 'ada', reason: 'Looked', wait: 0 };
  await moveClock(10 * MINUTE);
  await client.reconcile({ ...decided, operationId: quick, decision: 'executed', objectId: 'one' });
  await moveClock(2 * HOUR);
  await client.reconcile({ ...decided, operationId: slow, decision: 'abandon' });
  const before = await client.overview();
  const { withoutPerson, withPerson } = before.day.total.settled;
  expect(before.day.buckets.slice(-3).map(({ settled }) => settled.withPerson.count)).toEqual([1, 0, 1]);
  expect([withoutPerson.meanTime!, withPerson.meanTime!].map((time) => Math.round(time / MINUTE))).toEqual([0, 70]);

  await client.confirm({ tenant, operationId: quick, objectId: 'two', source: 'webhook' });
  expect((await today()).settled).toEqual(before.day.total.settled);
});
