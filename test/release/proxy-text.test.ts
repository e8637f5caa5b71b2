// The real command under a small heap, between a host and a server that both work on text.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text as textOf } from 'node:stream/consumers';
import { respond } from '../support/agents/text-server';
import { ROOT } from '../support/command';
import { useServers } from '../support/servers';

const servers = useServers();
const MB = 1024 * 1024;
const [ID, NEXT_ID] = ['1234567890123456789', '1234567890123456790'];
const GREETING = '{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}';

async function launch(args: string[], env: Record<string, string> = {}) {
  const node = ['--max-old-space-size=256', '--import', 'tsx', 'src/cli/main.ts'];
  const settings = { PATH: process.env.PATH, DATABASE_URL: servers.env.DATABASE_URL, ONCEWARD_TENANT: randomUUID() };
  const child = spawn(process.execPath, [...node, ...args], { cwd: ROOT, env: { ...settings, ...env } });
  const closed = once(child, 'close');
  child.stdin.on('error', () => {});
  child.stderr.resume();
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  let ids = 0;

  async function request(method: string, params: string, id = String(++ids)): Promise<string> {
    child.stdin.write(`{"jsonrpc":"2.0","id":${id},"method":"${method}","params":${params}}\n`);
    return (await lines.next()).value ?? 'The process has died';
  }
  await request('initialize', GREETING);
  child.stdin.write('{"jsonrpc":"2.0","method":"notifications/initialized"}\n');
  return {
    request,
    /** Each call is in a chat of its own, unless one is named. */
    call(
      tool: string,
      input: string | object,
      { chat = randomUUID() as string, id = undefined as string | undefined } = {},
    ) {
      const given = typeof input === 'string' ? input : JSON.stringify(input);
      const meta = `{"onceward/conversationId":"${chat}"}`;
      return request('tools/call', `{"name":"${tool}","arguments":${given},"_meta":${meta}}`, id);
    },
    cancelLast: () =>
      child.stdin.write(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":${ids}}}\n`),
    close: () => (child.stdin.end(), closed),
  };
}

const answerIn = (line: string) => JSON.parse(JSON.parse(line).result.content[0].text);

describe.each(['stdio', 'JSON', 'events'])('a server on %s', (kind) => {
  const folder = mkdtempSync(join(tmpdir(), 'onceward-text-'));
  const file = join(folder, 'received');
  const received = () => readFileSync(file, 'utf8').split('\n').filter(Boolean);
  const http = createServer(async (request, response) => {
    if (request.method !== 'POST') return void response.writeHead(405).end();
    const reply = respond(await textOf(request), (call: string) => writeFileSync(file, `${call}\n`, { flag: 'a' }));
    if (!reply) return void response.writeHead(202).end();
    response.writeHead(200, { 'content-type': kind === 'JSON' ? 'application/json' : 'text/event-stream' });
    response.end(
      kind === 'JSON' ? reply : `id: 1\r\ndata:\r\n\r\ndata: ${reply.replaceAll('\n', '\r\ndata: ')}\r\n\r\n`,
    );
  });
  let host: Awaited<ReturnType<typeof launch>>;

  beforeAll(async () => {
    await once(http.listen(0, '127.0.0.1'), 'listening');
    const url = ['--url', `http://127.0.0.1:${(http.address() as AddressInfo).port}`];
    const command = ['--', process.execPath, 'test/support/agents/text-server.js'];
    host = await launch(['proxy', ...(kind === 'stdio' ? command : url)], { RECEIVED: file });
  });
  beforeEach(() => writeFileSync(file, ''));
  afterAll(async () => {
    await host.close();
    http.close().closeAllConnections();
    rmSync(folder, { recursive: true });
  });

  test.each(['look', 'delete', 'save'])(
    'gets the numbers of a call of %s as they were, and so does the host',
    async (tool) => {
      const numbers = `[${ID},1.0,1e400,0.1234567890123456789012]`;
      const input = `{"id":${ID},"more":{"of":${numbers}},"reply":"${numbers}"`;
      const reply = await host.call(tool, `${input},"onceward_again":""}`, { id: NEXT_ID });
      expect(received()).toEqual([expect.stringContaining(`"arguments":${input}}`)]);
      expect(reply).toContain(`"structuredContent":{"value":${numbers}}`);
      expect(reply).toContain(`"id":${NEXT_ID}`);
    },
  );

  test('has the numbers of its schemas kept', async () => {
    expect(await host.request('tools/list', '{}')).toMatch(/"maximum":18446744073709551615},"onceward_again"/);
  });

  test('gets two calls whose IDs round alike, and only those', async () => {
    const chat = randomUUID();
    for (const id of [ID, NEXT_ID]) expect(await host.call('save', `{"id":${id}}`, { chat })).toContain('"Done"');
    expect(answerIn(await host.call('save', `{"id":${ID}}`, { chat }))).toMatchObject({ reason: 'held' });
    expect(received()).toEqual([expect.stringContaining(ID), expect.stringContaining(NEXT_ID)]);
  });

  test('has its numbers kept in a result that is fetched later', async () => {
    const chat = randomUUID();
    await host.call('save', { reply: ID }, { chat });
    host.cancelLast();
    expect(await host.call('save', { reply: ID }, { chat })).toContain(`"structuredContent":{"value":${ID}}`);
    expect(received()).toHaveLength(1);
  });

  test('may give a result that is 10,000 levels deep', async () => {
    const deep = '['.repeat(10_000) + ']'.repeat(10_000);
    expect(await host.call('look', { reply: deep })).toContain(deep);
    // A host might drop it, and never learn of the write.
    const { content, isError } = JSON.parse(await host.call('save', { reply: deep })).result;
    expect(JSON.parse(content[0].text)).toMatchObject({
      status: 'succeeded',
      message: expect.stringMatching(/too deeply/),
    });
    expect({ text: content[1].text, isError }).toEqual({ text: 'Done', isError: false });
  });

  test.each([
    ['120 MB of text', '"*"', 'é\\u00e9'.repeat(16), 120 * MB],
    ['20 MB of small objects', '[*0]', '{"a":1.0},{},', 20 * MB],
  ])('may give a result with %s, and an error after that is seen', async (_name, reply, piece, bytes) => {
    const times = Math.floor(bytes / Buffer.byteLength(piece));
    const line = await host.call('save', { reply, repeat: [piece, times], isError: kind === 'events' });
    expect(line.includes(`{"value":${reply.replace('*', piece.repeat(times))}}`)).toBe(true);
    expect(line.includes('may have happened')).toBe(kind === 'events');
  });

  test('is not sent a rewording after a result that is too large for some hosts', async () => {
    const chat = randomUUID();
    await host.call('save', { reply: '"*"', repeat: ['x', 11 * MB] }, { chat });
    expect(await host.call('save', { reply: '1' }, { chat })).toContain('was already done');
    expect(received()).toHaveLength(1);
  });

  test('is sent no write that is too large or too deep', async () => {
    const inputs = [`[${'{},'.repeat(7 * MB)}0]`, `"${'x'.repeat(20 * MB)}"`, '['.repeat(MB) + ']'.repeat(MB)];
    for (const value of inputs) {
      const answer = answerIn(await host.call('save', `{"value":${value}}`));
      expect(answer).toMatchObject({
        reason: 'invalid_input',
        message: expect.stringMatching(/over (1 MiB|64 levels)/),
      });
    }
    expect(received()).toEqual([]);
  });
});

test('onceward mcp refuses a call that is too large or would be rounded, and goes on', async () => {
  const args = ['mcp', '--config', 'test/support/agents/mcp.config.ts', '--no-temporal', '--no-worker'];
  const { call, close } = await launch(args, { PROVIDER_URL: 'http://127.0.0.1:1' });
  const refusalOf = async (note: string) =>
    answerIn(await call('create_object', `{"target":"a","note":${note}}`)).message;
  try {
    expect(await refusalOf(`[${'{},'.repeat(7 * MB)}0]`)).toMatch(/over 1 MiB/);
    expect(await refusalOf(ID)).toMatch(/rounded/);
  } finally {
    await close();
  }
});
