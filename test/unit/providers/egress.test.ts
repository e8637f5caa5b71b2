import dns from 'node:dns';
import { createServer } from 'node:http';
import { connect, type Socket } from 'node:net';
import { listen } from '../../support/stand-ins/stand-in';
import { startStripe } from '../../support/stand-ins/stripe';
import { closing, operation, until, verdict } from './calls';

const started = closing();
const HOST = 'api.example.test';

/** Replaces whatever proxy settings this machine has. */
function setEnvironment(settings: Record<string, string>) {
  jest.replaceProperty(process, 'env', settings);
}

beforeEach(() => {
  // Every name is this machine, so that a request which passes the proxy by still goes nowhere else.
  const { lookup } = dns;
  jest.spyOn(dns, 'lookup').mockImplementation((_name, ...rest) => lookup('127.0.0.1', ...rest));
});
afterEach(() => jest.restoreAllMocks());

/** Stripe's stand-in under a name of its own, behind a proxy that tunnels to it and nowhere else. */
async function setUp(answer: number | 'drop' | 'hang' = 200) {
  const stripe = await started(startStripe());
  const port = Number(new URL(stripe.url).port);
  const tunnels: { to?: string; login?: string; socket: Socket }[] = [];
  const server = createServer().on('connect', ({ url, headers }, socket: Socket) => {
    tunnels.push({ to: url, login: headers['proxy-authorization'], socket });
    socket.on('error', () => {});
    if (answer === 'hang') return socket.resume().on('end', () => socket.destroy());
    if (answer === 'drop') return socket.destroy();
    if (answer !== 200) return socket.end(`HTTP/1.1 ${answer} No\r\n\r\n`);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    const onward = connect(port, '127.0.0.1').on('error', () => socket.destroy());
    return socket.pipe(onward).pipe(socket);
  });
  const proxy = await listen(await started(Promise.resolve(server)));
  const refund = (origin = `http://${HOST}`) => operation(stripe.action(`${origin}:${port}`), stripe.input);
  return { stripe, port, proxy, tunnels, refund };
}

test("a write and its lookup go through the proxy, with the proxy's login", async () => {
  const { stripe, port, proxy, tunnels, refund } = await setUp();
  setEnvironment({ HTTP_PROXY: `http://shop:secret@${proxy}` });
  const { execute, lookup } = refund();
  const { objectId } = await execute();
  expect(await lookup()).toMatchObject({ found: true, objectId });
  const tunnel = { to: `${HOST}:${port}`, login: `Basic ${btoa('shop:secret')}` };
  expect(tunnels).toMatchObject([tunnel, tunnel]);
  expect(stripe.countObjects()).toBe(1);
});

test('a reply that is lost in the tunnel is uncertain, and nothing is sent again', async () => {
  const { stripe, proxy, tunnels, refund } = await setUp();
  setEnvironment({ http_proxy: `http://${proxy}` });
  stripe.failNext('drop-after');
  expect(await verdict(refund().execute())).toBe('uncertain');
  expect([tunnels.length, stripe.requests.length]).toEqual([1, 1]);
});

test.each([403, 407, 502])('a tunnel refused with %i did nothing, and the message says who refused', async (status) => {
  const { proxy, refund } = await setUp(status);
  setEnvironment({ HTTPS_PROXY: `http://${proxy}` });
  await expect(refund(`https://${HOST}`).execute()).rejects.toMatchObject({
    name: 'NoEffectError',
    retryable: true,
    message: `The request was never sent (the proxy answered ${status})`,
  });
});

test.each([
  ['is dropped', 'drop'],
  ['leads to a failed handshake', 200],
] as const)('a tunnel that %s did nothing', async (_what, answer) => {
  const { stripe, proxy, tunnels, refund } = await setUp(answer);
  setEnvironment({ HTTPS_PROXY: `http://${proxy}` });
  expect(await verdict(refund(`https://${HOST}`).execute())).toBe('retryable');
  expect([tunnels.length, stripe.requests.length]).toEqual([1, 0]);
});

test('a timeout while the proxy is silent did nothing, and hangs up', async () => {
  const { proxy, tunnels, refund } = await setUp('hang');
  setEnvironment({ HTTP_PROXY: `http://${proxy}` });
  const timeout = new AbortController();
  const attempt = verdict(refund().execute(timeout));
  await until(() => tunnels.length === 1);
  timeout.abort();
  expect(await attempt).toBe('retryable');
  await until(() => tunnels[0]!.socket.destroyed);
});

test.each([
  [`http://${HOST}`, { NO_PROXY: 'other.test, .example.test' }],
  ['http://127.0.0.1', {}],
  ['http://localhost', {}],
])('%s with %j is reached directly', async (origin, settings) => {
  const { proxy, tunnels, refund } = await setUp(403);
  setEnvironment({ HTTP_PROXY: `http://${proxy}`, ...settings });
  expect(await verdict(refund(origin).execute())).toBe('succeeded');
  expect(tunnels).toEqual([]);
});

test.each(['127.0.0.1:3128', 'shop:hunter2@127.0.0.1:3128'])(
  'a proxy given as %s sends nothing, and the message names the setting alone',
  async (setting) => {
    const { stripe, refund } = await setUp();
    setEnvironment({ HTTPS_PROXY: setting });
    await expect(refund(`https://${HOST}`).execute()).rejects.toMatchObject({
      name: 'NoEffectError',
      retryable: true,
      message: 'The request was never sent: HTTPS_PROXY and HTTP_PROXY must be URLs, such as http://proxy:3128',
    });
    expect(stripe.requests).toEqual([]);
  },
);
