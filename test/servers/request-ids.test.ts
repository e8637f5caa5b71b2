// Two chats that use one request ID: either they both number their messages, or one message was delivered twice.
import { randomUUID } from 'node:crypto';
import { fakeAction } from 'onceward/testing';
import { call, useOffice, WAYS, type Way } from '../support/agents/office';
import { sql } from '../support/core';
import { useServers } from '../support/servers';

const servers = useServers();
const office = useOffice(servers);

const asAction: Way = async ({ client, provider }, ids, { finish }, steps) => {
  const [turn, action] = [client.turn(ids), fakeAction({ url: provider.url, contract: 'none', sharedTarget: true })];
  const shown = [];
  for (const { input } of steps.flat()) shown.push(await turn.call(action, { ...input, target: ids.tenant }));
  if (finish) await turn.finish();
  return shown;
};

const ways = [...WAYS.filter(([title]) => /hand-written|attempts/.test(title)), ['an action', asAction] as const];

describe.each(ways)('%s', (_, way) => {
  function chats() {
    const { tenant, post, made } = office.business(way);
    const chat = (actor?: string) => {
      const ids = { tenant, conversationId: randomUUID(), ...(actor && { actor }) };
      const run = { tools: { cancel: () => post('cancel') }, finish: true };
      return async (requestId: string, note = 'Cancel') =>
        (await way(office, { ...ids, requestId }, run, [[call('cancel', { note })]]))[0];
    };
    return { chat, tenant, count: () => made().length };
  }
  const repeat = { status: 'succeeded', repeat: true };
  const held = { status: 'refused', reason: 'held' };

  test('with two actors both run, message after message, and each is still regenerated safely', async () => {
    const { chat, count } = chats();
    const people = [chat('ada'), chat('bob'), chat('cy')];
    for (const say of people) for (const requestId of ['1', '2']) await say(requestId);
    expect(count()).toBe(6);
    for (const say of people)
      expect([await say('1'), await say('2', 'Reworded')]).toMatchObject([repeat, { reason: 'conflict' }]);
    expect(count()).toBe(6);
  });

  test('actors who arrive at once all run', async () => {
    const { chat, count } = chats();
    await Promise.all(['ada', 'bob', 'cy', 'di'].map((actor) => chat(actor)('1')));
    expect(count()).toBe(4);
  });

  test("a visitor's use of the ID does not join those who are signed in", async () => {
    const { chat, count } = chats();
    for (const actor of [undefined, 'ada', 'bob']) await chat(actor)('1');
    expect(count()).toBe(3);
  });

  test('with one actor it is a redelivery', async () => {
    const { chat, count } = chats();
    await chat('ada')('1');
    expect([await chat('ada')('1'), count()]).toMatchObject([repeat, 1]);
  });

  test.each([
    [undefined, undefined],
    ['ada', undefined],
  ])('with the actors %s and %s it is held, never "done", and the log names the cause', async (first, second) => {
    const { chat, count } = chats();
    await chat(first)('1');
    expect([await chat(second)('1'), count()]).toMatchObject([held, 1]);
    expect(office.logged).toContainEqual(expect.objectContaining({ msg: expect.stringContaining('same requestId') }));
  });

  test.each([
    ['0.2 noted', 'update onceward.turns set conversation = null, actor_hash = null where tenant = $1'],
    ['has been pruned', 'delete from onceward.turns where tenant = $1'],
  ])('under a request that %s, nobody is told of the write of another, and nothing runs twice', async (_, change) => {
    const { chat, tenant, count } = chats();
    const ada = chat('ada');
    await ada('1');
    await sql(servers.settings.databaseUrl, change, [tenant]);
    expect([await chat('bob')('1'), await ada('1'), count()]).toMatchObject([held, repeat, 1]);
  });
});

test('two people in one chat share its request, as when another resumes the run', async () => {
  const { tenant, post, made } = office.business(asAction);
  for (const actor of ['ada', 'bob']) {
    const ids = { tenant, conversationId: 'room', requestId: '1', actor };
    await ways[0]![1](office, ids, { tools: { cancel: () => post('cancel') } }, [[call('cancel')]]);
  }
  expect(made()).toHaveLength(1);
});
