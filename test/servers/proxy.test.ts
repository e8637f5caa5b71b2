import { randomUUID } from 'node:crypto';
import type { CallToolResult } from '@modelcontextprotocol/client';
import { createMcpHandler, WebStandardStreamableHTTPServerTransport } from '@modelcontextprotocol/server';
import { startSocketProxy } from 'onceward/testing';
import { upstreamUrl } from '../../src/agents/mcp/proxy/upstream';
import { answerIn, ordered, says, useProxies, type Launch } from '../support/agents/proxy';
import { createShop } from '../support/agents/shop';
import { sql, until } from '../support/core';
import { ledgerWithClock } from '../support/ledger';

const { servers, start, scene, listen } = useProxies();

test('different writes all go through untouched, and an identical one gets an offer, after a restart too', async () => {
  const { launch, made, statuses } = scene();
  const first = await launch();
  expect(await first.call('order', 'tea')).toEqual(ordered('tea'));
  expect(await first.call('order', 'jam')).toEqual(ordered('jam'));
  await first.close();

  const second = await launch();
  const again = await second.call('order', 'tea');
  const earlier = { status: 'succeeded', result: ordered('tea') };
  expect(answerIn(again)).toMatchObject({ reason: 'held', again: expect.any(String), earlier });
  // The old result must not pass for a fresh one.
  expect(again.content).toHaveLength(1);
  expect(again.isError).toBeFalsy();
  expect(await second.call('order', 'egg')).toEqual(ordered('egg'));
  expect(made).toEqual(['tea', 'jam', 'egg']);
  expect(await statuses()).toEqual(['succeeded', 'succeeded', 'succeeded']);
});

test('an offer is taken once, by an argument that only writes list and that the server never sees', async () => {
  const { launch, made, ledger, tenant } = scene();
  const { host } = await launch();
  const withArgument = (await host.listTools()).tools.filter(
    ({ inputSchema }) => inputSchema.properties?.onceward_again,
  );
  expect(withArgument.map(({ name }) => name)).toEqual(['order', 'note', 'invoice', 'route', 'confirm_first']);

  const order = (again?: string) => host.callTool({ name: 'order', arguments: { item: 'tea', onceward_again: again } });
  expect(await order('')).toEqual(ordered('tea'));
  const { again } = answerIn(await order('made up'));
  expect(await order(again)).toEqual(ordered('tea'));
  expect(answerIn(await order(again))).toMatchObject({ reason: 'held' });
  expect(made).toEqual(['tea', 'tea']);
  const [taken] = (await ledger.list({ tenant })).operations;
  expect((await ledger.get(taken!)).input).toEqual({ item: 'tea' });
});

test("two servers' tools of one name never meet, and nor do two conversations", async () => {
  const { launch, made } = scene();
  await (await launch({ fingerprint: 'a' })).call('order', 'tea');
  const other = await launch({ fingerprint: 'b', name: 'mill' });
  await other.call('order', 'tea');
  await other.call('order', 'tea', { 'onceward/conversationId': 7 });
  expect(made).toHaveLength(3);
});

describe('the same command in another environment, which may be another account or only a new secret', () => {
  test.each([
    ['a later request', undefined],
    ['the same request', { 'onceward/requestId': 1 }],
  ])("is neither sent the call again nor given the other's result, in %s", async (_name, meta) => {
    const { launch, made } = scene();
    const [work, home] = [await launch({ environment: 'work' }), await launch({ environment: 'home' })];
    await work.call('invoice', 'tea', meta);

    const atHome = await home.call('invoice', 'tea', meta);
    expect(answerIn(atHome)).toMatchObject({ status: 'refused', effect: 'none', earlier: { status: 'succeeded' } });
    expect(answerIn(atHome).message).toMatch(/another environment.*NOT done in this account/);
    expect(atHome.structuredContent).toBeUndefined();
    expect(answerIn(await work.call('invoice', 'tea', meta)).earlier.result.structuredContent).toEqual({ of: 'tea' });
    expect(made).toEqual(['tea']);
  });

  test('is still held by doubt', async () => {
    const { launch, made, failNext } = scene();
    failNext();
    await (await launch({ environment: 'old secret' })).call('order', 'tea');
    const answer = answerIn(await (await launch({ environment: 'new secret' })).call('order', 'tea'));
    expect(answer).toMatchObject({ status: 'refused', earlier: { status: 'unknown' } });
    expect(made).toEqual(['tea']);
  });

  test("neither resends nor looks up the other's operation, because its key and its object are that account's", async () => {
    const { launch, made, holdNext, tenant, ledger } = scene();
    const lookedUpIn: string[] = [];
    const inEnvironment = (environment: string) => {
      const lookup = async () => (lookedUpIn.push(environment), { found: false as const });
      return launch({ environment, rules: { order: { contract: { keyRetention: '24h' }, lookup } } });
    };
    const [work, home] = [await inEnvironment('work'), await inEnvironment('home')];

    const release = holdNext(new Error('Timed out'));
    const cancelled = new AbortController();
    const first = work.call('order', 'tea', undefined, cancelled.signal).catch(() => {});
    await until(() => made.length === 1);
    cancelled.abort();
    await Promise.all([first, work.host.listTools()]);
    release();
    await until(async () => (await ledger.list({ tenant })).operations[0]!.needsOperator);

    const atHome = answerIn(await home.call('order', 'tea'));
    expect([made, lookedUpIn]).toEqual([['tea'], []]);
    expect(atHome).toMatchObject({ status: 'refused', earlier: { status: 'unknown', otherEnvironment: true } });

    expect(await work.call('order', 'tea')).toEqual(ordered('tea'));
    expect(new Set(lookedUpIn)).toEqual(new Set(['work']));
  });

  test('is sent the call once the user, who is told of the difference, says so', async () => {
    const { launch, made } = scene();
    const user = jest.fn((_question: string) => says('yes'));
    await (await launch({ environment: 'work' })).call('order', 'tea');
    expect(await (await launch({ environment: 'home', user })).call('order', 'tea')).toEqual(ordered('tea'));
    expect(user.mock.calls).toEqual([[expect.stringContaining('another account')]]);
    expect(made).toEqual(['tea', 'tea']);
  });
});

test.each<[string, Launch, string[]]>([
  ['the hints', {}, ['order', 'note']],
  ['--only', { only: ['look'] }, ['look']],
  ['rules', { rules: { order: 'read', set: {} } }, ['note', 'set']],
])('%s say which tools are writes', async (_name, options, writes) => {
  const { launch, made } = scene();
  const { call } = await launch(options);
  const tools = ['order', 'note', 'look', 'set'];
  for (const tool of [...tools, ...tools]) await call(tool, tool);
  expect(made).toEqual([...tools, ...tools.filter((tool) => !writes.includes(tool))]);
});

test('a call that a read rule names simply runs, and the other calls of its tool are writes', async () => {
  const { launch, made, statuses } = scene();
  const { call } = await launch({ rules: { order: { read: ({ item }) => item === 'menu' } } });
  for (const item of ['menu', 'tea', 'menu', 'tea']) await call('order', item);
  expect({ made, statuses: await statuses() }).toEqual({ made: ['menu', 'tea', 'menu'], statuses: ['succeeded'] });
});

test.each([
  [false, ['tea']],
  [true, ['tea', 'jam']],
])('with sharedTarget %s, a doubt in one conversation leaves %j made', async (sharedTarget, expected) => {
  const { launch, made, failNext } = scene();
  const { call } = await launch({ rules: { order: { target: () => 'the basket', sharedTarget } } });
  failNext();
  await call('order', 'tea', { 'onceward/conversationId': 'ada' });
  await call('order', 'jam', { 'onceward/conversationId': 'bob' });
  expect(made).toEqual(expected);
});

test('a limit keeps a call back until the one before it has ended', async () => {
  const { launch, made, holdNext, ledger, tenant } = scene();
  const { call } = await launch({ rules: { order: { limit: { concurrency: 1 } } } });
  const release = holdNext();
  const first = call('order', 'tea', { 'onceward/conversationId': 'ada' });
  await until(() => made.length === 1);
  const second = call('order', 'jam', { 'onceward/conversationId': 'bob' });
  await until(async () => (await ledger.list({ tenant })).operations.some(({ waiting }) => waiting?.why === 'limit'));
  expect(made).toEqual(['tea']);
  release();
  expect([await first, await second]).toEqual([ordered('tea'), ordered('jam')]);
});

test('a name that is no tool stops the proxy before anything is sent, and a misspelt rule before it starts', async () => {
  const { launch } = scene();
  expect(await (await launch({ only: ['odrer'] })).ended).toMatch(/^--only names odrer, .* order, /);
  expect(await (await launch({ rules: { odrer: 'read' } })).ended).toMatch(/^There is a rule for odrer/);
  await expect(launch({ rules: { order: { cooldwon: 0 } as never } })).rejects.toThrow(/rule for order.*cooldwon/);
});

test('calls that overlap are one request', async () => {
  const { launch, made, failNext } = scene();
  const { call } = await launch();
  const results = await Promise.all(['tea', 'tea', 'jam'].map((item) => call('order', item)));
  expect(results.map(answerIn)).toEqual([undefined, expect.objectContaining({ repeat: true }), undefined]);

  failNext();
  const [, behind] = await Promise.all([call('order', 'egg'), call('invoice', 'egg')]);
  expect(answerIn(behind)).toMatchObject({ reason: 'skipped' });
  expect(made).toEqual(['tea', 'jam', 'egg']);
});

test("a host's own request ID makes a request of calls that do not overlap", async () => {
  const { launch, made } = scene();
  const meta = { 'onceward/requestId': 1 };
  const first = await launch();
  for (const item of ['tea', 'jam']) await first.call('order', item, meta);
  await first.close();
  const regenerated = await launch();
  expect(answerIn(await regenerated.call('order', 'some tea', meta))).toMatchObject({ reason: 'conflict' });
  expect(answerIn(await regenerated.call('order', 'tea', meta))).toMatchObject({ repeat: true });
  expect(made).toEqual(['tea', 'jam']);
});

test('a cancelled call goes on and is recorded, and holds its rewording until the host has been told', async () => {
  const { launch, made, holdNext, statuses } = scene();
  const { call } = await launch();
  const release = holdNext();
  const stop = new AbortController();
  const cancelled = call('order', 'tea', undefined, stop.signal);
  await until(() => made.length === 1);
  stop.abort();
  await expect(cancelled).rejects.toThrow();
  expect(answerIn(await call('order', 'some tea'))).toMatchObject({ reason: 'held', earlier: { status: 'pending' } });
  release();
  await until(async () => (await statuses())[0] === 'succeeded');

  expect(answerIn(await call('order', 'some tea'))).toMatchObject({ reason: 'held', earlier: { status: 'succeeded' } });
  expect(await call('order', 'jam')).toEqual(ordered('jam'));
  expect(made).toEqual(['tea', 'jam']);
});

test('a cancellation that crosses the answer keeps it from counting as reported', async () => {
  const { launch, made } = scene();
  const { host, call } = await launch();
  const send = jest.spyOn(host.transport!, 'send');
  await call('order', 'tea');
  const { id: requestId } = send.mock.calls[0]![0] as { id: number };
  await host.notification({ method: 'notifications/cancelled', params: { requestId } });
  expect(answerIn(await call('order', 'some tea'))).toMatchObject({ reason: 'held' });
  expect(made).toEqual(['tea']);
});

test('past the wait the answer is pending, and the next to ask gets the result with no question', async () => {
  const { launch, made, holdNext, statuses } = scene();
  const user = jest.fn(() => says('yes'));
  const { call } = await launch({ wait: '50ms', user });
  const release = holdNext();
  // Only an error is excused from the output schema.
  expect(await call('invoice', 'tea')).toMatchObject({ isError: true });
  expect(answerIn(await call('invoice', 'tea'))).toMatchObject({ status: 'pending', effect: 'possible' });
  release();
  await until(async () => (await statuses())[0] === 'succeeded');
  expect((await call('invoice', 'tea')).structuredContent).toEqual({ of: 'tea' });
  expect({ made, asked: user.mock.calls }).toEqual({ made: ['tea'], asked: [] });
});

test('an identical call goes through once the 15 minutes are over', async () => {
  const { settings, moveClock } = await ledgerWithClock(start);
  const { launch, made } = scene(await start.client({ ...settings, temporal: false }));
  const { call } = await launch();
  await call('order', 'tea');
  await moveClock(14 * 60_000);
  await call('order', 'tea');
  expect(made).toHaveLength(1);
  await moveClock(61_000);
  await call('order', 'tea');
  expect(made).toHaveLength(2);
});

test("an error that was cut off is doubt, with the server's text, and holds a rewording", async () => {
  const { launch, made, failNext, statuses } = scene();
  const { call } = await launch();
  failNext();
  const failed = await call('order', 'tea');
  expect(failed).toMatchObject({ isError: true, content: [{ text: 'Timed out' }, {}] });
  expect(answerIn(failed)).toMatchObject({ status: 'unknown', needsOperator: true });
  expect(answerIn(await call('order', 'tea'))).toMatchObject({ status: 'unknown', repeat: true });
  expect(answerIn(await call('order', 'some tea'))).toMatchObject({ reason: 'held' });
  expect({ made, statuses: await statuses() }).toEqual({ made: ['tea'], statuses: ['unknown'] });
});

test('bad arguments, an unknown tool and what a noEffect rule names have failed, and pass as they are', async () => {
  const { launch, made, failNext, statuses } = scene();
  const noEffect = ({ result }: { result?: CallToolResult }) => JSON.stringify(result).includes('Sold out');
  const { call } = await launch({ rules: { order: { noEffect } } });
  expect(await call('order', 7)).toEqual({ isError: true, content: [{ type: 'text', text: expect.any(String) }] });
  await expect(call('missing', 'tea')).rejects.toMatchObject({ code: -32602 });
  failNext('Sold out');
  expect(await call('order', 'tea')).toEqual({ isError: true, content: [{ type: 'text', text: 'Sold out' }] });
  expect(await call('order', 'tea')).toEqual(ordered('tea'));
  expect(made).toHaveLength(2);
  expect(await statuses()).toEqual(['failed', 'failed', 'failed', 'succeeded']);
});

test.each(['order', 'note'])("whatever %s's hints say, an error is judged by its words", async (tool) => {
  const { launch, made, failNext, statuses } = scene();
  const { call } = await launch();
  failNext('No such item');
  expect(await call(tool, 'tae')).toEqual({ isError: true, content: [{ type: 'text', text: 'No such item' }] });
  expect(await call(tool, 'tea')).toEqual(ordered('tea'));
  failNext('Timed out');
  await call(tool, 'jam');
  expect(answerIn(await call(tool, 'some jam'))).toMatchObject({ reason: 'held' });
  expect(made).toEqual(['tae', 'tea', 'jam']);
  expect(await statuses()).toEqual(['errored', 'succeeded', 'unknown']);
});

test('the user is asked whether to do it again, and the answer is recorded as theirs', async () => {
  const { launch, made, tenant, statuses, ledger } = scene();
  const user = jest.fn();
  const { call } = await launch({ user, actor: 'ada' });
  await call('order', 'tea');
  for (const reply of [{ action: 'cancel' }, says('no')]) {
    user.mockReturnValueOnce(reply);
    expect(answerIn(await call('order', 'tea'))).toMatchObject({ reason: 'held' });
  }
  user.mockReturnValueOnce(says('yes'));
  expect(await call('order', 'tea')).toEqual(ordered('tea'));
  expect(await call('order', 'jam')).toEqual(ordered('jam'));

  expect(user).toHaveBeenLastCalledWith('order with {"item":"tea"} was already done. Do it again?');
  expect(made).toEqual(['tea', 'tea', 'jam']);
  expect(await statuses()).toEqual(['succeeded', 'cancelled', 'succeeded', 'succeeded']);
  const [, approved, denied] = (await ledger.list({ tenant })).operations;
  expect(await ledger.events(approved!)).toContainEqual(expect.objectContaining({ type: 'approved', by: 'ada' }));
  expect(await ledger.events(denied!)).toContainEqual(expect.objectContaining({ why: 'denied', by: 'ada' }));
});

test('the user is asked whether it happened, and it is sent again only after a no that the rules allow', async () => {
  const { settings, moveClock } = await ledgerWithClock(start);
  const ledger = await start.client({ ...settings, temporal: false });
  const { launch, made, failNext, statuses, tenant } = scene(ledger);
  const user = jest.fn(() => says('no'));
  const { call } = await launch({ user });
  failNext();
  await call('order', 'tea');
  expect(user).not.toHaveBeenCalled();
  expect(answerIn(await call('order', 'tea')).message).toMatch(/not recorded. A request may still land/);
  await moveClock(61_000);
  expect(await call('order', 'tea')).toEqual(ordered('tea'));

  failNext();
  await call('order', 'jam');
  user.mockReturnValue(says('yes'));
  expect(answerIn(await call('order', 'some jam'))).toMatchObject({ reason: 'held', earlier: { status: 'succeeded' } });
  expect(user).toHaveBeenLastCalledWith('order with {"item":"jam"} may have happened. Did it happen?');
  expect(made).toEqual(['tea', 'tea', 'jam']);
  expect(await statuses()).toEqual(['failed', 'succeeded', 'succeeded']);
  const [last] = (await ledger.list({ tenant })).operations;
  expect(await ledger.events(last!)).toContainEqual(expect.objectContaining({ decision: 'executed', by: 'the user' }));
});

test('while the ledger is away a write is not sent and reads work, and then writes do again', async () => {
  const { launch, made, ledger } = scene();
  const connect = jest.fn(async () => ledger).mockRejectedValueOnce(new Error('Connection refused'));
  const { call } = await launch({ connect });
  expect(answerIn(await call('order', 'tea')).message).toMatch(
    /^This call was not run, because its record cannot be reached\./,
  );
  expect(await call('look', 'jam')).toEqual(ordered('jam'));
  expect(await call('order', 'tea')).toEqual(ordered('tea'));
  expect(made).toEqual(['jam', 'tea']);
});

test('a ledger that goes away after the start stops writes and nothing else', async () => {
  const relay = await startSocketProxy(servers.settings.databaseUrl);
  const databaseUrl = Object.assign(new URL(servers.settings.databaseUrl), { port: new URL(relay.url).port }).href;
  const { launch, made } = scene(await start.client({ databaseUrl, temporal: false }));
  const { call } = await launch();
  await call('order', 'tea');
  await relay.stop();
  expect(answerIn(await call('order', 'egg')).message).toMatch(/^This call was not run/);
  expect(await call('look', 'jam')).toEqual(ordered('jam'));
  expect(made).toEqual(['tea', 'jam']);
});

test("each call's subjects count for erasure, and explain has the host's tool-call IDs", async () => {
  const { launch, tenant, ledger } = scene();
  const { call } = await launch();
  await Promise.all([
    call('order', 'tea', { 'onceward/subjects': 'ada', 'onceward/toolCallId': 'one' }),
    call('order', 'jam', { 'onceward/subjects': ['bob'], 'onceward/toolCallId': 'two' }),
    call('order', 'jam', { 'onceward/subjects': ['bob'], 'onceward/toolCallId': 'three' }),
  ]);
  const [jam, tea] = (await ledger.list({ tenant })).operations;
  expect(jam!.action).toBe('shop-a.order');
  await until(async () => (await ledger.explain(jam!)).findings.some(({ layer }) => layer === 'agent_loop'));
  await ledger.erase({ tenant, subject: 'bob' });
  expect(await ledger.get(jam!)).toMatchObject({ erased: true });
  expect(await ledger.get(tea!)).toMatchObject({ erased: false, input: { item: 'tea' } });
});

describe('--url', () => {
  test('keeps a session, and no secret of the URL reaches the ledger', async () => {
    const { launch, make, made, failNext } = scene();
    const transport = new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: randomUUID });
    await createShop({ make }).connect(transport);
    const logins = new Set();
    const { address } = await listen((request) => {
      logins.add(request.headers.get('authorization'));
      return transport.handleRequest(request);
    });
    const url = `http://ada:hunter%402222@${address}/mcp?key=sk_live_1234`;
    const { call } = await launch({ upstream: upstreamUrl(url) });
    expect(await call('order', 'tea')).toEqual(ordered('tea'));
    await call('order', 'tea');
    failNext('Neither sk_live_1234 nor hunter@2222 is valid');
    await call('order', 'jam');

    expect(made).toEqual(['tea', 'jam']);
    expect([...logins]).toEqual([`Basic ${btoa('ada:hunter@2222')}`]);
    const dump = `select schema_to_xml('onceward', true, false, '') as all`;
    const [{ all }] = await sql(servers.settings.databaseUrl, dump);
    expect(all).toContain('Neither [redacted] nor [redacted] is valid');
    expect(all).not.toMatch(/sk_live|hunter/);
  });

  test('a connection lost in mid-call is doubt, and one that is refused is no effect', async () => {
    const { launch, make, made, holdNext, statuses } = scene();
    const { address, stop } = await listen(createMcpHandler(() => createShop({ make })).fetch);
    const { call } = await launch({ upstream: upstreamUrl(`http://${address}`) });
    holdNext();
    const cut = call('order', 'tea');
    await until(() => made.length === 1);
    stop();
    expect(answerIn(await cut)).toMatchObject({ status: 'unknown' });
    await expect(call('look', 'tea')).rejects.toThrow(/connection to the server failed/);
    expect(await call('invoice', 'tea')).toMatchObject({ isError: true });
    expect(await statuses()).toEqual(['unknown', 'failed']);
  });

  test('a server that has not given its name is sent no write, which would miss the earlier ones', async () => {
    const { launch, make, made } = scene();
    const shop = createMcpHandler(() => createShop({ make }));
    let lists = true;
    const { address } = await listen(async (request) => {
      const isList = request.headers.get('mcp-method') === 'tools/list';
      return isList && !lists ? new Response(null, { status: 503 }) : shop.fetch(request);
    });
    const connect = () => launch({ upstream: upstreamUrl(`http://${address}`), modern: true });
    await (await connect()).call('order', 'tea');

    lists = false;
    const { call } = await connect();
    expect(answerIn(await call('order', 'tea'))).toMatchObject({ status: 'refused', effect: 'none' });
    lists = true;
    expect(answerIn(await call('order', 'tea'))).toMatchObject({ reason: 'held' });
    expect(made).toEqual(['tea']);
  });

  test("a host of 2026 gets the server's questions and ours as results, and marked arguments become headers", async () => {
    const { launch, make, made } = scene();
    const { address } = await listen(createMcpHandler(() => createShop({ make })).fetch);
    const user = jest.fn((_question: string) => says('yes'));
    const { host, call } = await launch({ upstream: upstreamUrl(`http://${address}`), modern: true, user });
    expect(host.getProtocolEra()).toBe('modern');
    expect(await call('confirm_first', 'tea')).toMatchObject(ordered('tea'));
    expect(await call('route', 'thé')).toMatchObject(ordered('thé'));
    expect(await call('route', 'thé')).toMatchObject(ordered('thé'));
    user.mockReturnValueOnce(says('no'));
    expect(answerIn(await call('route', 'thé')).message).toMatch(/chose not to/);
    expect(user.mock.calls.flat()).toEqual(['Sure?', ...Array(2).fill(expect.stringMatching(/Do it again\?$/))]);
    expect(made).toEqual(['tea', 'thé', 'thé']);
  });
});
