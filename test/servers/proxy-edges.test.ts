import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { InMemoryTransport, type ElicitResult } from '@modelcontextprotocol/client';
import {
  createMcpHandler,
  inputRequired,
  McpServer,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server';
import { protect } from 'onceward';
import { z } from 'zod';
import { scoped } from '../../src/agents/mcp/gate';
import { upstreamUrl } from '../../src/agents/mcp/proxy/upstream';
import { readJson } from '../../src/agents/mcp/transports/json';
import { answerIn, ordered, says, useProxies, type Launch } from '../support/agents/proxy';
import { createShop } from '../support/agents/shop';
import { until } from '../support/core';

const { scene, listen } = useProxies();

/** Longer than the proxy waits for the rest of a response, and for a cancellation that crosses its answer. */
const aWhile = () => sleep(1200);

describe('a result that the model never got', () => {
  test.each([
    ['no request ID', undefined],
    ['its own request ID', { 'onceward/requestId': 1 }],
  ])('holds a reworded call that comes during a slow one, from a host with %s', async (_name, meta) => {
    const { launch, made, holdNext } = scene();
    const { call, host } = await launch();
    const release = holdNext();
    const together = Promise.all([call('order', 'tea', meta), call('order', 'jam', meta)]);
    await until(() => made.length === 1);
    await aWhile();
    const reworded = call('order', 'some tea', meta);
    await Promise.race([reworded, host.listTools().then(aWhile)]);
    release();

    expect(answerIn(await reworded)).toMatchObject({ status: 'refused', earlier: { status: 'pending' } });
    expect(await together).toEqual([ordered('tea'), ordered('jam')]);
    expect(made).toEqual(['tea', 'jam']);
  });

  test("is one that was too large for the host to read, though the host's request goes on", async () => {
    const { launch, made, make } = scene();
    const [transport, far] = InMemoryTransport.createLinkedPair();
    const send = far.send.bind(far);
    // As a real transport reads it.
    far.send = (message) => {
      const text = JSON.stringify(message).replace('Ordered tea', 'tea'.repeat(4_000_000));
      return send(readJson(Buffer.from(text)) as typeof message);
    };
    await createShop({ make }).connect(far);
    const { call } = await launch({ upstream: { transport, fingerprint: 'a', label: 'shop', redact: String } });
    const meta = { 'onceward/requestId': 1 };
    await call('order', 'tea', meta);

    expect(answerIn(await call('order', 'some tea', meta))).toMatchObject({ earlier: { status: 'succeeded' } });
    expect(made).toEqual(['tea']);
  });

  test("is not an earlier one of the host's request, which goes on after a late call", async () => {
    const { launch, made, holdNext } = scene();
    const { call } = await launch();
    const meta = { 'onceward/requestId': 1 };
    await call('note', 'a', meta);
    const release = holdNext();
    const slow = call('order', 'tea', meta);
    await until(() => made.length === 2).then(aWhile);
    await call('order', 'some tea', meta);
    release();
    await slow;
    await call('note', 'b', meta);
    await call('order', 'jam', meta);
    expect(made).toEqual(['a', 'tea', 'b', 'jam']);
  });

  test("leaves another tool's late call in the queue, where it is skipped if the slow one fails", async () => {
    const { launch, made, holdNext } = scene();
    const { call, host } = await launch();
    const release = holdNext(new Error('No such item'));
    const slow = call('order', 'tea');
    await until(() => made.length === 1).then(aWhile);
    const note = call('note', 'It was ordered');
    await host.listTools().then(release);
    await slow;
    expect([answerIn(await note), made]).toMatchObject([{ reason: 'skipped' }, ['tea']]);
  });

  test('is not one that the model went on from, though the host cancels it when the run is stopped', async () => {
    const { launch, made } = scene();
    const { host, call } = await launch();
    const send = jest.spyOn(host.transport!, 'send');
    await call('order', 'tea');
    await call('note', 'a');
    const { id: requestId } = send.mock.calls[0]![0] as { id: number };
    await host.notification({ method: 'notifications/cancelled', params: { requestId } });
    await call('order', 'jam');
    expect(made).toEqual(['tea', 'a', 'jam']);
  });

  test('is one whose call the host cancels long after the answer, and that outlasts a restart', async () => {
    const { launch, made } = scene();
    const { host, call, close } = await launch();
    const send = jest.spyOn(host.transport!, 'send');
    await call('order', 'tea');
    await aWhile();
    const { id: requestId } = send.mock.calls[0]![0] as { id: number };
    await host.notification({ method: 'notifications/cancelled', params: { requestId } });
    await close();

    const answer = answerIn(await (await launch()).call('order', 'some tea'));
    expect(answer).toMatchObject({ reason: 'held', earlier: { status: 'succeeded' } });
    expect(made).toEqual(['tea']);
  });

  test('is one that could not be written to the host', async () => {
    const { launch, made } = scene();
    const { call, close, toHost } = await launch();
    const send = jest.spyOn(toHost, 'send').mockRejectedValueOnce(new Error('EPIPE'));
    call('order', 'tea').catch(() => {});
    await until(() => send.mock.calls.length === 1);
    await close();

    expect(answerIn(await (await launch()).call('order', 'some tea'))).toMatchObject({ reason: 'held' });
    expect(made).toEqual(['tea']);
  });

  test('because its write outlasted the wait, is fetched as the answer says', async () => {
    const { launch, made, holdNext, statuses } = scene();
    const { call } = await launch({ wait: '50ms' });
    const release = holdNext();
    const { message } = answerIn(await call('order', 'tea'));
    expect(message).toMatch(/To get its result, make this same call again/);
    expect(message).not.toMatch(/do not repeat/i);
    release();
    await until(async () => (await statuses())[0] === 'succeeded');
    expect((await call('order', 'tea')).content.slice(1)).toEqual(ordered('tea').content);
    expect(made).toEqual(['tea']);
  });
});

describe.each<[string, Launch, Launch]>([
  ["the server's arguments", { fingerprint: 'a' }, { fingerprint: 'b' }],
  ['the environment', { environment: 'a' }, { environment: 'b' }],
])('with another token in %s', (_name, alice, bob) => {
  const secrets = /Alice|Ordered|Timed out/;

  test('a call in doubt holds its repeat and its rewording, and shows only its state', async () => {
    const { launch, made, failNext } = scene();
    failNext();
    await (await launch(alice)).call('order', 'tea for Alice');
    const user = jest.fn(() => says('no'));
    const { call } = await launch({ ...bob, user });
    for (const item of ['some tea', 'some tea', 'tea for Alice']) {
      const result = await call('order', item);
      expect(answerIn(result)).toMatchObject({ status: 'refused', earlier: { status: 'unknown' } });
      expect(JSON.stringify(result)).not.toMatch(secrets);
    }
    expect({ made, asked: user.mock.calls }).toEqual({ made: ['tea for Alice'], asked: [] });
  });

  test("a success shows only its state, and the other's own call runs once it is asked for", async () => {
    const { launch, made } = scene();
    const first = await launch(alice);
    await first.call('order', 'tea for Alice');
    await first.close();
    const { host, call } = await launch(bob);
    const offer = await call('order', 'tea for Alice');
    expect(JSON.stringify(offer)).not.toMatch(secrets);
    const again = /onceward_again set to "(\w+)"/.exec(answerIn(offer).message)![1];
    await host.callTool({ name: 'order', arguments: { item: 'tea for Alice', onceward_again: again } });
    expect(made).toHaveLength(2);
  });

  test('a result that was lost holds each of them until they have been told themselves', async () => {
    const { launch, made, holdNext, statuses } = scene();
    const [hers, his] = [await launch({ ...alice, wait: '50ms' }), await launch(bob)];
    const release = holdNext();
    await hers.call('order', 'tea for Alice');
    release();
    await until(async () => (await statuses())[0] === 'succeeded');

    const held = await his.call('order', 'jam');
    expect(answerIn(held)).toMatchObject({ reason: 'held' });
    expect(JSON.stringify(held)).not.toMatch(secrets);
    expect(await his.call('order', 'jam')).toEqual(ordered('jam'));
    await his.close();
    expect(answerIn(await hers.call('order', 'some tea'))).toMatchObject({
      earlier: { sent: { item: 'tea for Alice' } },
    });
    expect(made).toEqual(['tea for Alice', 'jam']);
  });
});

test("a call that another account's server turned down does not hide this one's success", async () => {
  const { launch, made, failNext } = scene();
  const [live, staging] = [
    await launch({ fingerprint: 'a' }),
    await launch({ fingerprint: 'b', rules: { order: { noEffect: () => true } } }),
  ];
  await live.call('order', 'tea');
  await aWhile();
  const { again } = answerIn(await staging.call('order', 'tea'));
  failNext('Not allowed');
  await staging.host.callTool({ name: 'order', arguments: { item: 'tea', onceward_again: again } });
  await aWhile();
  expect([answerIn(await live.call('order', 'tea')), made.length]).toMatchObject([{ reason: 'held' }, 2]);
});

test("a doubt that was stored under the command's hash alone still holds", async () => {
  const { launch, made, ledger, tenant } = scene();
  const turn = ledger.turn({ tenant, conversationId: scoped('c'), requestId: randomUUID() });
  const tools = { 'shop-a.order': (_: object) => Promise.reject(new Error('Timed out')) };
  await protect(turn, tools)['shop-a.order']({ item: 'tea' });
  const answer = answerIn(await (await launch()).call('order', 'some tea'));
  expect(answer).toMatchObject({ reason: 'held', earlier: { status: 'unknown', sent: { item: 'tea' } } });
  expect(made).toEqual([]);
});

describe.each(['during the call', 'as its result'])('a server that asks the user %s', (how) => {
  const modern = how === 'as its result';
  const form = {
    message: 'Sure?',
    requestedSchema: { type: 'object', properties: { confirm: { type: 'boolean' }, notify: { type: 'boolean' } } },
  } as const;

  async function asking(ifNo: (make: () => unknown) => string) {
    const { launch, make, ...rest } = scene();
    function create() {
      const server = new McpServer({ name: 'billing', version: '1' });
      server.registerTool('invoice', { inputSchema: z.object({ item: z.string() }) }, async ({ item }, { mcpReq }) => {
        const reply = (modern ? mcpReq.inputResponses?.sure : await mcpReq.elicitInput(form)) as
          ElicitResult | undefined;
        if (!reply) return inputRequired({ inputRequests: { sure: inputRequired.elicit(form) } });
        const text = reply.content?.confirm ? (make(item), 'Created') : ifNo(() => make(item));
        return { content: [{ type: 'text', text }] };
      });
      return server;
    }
    const [transport, far] = InMemoryTransport.createLinkedPair();
    if (!modern) await create().connect(far);
    const upstream = modern
      ? upstreamUrl(`http://${(await listen(createMcpHandler(create).fetch)).address}`)
      : { transport, fingerprint: 'a', label: 'billing', redact: (text: string) => text };
    const user = jest.fn<ElicitResult, [string]>(() => ({ action: 'accept', content: { confirm: true } }));
    return { ...rest, user, ...(await launch({ upstream, modern, user })) };
  }

  test.each<ElicitResult>([
    { action: 'decline' },
    { action: 'cancel' },
    { action: 'accept', content: { confirm: false } },
  ])('and is told %j has not succeeded, so the later call runs', async (no) => {
    const { call, user, made, statuses } = await asking(() => 'Cancelled. No invoice was created.');
    user.mockReturnValueOnce(no);
    expect((await call('invoice', 'tea')).content).toEqual([
      { type: 'text', text: 'Cancelled. No invoice was created.' },
    ]);
    expect(await statuses()).not.toContain('succeeded');
    expect((await call('invoice', 'tea')).content).toEqual([{ type: 'text', text: 'Created' }]);
    expect(made).toEqual(['tea']);
  });

  test('and is told no to something else may have done its work, whatever it says', async () => {
    const { call, user, statuses } = await asking((make) => (make(), 'Booking cancelled. Guest not notified.'));
    user.mockReturnValue({ action: 'accept', content: { notify: false } });
    await call('invoice', 'tea');
    expect((await statuses()).at(-1)).toBe('errored');
  });

  test('may go ahead all the same, so a no alone does not let the call run again', async () => {
    const { call, user, made, statuses } = await asking((make) => (make(), 'No copy was sent; the invoice is ready'));
    user.mockReturnValue({ action: 'decline' });
    expect(answerIn(await call('invoice', 'tea'))).toBeUndefined();
    expect((await statuses()).at(-1)).toBe('errored');
    expect(answerIn(await call('invoice', 'tea'))).toMatchObject({ status: 'refused' });
    expect(user).toHaveBeenLastCalledWith(expect.stringMatching(/may have happened/));
    expect(made).toEqual(['tea']);
  });
});

describe('an HTTP server', () => {
  async function withSessions(make: (item: string) => unknown) {
    const sessions = new Map<string | null, WebStandardStreamableHTTPServerTransport>();
    const state = { sessions, begun: 0, isDown: false };
    const { address } = await listen(async (request) => {
      const id = request.headers.get('mcp-session-id');
      if (id) return sessions.get(id)?.handleRequest(request) ?? new Response(null, { status: 404 });
      if (state.isDown) return new Response(null, { status: 503 });
      const session = String(++state.begun);
      const transport = new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: () => session });
      sessions.set(session, transport);
      await createShop({ make }).connect(transport);
      return transport.handleRequest(request);
    });
    return { state, upstream: upstreamUrl(`http://${address}`) };
  }

  test('that has forgotten its session gets one new one, and each call once', async () => {
    const { launch, make, made, statuses } = scene();
    const { state, upstream } = await withSessions(make);
    const { call } = await launch({ upstream });
    await call('order', 'tea');
    state.sessions.clear();
    const results = await Promise.all([call('look', 'egg'), call('order', 'jam'), call('look', 'egg')]);
    expect(results).toEqual([ordered('egg'), ordered('jam'), ordered('egg')]);
    expect({ made: made.sort(), begun: state.begun }).toEqual({ made: ['egg', 'egg', 'jam', 'tea'], begun: 2 });
    expect(await statuses()).toEqual(['succeeded', 'succeeded']);
  });

  test('that cannot begin a new session yet has failed the write, and is asked again for the next', async () => {
    const { launch, make, made, statuses } = scene();
    const { state, upstream } = await withSessions(make);
    const { call } = await launch({ upstream });
    await call('look', 'egg');
    state.sessions.clear();
    state.isDown = true;
    expect(answerIn(await call('order', 'tea'))).toMatchObject({ status: 'failed' });
    state.isDown = false;
    expect(await call('order', 'tea')).toEqual(ordered('tea'));
    expect({ made, statuses: await statuses() }).toEqual({ made: ['egg', 'tea'], statuses: ['failed', 'succeeded'] });
  });

  test.each([
    [403, { 'www-authenticate': 'Bearer error="insufficient_scope", scope="orders:write"' }, 'failed', /orders:write/],
    [402, {}, 'failed', /HTTP 402/],
    [408, {}, 'unknown', /HTTP 408/],
    [502, {}, 'unknown', /HTTP 502/],
  ])('that answers a write with %i and %j leaves it %s', async (status, headers, expected, words) => {
    const { launch, make } = scene();
    const shop = createMcpHandler(() => createShop({ make }));
    const { address } = await listen(async (request) => {
      const isCall = (await request.clone().text()).includes('tools/call');
      return isCall ? new Response(null, { status, headers }) : shop.fetch(request);
    });
    const { call } = await launch({ upstream: upstreamUrl(`http://${address}`) });
    const answer = answerIn(await call('order', 'tea'));
    expect(answer).toMatchObject({ status: expected, error: { code: expect.any(String) } });
    expect(JSON.stringify(answer)).toMatch(words);
  });
});
