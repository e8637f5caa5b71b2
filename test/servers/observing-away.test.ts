// Observing needs no ledger: calls go on while it is away, and what they did is stored once it is back.
import { randomUUID } from 'node:crypto';
import { protect, type Client } from 'onceward';
import { fakeAction, startSocketProxy } from 'onceward/testing';
import { sql, until, useFixtures } from '../support/core';
import { findings, observations } from '../support/observed';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);
let tenant: string;
beforeEach(() => void (tenant = randomUUID()));

/** A client that starts while its ledger drops every connection, or is silent. */
async function startAway(how: 'drop' | 'never') {
  const relay = await startSocketProxy(servers.settings.databaseUrl);
  start.defer(() => relay.stop());
  relay.intercept(async () => how);
  const client = await start.client({ databaseUrl: relay.url, temporal: false, observe: true });
  const comeBack = () => (relay.intercept(), relay.cut());
  start.defer(comeBack);
  return { client, comeBack };
}

const turnOf = (client: Client, requestId: string) =>
  client.turn({ tenant, actor: 'ada', conversationId: 'chat', requestId });
const send = (_: object) => 'sent';

test.each(['drop', 'never'] as const)('a whole turn needs no answer from the ledger (%s)', async (how) => {
  const { client, comeBack } = await startAway(how);
  async function converse() {
    for (const [request, isFinished] of [
      ['first', true],
      ['second', false],
      ['third', true],
    ] as const) {
      const turn = turnOf(client, request);
      await turn.seen();
      turn.recall([]);
      await protect(client.turn(turn.toJSON()), { send }).send({ to: 'bob@example.com' });
      if (isFinished) await client.turn(turn.toJSON()).finish();
    }
    return 'ended';
  }
  // No I/O can come before an immediate's callback has.
  expect(await Promise.race([converse(), new Promise(setImmediate)])).toBe('ended');

  comeBack();
  await until(async () => (await observations(tenant, client).catch(() => [])).length === 3);
  expect(findings(await observations(tenant, client))).toEqual(['ran', 'ran', 'held 1']);
});

test('calls beyond the budget of memory run, and are counted', async () => {
  const { client, comeBack } = await startAway('drop');
  const text = 'x'.repeat(900_000);
  for (let n = 0; n < 30; n++) expect(await protect(turnOf(client, `${n}`), { send }).send({ n, text })).toBe('sent');

  comeBack();
  const dropped = 'select action, count from onceward.observation_drops where tenant = $1';
  await until(async () => (await observations(tenant, client).catch(() => [])).length > 0);
  const rows = await observations(tenant, client);
  expect(await sql(servers.settings.databaseUrl, dropped, [tenant])).toEqual([
    { action: 'send', count: 30 - rows.length },
  ]);
  expect([rows.length, rows[0]!.input!.length]).toEqual([18, 4000]);
});

test('an erasure reaches what another process has yet to store', async () => {
  const { client, comeBack } = await startAway('drop');
  await protect(turnOf(client, 'first'), { send }).send({ to: 'bob@example.com' });
  await (await start.client({ temporal: false })).erase({ tenant, subject: 'bob@example.com' });
  comeBack();
  await until(async () => (await observations(tenant, client)).length > 0);
  expect(await observations(tenant, client)).toMatchObject([{ input: null, subjects: null }]);
});

test('an action is not sent without the ledger, and is once that is back', async () => {
  const { client, comeBack } = await startAway('drop');
  const provider = await start.provider();
  const action = fakeAction({ url: provider.url, contract: 'none' });
  const input = { target: tenant, amount: 1 };
  await expect(client.run(action, { tenant, key: 'a', input })).rejects.toMatchObject({ code: 'unavailable' });
  expect(await turnOf(client, 'first').call(action, input)).toMatchObject({ status: 'unknown' });
  expect(provider.count()).toBe(0);
  comeBack();
  expect(await client.run(action, { tenant, key: 'a', input })).toMatchObject({ status: 'succeeded' });
});

test('close stores what is waiting, and gives up on a ledger that is silent', async () => {
  const [{ client: cutOff }, client] = [
    await startAway('never'),
    await start.client({ temporal: false, observe: true }),
  ];
  for (const one of [cutOff, client, client]) await protect(turnOf(one, 'first'), { send }).send({});
  await Promise.all([cutOff.close(), client.close()]);
  expect(findings(await observations(tenant, await start.client({ temporal: false })))).toEqual(['ran', 'repeat 0']);
});
