// `protect` from onceward/mcp, over Streamable HTTP with the official client.
import { CROSSING } from '../../src/agents/mcp/writes/requests';
import { answerIn, says } from '../support/agents/proxy';
import { useProtectedServers, wordsIn, type HostOptions } from '../support/agents/protected';
import { shopListener, text, WAYS, type Setting, type Way } from '../support/agents/protected-shop';
import { withClocksStopped, withTimersHeld } from '../support/clocks';
import { silent, sql, until } from '../support/core';

const { servers, start, clients, serve, connectTo, inTurn, scene } = useProtectedServers();

async function shop(way: Way, options: Partial<Setting> = {}) {
  const stage = await scene();
  const server = await serve(shopListener(way, { ...stage.setting, ...options }));
  const as = (token?: string, host?: HostOptions) =>
    connectTo(server.url, token, { modern: way === 'no handshake', ...host });
  const hasEnded = () => until(async () => (await stage.statuses()).every((status) => status !== 'pending'));
  return { ...stage, as, hasEnded };
}

describe.each(WAYS)('%s', (way) => {
  test('a quiet day loses no write and pages nobody', async () => {
    const { as, made, statuses, setting } = await shop(way);
    const { call, host } = await as('ada');
    const { tools } = await host.listTools();
    const withAgain = tools.filter(({ inputSchema }) => inputSchema.properties?.onceward_again).map(({ name }) => name);
    expect(withAgain).toEqual(['order', 'insist', 'invoice', 'throws']);

    expect(await call('order', 'lamp')).toMatchObject(text('Ordered lamp as #1'));
    expect(await call('order', 'unicorn')).toMatchObject({ ...text('No such item'), isError: true });
    expect(wordsIn(await call('order', 7))).toMatch(/Input validation error/);
    expect(await call('order', 'desk')).toMatchObject(text('Ordered desk as #2'));
    await Promise.all(['a', 'b', 'c'].map((item) => call('order', item)));
    expect((await call('invoice', 'lamp')).structuredContent).toEqual({ of: 'lamp' });
    for (const name of ['look', 'look', 'set', 'set']) await call(name, name, { again: '' });
    const { again } = answerIn(await call('order', 'lamp'));
    expect(await call('order', 'lamp', { again })).toMatchObject(text('Ordered lamp as #11'));
    expect(answerIn(await call('order', 'lamp', { again }))).toMatchObject({ status: 'refused', reason: 'held' });

    expect(made.toSorted()).toEqual(['a', 'b', 'c', 'desk', 'lamp', 'lamp', 'lamp', 'look', 'look', 'set', 'set']);
    expect((await statuses()).filter((status) => status !== 'succeeded')).toEqual(['errored', 'failed']);
    expect((await setting.client.list({ tenant: setting.tenant, needsOperator: true })).operations).toEqual([]);
  });

  test('a client that times out and calls again makes one object, however it words the call', async () => {
    const { as, made, holdNext, timesOut, hasEnded, statuses } = await shop(way);
    const { call } = await as('ada');
    const release = holdNext();
    await timesOut((options) => call('order', 'lamp', options));
    const meanwhile = answerIn(await call('order', 'a lamp'));
    expect(meanwhile).toMatchObject({ status: 'refused', earlier: { status: 'pending' } });
    release();
    await hasEnded();

    expect(wordsIn(await call('order', 'lamp'))).toContain('Ordered lamp as #1');
    expect([made, await statuses()]).toEqual([['lamp'], ['succeeded']]);
  });

  test.each(['timeout', 'connection'])('a result that was lost with a %s holds a reworded call once', async (loss) => {
    const { as, made, holdNext, timesOut, hasEnded } = await shop(way);
    const { call, host } = await as('ada');
    const release = holdNext();
    if (loss === 'timeout') await timesOut((options) => call('order', 'lamp', options));
    else {
      call('order', 'lamp').catch(() => {});
      await until(() => made.length === 1);
      await host.close();
    }
    const next = await as('ada');
    // This uses up the lost call's ID. With no session, a write under it so soon might be taken for the cancelled one.
    await next.call('look', 'unicorn');
    release();
    await hasEnded();

    const held = answerIn(await next.call('order', 'a lamp'));
    expect(held).toMatchObject({ reason: 'held', earlier: { status: 'succeeded', sent: { item: 'lamp' } } });
    await next.call('order', 'desk');
    expect(made).toEqual(['lamp', 'desk']);
  });

  test('two people of one app neither see nor hold each other, and a new token changes nothing', async () => {
    const { as, made, dropNext, holdNext, setting, operations } = await shop(way);
    const [ada, bob] = [await as('ada.first'), await as('bob.first')];
    const release = holdNext();
    const slow = ada.call('order', 'lamp');
    await until(() => made.length === 1);
    expect(await bob.call('order', 'lamp')).toMatchObject(text('Ordered lamp as #2'));
    release();
    expect(await slow).toMatchObject(text('Ordered lamp as #1'));

    const offer = answerIn(await (await as('ada.second')).call('order', 'lamp'));
    expect(offer.earlier.result).toMatchObject(text('Ordered lamp as #1'));
    const stolen = answerIn(await bob.call('order', 'lamp', { again: offer.again }));
    expect(stolen.earlier.result).toMatchObject(text('Ordered lamp as #2'));

    dropNext();
    expect(answerIn(await ada.call('order', 'desk'))).toMatchObject({ status: 'unknown' });
    expect(await bob.call('order', 'desk')).toMatchObject(text('Ordered desk as #4'));
    expect(answerIn(await ada.call('order', 'desk'))).toMatchObject({ status: 'unknown', repeat: true });
    expect(made).toEqual(['lamp', 'lamp', 'desk', 'desk']);
    const stored = (await operations()).map(({ operationId }) =>
      setting.client.get({ tenant: setting.tenant, operationId }),
    );
    expect((await Promise.all(stored)).map(({ actor }) => actor)).toEqual(['ada', 'bob', 'ada', 'bob']);
  });

  test('a request that names nobody may read, and is told why it may not write', async () => {
    const { as, made } = await shop(way);
    for (const [token, why] of [
      [undefined, /has no authInfo.*give protect\(\) an actor/],
      ['nobody', /has no sub or userId/],
    ] as const) {
      const { call } = await as(token);
      const result = await call('order', 'lamp');
      expect([result.isError, answerIn(result).message]).toEqual([true, expect.stringMatching(why)]);
      await call('look', 'look');
    }
    expect(made).toEqual(['look', 'look']);
  });
});

describe.each(['no handshake', 'sdk 1, stateless'] as const)('how a call ends, with %s', (way) => {
  test('a hidden resend is stopped', async () => {
    const { as, made, dropNext } = await shop(way);
    dropNext();
    expect(answerIn(await (await as('ada')).call('insist', 'lamp'))).toMatchObject({ status: 'unknown' });
    expect(made).toEqual(['lamp']);
  });

  test("a tool's error is judged by its class and its cause, and no token is stored", async () => {
    const { as, statuses } = await shop(way);
    const token = 'cy.a-secret-of-some-length';
    const result = await (await as('ada')).call('throws', 'nothing done');
    expect(result).toMatchObject({ ...text('Could not save'), isError: true });
    await (await as('bob')).call('throws', 'reset');
    const { call } = await as(token);
    expect(await call('throws', 'no error')).toMatchObject(text(`Sent with ${token}`));
    await call('throws', 'token');
    expect(await statuses()).toEqual(['failed', 'unknown', 'succeeded', 'unknown']);

    const { databaseUrl } = servers.settings;
    const [{ all }] = await sql(databaseUrl, `select schema_to_xml('onceward', true, false, '')::text as all`);
    expect(all).toContain('Timed out with [redacted]');
    expect(all).not.toContain('a-secret');
  });

  test('every answer of a tool with an output schema reaches the client', async () => {
    const { as, made, holdNext, hasEnded } = await shop(way, { wait: 300 });
    const { call } = await as('ada');
    const release = holdNext();
    expect(answerIn(await call('invoice', 'lamp'))).toMatchObject({ status: 'pending' });
    release();
    await hasEnded();
    expect((await call('invoice', 'lamp')).structuredContent).toEqual({ of: 'lamp' });
    expect(answerIn(await call('invoice', 'lamp'))).toMatchObject({ again: expect.any(String) });
    await call('invoice', 'misshapen');
    await hasEnded();
    expect(answerIn(await call('invoice', 'misshapen'))).toMatchObject({ status: 'unknown' });
    expect(made).toEqual(['lamp', 'misshapen']);
  });
});

test.each(['no handshake', 'sessions', 'sdk 1, sessions'] as const)('with %s, the user is asked', async (way) => {
  const { as, made } = await shop(way);
  const answers = ['no', 'yes'];
  const user = jest.fn(() => says(answers.shift()!));
  const { call } = await as('ada', { user });
  await call('order', 'lamp');
  expect(answerIn(await call('order', 'lamp')).message).toMatch(/chose not to do it again/);
  expect(await call('order', 'lamp')).toMatchObject(text('Ordered lamp as #2'));
  expect(user.mock.calls).toEqual(Array(2).fill([expect.stringMatching(/already done.*Do it again\?/)]));
  expect(made).toEqual(['lamp', 'lamp']);
});

test.each(['no handshake', 'sessions'] as const)(
  'with %s, a host that declines by itself gets an offer',
  async (way) => {
    const { as, made } = await shop(way);
    const { call } = await as('ada', { user: () => ({ action: 'decline' }) });
    await call('order', 'lamp');
    await call('order', 'lamp', answerIn(await withClocksStopped(() => call('order', 'lamp'))));
    expect(made).toEqual(['lamp', 'lamp']);
  },
);

test.each(['stateless', 'sessions', 'sdk 1, sessions'] as const)(
  'with %s and no way to ask the user, the model gets an offer',
  async (way) => {
    const { call } = await (await shop(way, { json: true })).as('ada', { user: () => says('no') });
    await call('order', 'lamp');
    expect(answerIn(await call('order', 'lamp'))).toMatchObject({ again: expect.any(String) });
  },
);

test('a reply may reach another process than the one that asked', async () => {
  const { setting, made } = await scene();
  const both = await Promise.all(clients.map((client) => serve(shopListener('no handshake', { ...setting, client }))));
  const answers = ['yes', 'no'];
  const { url } = await inTurn(both.map(({ url }) => url));
  const { call } = await connectTo(url, 'ada', { modern: true, user: () => says(answers.shift()!) });
  for (let times = 0; times < 3; times++) await call('order', 'lamp');
  expect([made, answers]).toEqual([['lamp', 'lamp'], []]);
});

describe.each(['stateless', 'sdk 1, stateless'] as const)('%s, a cancellation that reaches another process', (way) => {
  /** A call and the cancellation after it reach different processes. */
  async function twoProcesses() {
    const stage = await scene();
    const both = await Promise.all(clients.map((client) => serve(shopListener(way, { ...stage.setting, client }))));
    const { url } = await inTurn(both.map(({ url }) => url));
    const notes = 'select from onceward.turns where tenant = $1 and conversation is null';
    const isNoted = async () => (await sql(servers.settings.databaseUrl, notes, [stage.setting.tenant])).length > 0;
    return { ...stage, url, ...(await connectTo(url, 'ada')), noted: () => until(isNoted) };
  }

  test('holds a reworded call once the first has ended', async () => {
    const { call, made, holdNext, timesOut, statuses, noted } = await twoProcesses();
    const release = holdNext();
    await timesOut((options) => call('order', 'lamp', options));
    await noted();
    release();
    await until(async () => (await statuses())[0] === 'succeeded');
    await call('look', 'unicorn');
    expect(answerIn(await call('order', 'a lamp'))).toMatchObject({ earlier: { status: 'succeeded' } });
    await call('order', 'desk');
    expect(made).toEqual(['lamp', 'desk']);
  });

  test('keeps a reworded call from queueing behind the first', async () => {
    const { call, made, holdNext, timesOut, noted } = await twoProcesses();
    holdNext();
    await timesOut((options) => call('order', 'lamp', options));
    await noted();
    const held = answerIn(await call('order', 'a lamp', { timeout: 10_000 }));
    expect([held, made]).toMatchObject([{ reason: 'held', earlier: { status: 'pending' } }, ['lamp']]);
  });

  test('takes back an answer that it crossed, and not that of a later call with the same ID', async () => {
    const { host, call, made, url, noted, setting } = await twoProcesses();
    const send = jest.spyOn(host.transport!, 'send');
    await withTimersHeld(CROSSING, async () => {
      await call('order', 'lamp');
      const { id } = send.mock.calls[0]![0] as { id: number };
      await host.notification({ method: 'notifications/cancelled', params: { requestId: id } });
      await noted();
    });
    const unreported = 'select from onceward.operations where tenant = $1 and reported_status is null';
    await until(async () => (await sql(servers.settings.databaseUrl, unreported, [setting.tenant])).length > 0);
    expect(answerIn(await call('order', 'a lamp'))).toMatchObject({ earlier: { status: 'succeeded' } });

    const next = await connectTo(url, 'ada');
    for (const item of ['desk', 'sofa']) await next.call('order', item);
    expect(made).toEqual(['lamp', 'desk', 'sofa']);
  });
});

describe('an answer that was counted as delivered is taken back', () => {
  const unreported = 'select from onceward.operations where tenant = $1 and reported_status is null';
  const takenBack = (tenant: string) =>
    until(async () => (await sql(servers.settings.databaseUrl, unreported, [tenant])).length > 0);

  /** The `nth` statement from now with these words in it fails. It resolves when that has happened. */
  function failsOnce({ client }: Setting, words: string, nth = 1): Promise<void> {
    const { database } = client.context.ledger;
    const query = database.query.bind(database);
    return new Promise((resolve) => {
      const spy = jest.spyOn(database, 'query').mockImplementation(async (text, values) => {
        if (!text.includes(words) || --nth > 0) return query(text, values);
        spy.mockRestore();
        resolve();
        throw new Error('Connection terminated');
      });
      start.defer(() => spy.mockRestore());
    });
  }

  test('if its host closes the connection while it is still on its way out', async () => {
    const { setting, made } = await scene();
    const listener = shopListener('no handshake', setting);
    let giveUp: AbortController | undefined;
    const { url } = await serve((request, response) => {
      const host = giveUp;
      // The connection is stalled, and the host's time runs out just as the answer is written to it.
      if (host) Object.assign(response, { write: () => true, end: () => host.abort() });
      listener(request, response);
    });
    const { host, call } = await connectTo(url, 'ada', { modern: true });
    giveUp = new AbortController();
    const params = { name: 'order', arguments: { item: 'lamp' }, _meta: { progressToken: 1 } };
    await expect(host.callTool(params, { signal: giveUp.signal })).rejects.toThrow();
    giveUp = undefined;

    await takenBack(setting.tenant);
    expect(answerIn(await call('order', 'a lamp'))).toMatchObject({ earlier: { status: 'succeeded' } });
    expect(made).toEqual(['lamp']);
  });

  test('if the ledger cannot say whether its host has cancelled it elsewhere', async () => {
    const client = await start.client({ temporal: false });
    const { as, made, setting } = await shop('stateless', { client });
    const { call } = await as('ada');
    // The first read is made as the call is answered, and the second a moment after.
    const failed = failsOnce({ ...setting, client }, 'as ago', 2);
    await call('order', 'lamp');
    await failed;

    expect(answerIn(await call('order', 'a lamp'))).toMatchObject({ earlier: { status: 'succeeded' } });
    expect(made).toEqual(['lamp']);
  });

  test('before the next call, if the ledger was away when its host cancelled', async () => {
    const { as, made, setting } = await shop('sessions');
    const { host, call } = await as('ada');
    const send = jest.spyOn(host.transport!, 'send');
    await call('order', 'lamp');
    const { id } = send.mock.calls[0]![0] as { id: number };
    const failed = failsOnce(setting, 'reported_status = null');
    await host.notification({ method: 'notifications/cancelled', params: { requestId: id } });
    await failed;

    expect(answerIn(await call('order', 'a lamp'))).toMatchObject({ earlier: { status: 'succeeded' } });
    await call('order', 'desk');
    expect(made).toEqual(['lamp', 'desk']);
  });
});

test('a no stands even if the hold has lapsed by the time that it arrives', async () => {
  const { as, made, setting } = await shop('no handshake');
  const age = `update onceward.operations set closed_at = closed_at - interval '1 hour' where tenant = $1`;
  const user = () => sql(servers.settings.databaseUrl, age, [setting.tenant]).then(() => says('no'));
  const { call } = await as('ada', { user });
  await call('order', 'lamp');
  expect(answerIn(await call('order', 'lamp'))).toMatchObject({ effect: 'none' });
  expect(made).toEqual(['lamp']);
});

test('an actor may be a function of authInfo, but never the token', async () => {
  const token = 'ada.a-secret-of-some-length';
  const actors: [Setting['actor'], RegExp][] = [
    [({ extra }) => String(extra?.sub).length, /^Ordered/],
    ['ada', /^Ordered/],
    [({ token }) => `Bearer ${token}`, /holds the token/],
    [({ extra }) => extra?.email, /neither text nor a whole number/],
    [({ extra }) => `${extra?.email}`, /missing value/],
    [({ token }) => JSON.parse(token), /actor function threw/],
  ];
  for (const [actor, expected] of actors) {
    const said = wordsIn(await (await (await shop('stateless', { actor })).as(token)).call('order', 'lamp'));
    expect(said).toMatch(expected);
    expect(said).not.toContain('secret');
  }
});

test("a key or a target holds another person's call, and shows nothing of it", async () => {
  const tools = { order: { key: () => 'one' }, insist: { target: () => 'one' } };
  const { as, made, dropNext } = await shop('no handshake', { tools });
  const [ada, bob] = [await as('ada'), await as('bob')];
  await ada.call('order', 'lamp');
  dropNext();
  await ada.call('insist', 'sofa');
  const said = [await bob.call('order', 'lamp'), await bob.call('order', 'desk'), await bob.call('insist', 'desk')];
  expect(said.map((result) => answerIn(result).status)).toEqual(['succeeded', 'refused', 'refused']);
  expect(JSON.stringify(said)).not.toMatch(/lamp|sofa|#1/);
  expect(made).toEqual(['lamp', 'sofa']);
});

test('the log names a missing actor once, and never asks for a turn to be finished', async () => {
  const warn = jest.spyOn(silent, 'warn');
  const client = await start.client({ temporal: false });
  const { as, holdNext, hasEnded } = await shop('stateless', { client, wait: 300 });
  const [nobody, ada] = [await as(), await as('ada')];
  for (const item of ['lamp', 'desk']) await nobody.call('order', item);
  const release = holdNext();
  await ada.call('order', 'lamp');
  release();
  await hasEnded();
  expect(answerIn(await ada.call('order', 'desk'))).toMatchObject({ reason: 'held' });
  expect(warn.mock.calls.map(([, message]) => message)).toEqual([expect.stringMatching(/has no authInfo/)]);
});
