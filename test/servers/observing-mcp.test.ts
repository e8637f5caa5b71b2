// The proxy and a protected server, when they only observe.
import { createClient, type Client } from 'onceward';
import { startSocketProxy } from 'onceward/testing';
import { error, plainServer, TOOLS } from '../support/agents/plain-server';
import { useProtectedServers, wordsIn } from '../support/agents/protected';
import { shopListener } from '../support/agents/protected-shop';
import { silent, sql, until } from '../support/core';
import { findings, observations } from '../support/observed';

const { servers, start, serve, connectTo, scene } = useProtectedServers();
let client: Client;
beforeAll(async () => {
  const { databaseUrl } = servers.settings;
  client = await createClient({ databaseUrl, temporal: false, observe: true, logger: silent });
});
afterAll(() => client.close());

describe('the proxy', () => {
  let tenants = 0;
  async function setUp(ledger = client) {
    const tenant = `proxy ${++tenants}`;
    const server = plainServer(ledger, start.defer);
    const user = jest.fn();
    const host = await server.launch({ observe: true, tenant, user });
    return { server, host, user, stored: () => observations(tenant, ledger) };
  }
  const tea = { text: 'Tea' };

  test('changes no schema, call or result, and asks nothing', async () => {
    const { server, host, user, stored } = await setUp();
    expect(host.tools).toEqual(TOOLS);
    await host.runs('order', tea);
    await host.runs('order', tea);
    server.makesAndSays(error('The request timed out'));
    expect(await host.runs('mail', tea)).toEqual(error('The request timed out'));
    await host.runs('mail', { text: 'Some tea' });
    await host.runs('look', tea);

    const rows = await stored();
    expect(findings(rows)).toEqual(['ran', 'offer 0', 'ran', 'held 2']);
    expect(rows[0]!.envelope).toBe('{}');
    expect(rows.map(({ pages }) => pages)).toEqual([false, false, true, false]);
    expect([server.made.length, user.mock.calls, await server.statuses()]).toEqual([4, [], []]);
  });

  test('a protocol error passes, and is doubt', async () => {
    const { server, host, stored } = await setUp();
    server.makesAndSays(new Error('Not found'));
    await expect(host.call('order', tea)).rejects.toThrow('Not found');
    expect(await stored()).toMatchObject([{ status: 'unknown', words: expect.stringContaining('Not found') }]);
  });

  test("an error that another tool's write has followed holds nothing", async () => {
    const { server, host, stored } = await setUp();
    for (const between of ['look', 'mkdir']) {
      const input = { orderId: between };
      server.rejects(error('404 Not Found'));
      for (const tool of ['order', between, 'order']) await host.runs(tool, input);
    }
    expect(findings(await stored())).toEqual(['ran', 'offer 0', 'ran', 'ran']);
  });

  test('a host that gives up and calls again would have been answered with the first call', async () => {
    const { server, host, stored } = await setUp();
    server.stalls();
    const controller = new AbortController();
    const first = host.call('order', tea, { signal: controller.signal }).catch(String);
    await until(() => server.made.length === 1);
    controller.abort();
    await first;
    await host.runs('order', tea);
    expect(await stored()).toMatchObject([{ undelivered: true }, { stopped: 'repeat', in_way_status: 'pending' }]);
  });

  test('needs no answer from the ledger', async () => {
    const relay = await startSocketProxy(servers.settings.databaseUrl);
    start.defer(() => relay.stop());
    relay.intercept(async () => 'never');
    const { host, stored } = await setUp(
      await start.client({ databaseUrl: relay.url, temporal: false, observe: true }),
    );
    await host.runs('order', tea);
    await host.runs('order', tea);
    relay.intercept();
    relay.cut();
    await until(async () => (await stored().catch(() => [])).length === 2);
    expect(findings(await stored())).toEqual(['ran', 'offer 0']);
  });
});

test.each(['no handshake', 'sdk 1, sessions'] as const)('a protected server (%s) runs every call', async (way) => {
  const { setting, made, dropNext } = await scene();
  const { url } = await serve(shopListener(way, { ...setting, client }));
  const connect = (name: string) => connectTo(url, `${name}.0123456789abcdef`, { modern: way === 'no handshake' });
  const [ada, bob, nobody] = [await connect('ada'), await connect('bob'), await connect('nobody')];
  expect(JSON.stringify(await ada.host.listTools())).not.toContain('onceward');

  for (const [index, { call }] of [ada, ada, bob, nobody].entries()) {
    expect(wordsIn(await call('order', 'tea'))).toBe(`Ordered tea as #${index + 1}`);
  }
  dropNext();
  await ada.call('insist', 'jam');
  await bob.call('throws', 'nothing done');
  await bob.call('throws', 'token');

  const rows = await observations(setting.tenant, client);
  expect([made.length, findings(rows)]).toEqual([6, ['ran', 'offer 0', 'ran', 'ran', 'ran', 'ran']]);
  expect(rows.slice(3)).toMatchObject([{ resends: 1, status: 'unknown' }, { status: 'failed' }, { status: 'unknown' }]);
  expect(JSON.stringify(rows)).not.toContain('0123456789abcdef');
  const dropped = 'select action, count from onceward.observation_drops where tenant = $1';
  expect(await sql(servers.settings.databaseUrl, dropped, [setting.tenant])).toEqual([
    { action: 'shop.order', count: 1 },
  ]);
});

test("a call with a bad ID in its _meta runs, and the report names the host's fault", async () => {
  const { setting, made } = await scene();
  const { url } = await serve(shopListener('sessions', { ...setting, client }));
  const { host, call } = await connectTo(url, 'ada');
  await host.callTool({ name: 'order', arguments: { item: 'tea' }, _meta: { 'onceward/requestId': '' } });
  await call('order', 'jam');

  const refused = { stopped: 'invalid_input', problem: expect.stringMatching(/^Invalid _meta: onceward\/requestId/) };
  expect(await observations(setting.tenant, client)).toMatchObject([refused, { stopped: null }]);
  expect(made).toEqual(['tea', 'jam']);
});
