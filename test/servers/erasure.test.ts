import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { defineAction, NoEffectError, protect, type Client } from 'onceward';
import type { TurnOptions } from '../../src/agents/turns/turn-state';
import { writeOf } from '../../src/agents/turns/turn';
import { chatUsers } from '../../src/ledger/migrations/007-identifiers';
import { ref, tenant, useFixtures } from '../support/core';
import { ownLedger } from '../support/ledger';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);
const ADA = 'ada@example.com';

const mail = defineAction({
  name: 'mail',
  input: z.object({ to: z.string(), how: z.enum(['ask', 'refused', 'lost', 'later']) }),
  target: ({ to, how }) => `${to} ${how}`,
  contract: 'none',
  needsApproval: ({ input }) => input.how === 'ask',
  async execute({ to, how }, { operationId }) {
    if (how === 'refused') throw new NoEffectError(`No mailbox ${to}`);
    if (how === 'lost') throw new Error(`Lost touch while sending to ${to}`);
    return { objectId: operationId, result: { to }, caveat: `Slow for ${to}`, processing: how === 'later' };
  },
});

async function setUp() {
  const { settings, query } = await ownLedger(start);
  const client = await start.client({ ...settings, temporal: false });
  async function tablesWith(text: string) {
    const tables = await query(`select tablename as name from pg_tables where schemaname = 'onceward' order by 1`);
    const selects = tables.map(({ name }) => `select '${name}' as name from onceward.${name} t where t::text ilike $1`);
    return (await query(selects.join(' union '), [`%${text}%`])).map(({ name }) => name).sort();
  }
  return { client, query, tablesWith };
}

function turnOf(client: Client, options: Partial<TurnOptions> = {}) {
  const ids = { conversationId: `chat of ${ADA} ${randomUUID()}`, requestId: `message of ${ADA} ${randomUUID()}` };
  return client.turn({ tenant, actor: ADA, subjects: [ADA], metadata: { email: ADA }, ...ids, ...options });
}

async function answerInChat(client: Client, approved: boolean, options?: Partial<TurnOptions>) {
  const consent = { answerTo: () => ({ approved, reason: `I am ${ADA}` }) };
  return turnOf(client, options).write({ ...writeOf(mail, { to: randomUUID(), how: 'ask' }, {}), consent });
}

const authorsOf = async (client: Client, outcome: object) =>
  (await client.events(ref(outcome))).flatMap((event) => ('by' in event && event.by) || []);

test('who approved, denied or withdrew a call in the chat is on its timeline until she is erased', async () => {
  const { client, tablesWith } = await setUp();
  const turn = turnOf(client, { actor: { id: ADA } });
  const withdrawn = await turn.call(mail, { to: ADA, how: 'ask' });
  await turn.cancel(ref(withdrawn as object).operationId);
  const outcomes = [withdrawn, await answerInChat(client, true), await answerInChat(client, false)];
  const authors = () => Promise.all(outcomes.map((outcome) => authorsOf(client, outcome)));
  expect(await authors()).toEqual([[ADA], [ADA], [ADA]]);

  expect(await client.erase({ tenant, subject: ADA })).toMatchObject({ erased: 3, left: [] });
  expect(await tablesWith(ADA)).toEqual([]);
  expect(await authors()).toEqual([['the user'], ['the user'], ['the user']]);
});

test.each([{ userId: ADA }, { sub: ADA }, { token: 'support-bot', user: ADA }])(
  'the timeline names the user who answered as the actor %j',
  async (actor) => {
    const { client } = await setUp();
    expect(await authorsOf(client, await answerInChat(client, true, { actor }))).toEqual([ADA]);
  },
);

test("erasing a user reaches another user's call that she withdrew", async () => {
  const { client, tablesWith } = await setUp();
  const bob = { tenant, conversationId: 'shared', requestId: 'first', actor: 'bob', subjects: ['bob'] };
  const asked = await client.turn(bob).call(mail, { to: 'carol', how: 'ask' });
  await turnOf(client, { conversationId: 'shared' }).cancel(ref(asked as object).operationId);
  expect(await client.erase({ tenant, subject: ADA })).toMatchObject({ erased: 1 });
  expect(await tablesWith(ADA)).toEqual([]);
});

test.each([ADA, { id: 7, email: 'Ada@Example.com' }])(
  'erasing an address reaches the calls of the actor %j',
  async (actor) => {
    const { client, tablesWith } = await setUp();
    await answerInChat(client, true, { actor, subjects: undefined });
    await turnOf(client, { actor, subjects: undefined }).call(mail, { to: 'carol', how: 'refused' });
    expect(await client.erase({ tenant, subject: ADA })).toMatchObject({ erased: 2 });
    expect(await tablesWith(ADA)).toEqual([]);
  },
);

test('no table keeps an erased address, however her operations went', async () => {
  const { client, tablesWith } = await setUp();
  const signed = { by: 'grace', reason: `Asked ${ADA}` };
  const run = (how: 'refused' | 'lost' | 'later') =>
    client.run(mail, { tenant, key: `${ADA} ${how}`, actor: ADA, subjects: [ADA], input: { to: ADA, how } });

  const refused = await run('refused');
  await client.cancel({ ...ref(await client.retry({ ...ref(refused), by: 'grace' })), ...signed });
  const lost = await run('lost');
  await client.reportFailure({ tenant, objectId: 'early', source: 'webhook', reason: `${ADA} bounced` });
  await client.reconcile({ ...ref(lost), ...signed, attempt: 1, decision: 'executed', objectId: 'early', result: ADA });
  const later = await run('later');
  await client.confirm({ ...ref(later), source: 'webhook', result: { to: ADA } });
  const send = async (input: { to: string; fails?: boolean }) => {
    if (input.fails) throw new Error(`Invalid address ${input.to}`);
    return input;
  };
  const tools = () => protect(turnOf(client, { subjects: undefined, actor: undefined }), { send });
  await tools().send({ to: ADA });
  await expect(tools().send({ to: ADA, fails: true })).rejects.toThrow('Invalid address');
  await client.list({ tenant, search: ADA });
  expect(await tablesWith(ADA)).toEqual(['details', 'requests']);

  expect(await client.erase({ tenant, subject: ADA })).toMatchObject({ erased: 6, left: [] });
  await client.reportFailure({ tenant, objectId: later.objectId!, source: 'webhook', reason: `${ADA} bounced` });
  expect(await tablesWith(ADA)).toEqual([]);
  expect((await client.list({ tenant, search: ADA })).operations).toEqual([]);
});

test('the upgrade moves the names that 0.2 put in events to where erasure reaches them', async () => {
  const { client, query, tablesWith } = await setUp();
  const call = () => turnOf(client).call(mail, { to: randomUUID(), how: 'ask' });
  const [inChat, withdrawn, byOperator] = [await call(), await call(), await call()];
  await client.approve({ ...ref(inChat as object), by: ADA, reason: 'Answered in the chat.', wait: 0 });
  await client.cancel({ ...ref(inChat as object), by: 'grace' });
  await client.cancel({ ...ref(withdrawn as object), by: ADA, reason: 'Withdrawn in its conversation.' });
  await client.deny({ ...ref(byOperator as object), by: 'grace', reason: 'No' });

  await query(chatUsers);
  expect(await authorsOf(client, inChat)).toEqual([ADA, 'grace']);
  await client.erase({ tenant, subject: ADA });
  expect(await tablesWith(ADA)).toEqual([]);
  expect(await authorsOf(client, byOperator)).toEqual(['grace']);
});
