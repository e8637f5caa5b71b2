// With no worker, an open operation moves only when a call comes back to it.
import { randomUUID } from 'node:crypto';
import type { Action, Client } from 'onceward';
import { fakeAction, faults, type FakeProvider } from 'onceward/testing';
import { writeOf } from '../../src/agents/turns/turn';
import { quickRetry, ref, request, tenant, until, useFixtures } from '../support/core';
import { useServers } from '../support/servers';

const start = useFixtures(useServers());
const alone = { inline: true, temporal: false } as const;

const turnIn = (client: Client, conversationId: string, requestId = randomUUID()) =>
  client.turn({ tenant, conversationId, requestId });

/** A turn's call that ends before its reply is lost, and so leaves doubt that a key could settle. */
async function leaveInDoubt(provider: FakeProvider, action: Action, chat: string, requestId = randomUUID()) {
  const client = await start.client(alone);
  const hold = faults.holdAfterCommit();
  provider.script({ ...hold, reply: 'drop' });
  await turnIn(client, chat, requestId).call(action, { target: chat, note: 'first' }, { wait: 1 });
  await hold.reached;
  hold.release();
  await client.close();
}

async function setUp() {
  const provider = await start.provider();
  const action = fakeAction({ url: provider.url, contract: { keyRetention: '24h' }, retry: quickRetry });
  return { provider, action, client: await start.client(alone), chat: randomUUID() };
}

test('a repeat makes the lookup that is due for an operation that waits for a person', async () => {
  const provider = await start.provider({ keyRetention: 'none', lookupLag: '1h' });
  const action = fakeAction({ url: provider.url, contract: 'none', lookup: true, retry: quickRetry });
  const client = await start.client(alone);
  const call = request();
  provider.script(faults.dropReply());
  expect(await client.run(action, call)).toMatchObject({ status: 'unknown', needsOperator: true });

  provider.advance('1h');
  await until(async () => (await client.run(action, call)).status === 'succeeded', 15_000);
  expect(await client.run(action, call)).toMatchObject({ needsOperator: false, objectId: provider.objects[0]!.id });
  expect(provider.requests).toHaveLength(1);
});

test.each([
  ['a run that is regenerated in other words', 'conflict'],
  ['"try again"', 'held'],
  ['"try again" in a new chat', 'held'],
])('%s settles the doubt that stands in its way, and is told how it ended', async (how, reason) => {
  const { provider, action, client, chat } = await setUp();
  const requestId = randomUUID();
  await leaveInDoubt(provider, action, chat, requestId);

  const turn = turnIn(client, how.includes('new chat') ? 'new' : chat, reason === 'conflict' ? requestId : undefined);
  const answer = await turn.call(action, { target: chat, note: 'second' });
  expect(answer).toMatchObject({ status: 'refused', reason, earlier: { status: 'succeeded' } });
  expect(provider.objects).toMatchObject([{ note: 'first' }]);
  expect(provider.requests.map(({ body }) => JSON.parse(body).note)).toEqual(['first', 'first']);
});

test('a call does not send what its model is about to be told that it can withdraw', async () => {
  const { provider, action, client, chat } = await setUp();
  const first = await start.client(alone);
  const hold = faults.holdBeforeCommit();
  provider.script({ ...hold, ...faults.status(429) });
  await turnIn(first, chat).call(action, { target: chat, note: 'first' }, { wait: 1 });
  await hold.reached;
  hold.release();
  await first.close();

  const write = writeOf(action, { target: chat, note: 'second' }, {});
  const answer = await turnIn(client, chat).write({ ...write, canCancel: true });
  expect(answer).toMatchObject({ reason: 'held', message: expect.stringContaining('cancel_action') });
  expect(await client.cancel(ref(answer.earlier!))).toMatchObject({ status: 'cancelled' });
  expect(provider.count()).toBe(0);
});
