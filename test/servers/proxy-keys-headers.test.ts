import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { upstreamUrl } from '../../src/agents/mcp/proxy/upstream';
import { answerIn, ordered, useProxies } from '../support/agents/proxy';
import { createShop } from '../support/agents/shop';
import { sql } from '../support/core';

const { servers, scene, listen } = useProxies();

describe('the argument idempotency_key', () => {
  /** A server that honours keys. It times out after it has charged, the first `timeouts` times that it is called. */
  async function bank(rule: object | undefined, timeouts = 0) {
    const keys: string[] = [];
    const inputSchema = z.object({ item: z.string(), idempotency_key: z.string() });
    const create = () => {
      const server = new McpServer({ name: 'bank', version: '1' });
      server.registerTool('charge', { inputSchema }, ({ idempotency_key }) => {
        if (keys.push(idempotency_key) <= timeouts) throw new Error('Timed out');
        return { content: [{ type: 'text', text: 'Charged' }] };
      });
      return server;
    };
    const { address } = await listen(createMcpHandler(create).fetch);
    const { host } = await scene().launch({ upstream: upstreamUrl(`http://${address}`), rules: { charge: rule } });
    const charge = (item: string, idempotency_key?: string) =>
      host.callTool({ name: 'charge', arguments: { item, idempotency_key } });
    return { keys, charge };
  }
  const contract = { keyRetention: '24h' };

  test("is ours under a contract, and the model's own neither reaches the server nor makes a new call", async () => {
    const { keys, charge } = await bank({ contract }, 1);
    expect(await charge('tea', 'made-up-1')).toMatchObject({ content: [{ text: 'Charged' }] });
    expect(answerIn(await charge('tea', 'made-up-2'))).toMatchObject({ status: 'refused' });
    await charge('jam');
    expect(keys).toEqual([keys[0], keys[0], expect.any(String)]);
    expect(new Set(keys).size).toBe(2);
    expect(keys.join()).not.toContain('made-up');
  });

  test('is still what a key rule reads', async () => {
    const { keys, charge } = await bank({
      contract,
      key: (input: { idempotency_key: string }) => input.idempotency_key,
    });
    for (const [item, key] of ['tea a', 'tea a', 'jam b'].map((call) => call.split(' '))) await charge(item!, key);
    expect(keys).toHaveLength(2);
  });

  test('is left alone with no contract', async () => {
    const { keys, charge } = await bank(undefined);
    await charge('tea', 'its-own');
    expect(keys).toEqual(['its-own']);
  });
});

describe('headers', () => {
  const bearer = (url: string, token: string, key = 'key') =>
    upstreamUrl(url, { values: { authorization: `Bearer ${token}`, 'x-api-key': token }, key: Buffer.from(key) });

  test('another token is another environment, and the ledger has no token, even one that the server echoes', async () => {
    const { launch, made, failNext, make } = scene();
    const shop = createMcpHandler(({ requestInfo }) => {
      const server = createShop({ make });
      const text = `You are ${requestInfo?.headers.get('x-api-key')}`;
      server.registerTool('log_in', {}, () => ({ content: [{ type: 'text', text }] }));
      return server;
    });
    const url = `http://${(await listen(shop.fetch)).address}`;
    const first = await launch({ upstream: bearer(url, 'sk_live_one') });
    expect(await first.call('order', 'tea')).toEqual(ordered('tea'));
    expect(await first.call('log_in', 'me')).toMatchObject({ content: [{ text: 'You are sk_live_one' }] });
    failNext('sk_live_one is not valid');
    await first.call('note', 'jam');
    await first.close();

    const earlier = async (token: string) =>
      answerIn(await (await launch({ upstream: bearer(url, token) })).call('order', 'tea')).earlier;
    expect(await earlier('sk_live_two')).toMatchObject({ status: 'succeeded', otherEnvironment: true });
    expect(await earlier('sk_live_one')).not.toHaveProperty('otherEnvironment');
    expect(made).toEqual(['tea', 'jam']);

    const [{ all }] = await sql(
      servers.settings.databaseUrl,
      `select schema_to_xml('onceward', true, false, '') as all`,
    );
    expect(all).toContain('You are [redacted]');
    expect(all).not.toContain('sk_live');
  });

  test('what is stored of them cannot be worked out from a guess', () => {
    const [ours, guess] = [bearer('http://shop', 'hunter2'), bearer('http://shop', 'hunter2', 'another key')];
    expect(ours.fingerprint).toBe(upstreamUrl('http://shop').fingerprint);
    expect(ours.environment).not.toBe(guess.environment);
  });

  test.each([302, 307, 308])('do not follow a %d to another origin', async (status) => {
    const reached: Request[] = [];
    const other = await listen(async (request) => (reached.push(request), new Response()));
    const { address } = await listen(async () => Response.redirect(`http://${other.address}/mcp`, status));
    await expect(scene().launch({ upstream: bearer(`http://${address}`, 'sk_live_one') })).rejects.toThrow();
    expect(reached).toEqual([]);
  });
});
