import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { faults, startFaultProxy, startSocketProxy, type FaultProxy } from 'onceward/testing';
import { until } from '../../src/testing/until';

const received: { method?: string; path?: string; host?: string; key?: unknown; body: Buffer }[] = [];
const sandbox = createServer(async (request, response) => {
  const { method, url: path, headers } = request;
  received.push({ method, path, host: headers.host, key: headers['idempotency-key'], body: await buffer(request) });
  response.writeHead(201, { 'content-encoding': 'gzip', 'set-cookie': ['a=1', 'b=2'] }).end(gzipSync('made'));
});
let host: string;
let proxy: FaultProxy;

const post = (init?: RequestInit) => fetch(`${proxy.url}/refunds?x=1`, { method: 'POST', body: 'a', ...init });

beforeEach(async () => {
  received.length = 0;
  await once(sandbox.listen(0, '127.0.0.1'), 'listening');
  host = `127.0.0.1:${(sandbox.address() as AddressInfo).port}`;
  proxy = await startFaultProxy(`http://${host}/v1`);
});

afterEach(async () => {
  await proxy.stop();
  await new Promise((resolve) => sandbox.close(resolve));
});

test("requests and replies pass unchanged, under the sandbox's own host and path", async () => {
  const body = Buffer.from([0, 255, 128]);
  const response = await post({ body, headers: { 'idempotency-key': 'k' } });
  expect(received).toEqual([{ method: 'POST', path: '/v1/refunds?x=1', host, key: 'k', body }]);
  expect([response.status, response.headers.getSetCookie(), await response.text()]).toEqual([
    201,
    ['a=1', 'b=2'],
    'made',
  ]);
});

test.each([
  ['loseRequest', 0],
  ['dropReply', 1],
] as const)('%s closes the connection, and %i requests arrive', async (name, arrived) => {
  proxy.script(faults[name]());
  await expect(post()).rejects.toThrow('fetch failed');
  expect(received).toHaveLength(arrived);
  expect((await post()).status).toBe(201);
});

test.each([false, true])('a status is answered in place of the sandbox (commit: %s)', async (commit) => {
  proxy.script(faults.status(429, { commit, retryAfter: '2s' }));
  const response = await post();
  expect([response.status, response.headers.get('retry-after'), received.length]).toEqual([429, '2', +commit]);
});

test('a delayed request arrives after its caller has gone', async () => {
  const late = faults.lateCommit();
  proxy.script(late);
  await expect(post()).rejects.toThrow('fetch failed');
  expect(received).toHaveLength(0);
  late.release();
  expect(await until(() => received.length === 1, 30_000)).toBe(true);
});

test("reads have a queue of their own, and do not use up a write's fault", async () => {
  proxy.script(faults.status(500));
  proxy.scriptLookups(faults.status(503));
  const statuses = [await fetch(proxy.url), await fetch(proxy.url), await post()].map(({ status }) => status);
  expect(statuses).toEqual([503, 201, 500]);
  expect(proxy.requests).toHaveLength(1);
});

test('stop ends a request that was never to be answered', async () => {
  proxy.script(faults.neverAnswer());
  const failed = expect(post()).rejects.toThrow('fetch failed');
  await until(() => received.length, 30_000);
  await proxy.stop();
  await failed;
});

test('the socket proxy passes bytes until it is told to drop a reply', async () => {
  const sockets = await startSocketProxy(`http://${host}`);
  try {
    expect(await (await fetch(sockets.url)).text()).toBe('made');
    sockets.intercept(async () => 'drop');
    await expect(fetch(sockets.url, { method: 'POST' })).rejects.toThrow('fetch failed');
    expect(received).toHaveLength(2);
  } finally {
    await sockets.stop();
  }
});

test('a URL of the wrong kind is refused with advice', async () => {
  await expect(startFaultProxy('smtp://localhost:1025')).rejects.toThrow('use startSocketProxy');
  await expect(startSocketProxy('smtp://localhost')).rejects.toThrow('a URL with a port');
});
