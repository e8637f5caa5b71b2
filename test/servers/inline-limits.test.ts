import { randomUUID } from 'node:crypto';
import { protect } from 'onceward/openai';
import { fakeAction } from 'onceward/testing';
import { ref, request, tenant, until, useFixtures } from '../support/core';
import { ledgerWithClock } from '../support/ledger';
import { useServers } from '../support/servers';

const start = useFixtures(useServers());
const alone = { inline: true, temporal: false } as const;
const names = () => ({ tenant, conversationId: randomUUID(), requestId: randomUUID() });

/** Work that stands for a dead caller's until the test ends. */
function hanging<Value>(value: Value) {
  let end!: () => void;
  const ended = new Promise<Value>((resolve) => (end = () => resolve(value)));
  start.defer(end);
  return jest.fn(() => ended);
}

test('a wrapped tool with no rule runs a hundred times in one request, and no more', async () => {
  const client = await start.client(alone);
  const file = jest.fn(async (_input: { n: number }) => 'filed');
  const tools = protect(client.turn(names()), { file });
  for (let n = 0; n < 100; n++) expect(await tools.file({ n })).toBe('filed');
  expect(await tools.file({ n: 100 })).toMatchObject({ status: 'refused', effect: 'none' });
  expect(file).toHaveBeenCalledTimes(100);
});

test('a wrapped tool with no rule has five minutes before it is in doubt', async () => {
  const ledger = await ledgerWithClock(start);
  const client = await start.client({ ...alone, ...ledger.settings });
  const slow = hanging('done');
  void protect(client.turn(names()), { slow }).slow(undefined);
  await until(() => slow.mock.calls.length > 0);
  const status = async () => (await client.list({ tenant })).operations[0]!.status;

  await ledger.moveClock(290_000);
  expect(await status()).toBe('pending');
  await ledger.moveClock(20_000);
  expect(await status()).toBe('unknown');
});

test("while Temporal is down, a dead caller's attempt still turns unknown, but nothing is closed as expired", async () => {
  const [ledger, gone] = await Promise.all([ledgerWithClock(start), start.provider()]);
  gone.refuseConnections();
  const reader = await start.client({ ...ledger.settings, temporal: { address: new URL(gone.url).host } });
  const caller = await start.client({ ...alone, ...ledger.settings });
  const action = fakeAction({ url: gone.url, contract: 'none', execute: hanging({}) });
  const [sent, unsent] = [
    await caller.run(action, { ...request(), wait: 300 }),
    await caller.submit(action, request()),
  ];

  await ledger.moveClock(2 * 86_400_000);
  const read = await Promise.all([sent, unsent].map((outcome) => reader.get(ref(outcome))));
  expect(read).toMatchObject([{ status: 'unknown', needsOperator: true }, { status: 'pending' }]);
  // Temporal's client is still retrying, and would throw from a timer if its channel were closed under it.
  await reader.close();
});
