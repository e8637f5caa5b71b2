import { createServer } from 'node:net';
import { classifyNetworkError } from 'onceward/providers';
import { SMTPServer } from 'smtp-server';
import { listen } from '../../support/stand-ins/stand-in';
import { startStripe } from '../../support/stand-ins/stripe';
import { closing, operation, until, verdict } from './calls';

const started = closing();
const failure = (fields: object) => Object.assign(new Error('http://user:hunter2@127.0.0.1'), fields);
const refused = failure({ code: 'ECONNREFUSED', syscall: 'connect' });
const reset = failure({ code: 'ECONNRESET', syscall: 'read' });
const circular = failure({});
circular.cause = circular;

function classified(request: Promise<unknown>) {
  return verdict(request.catch((error: unknown) => Promise.reject(classifyNetworkError(error))));
}

test.each<[unknown, string]>([
  [refused, 'NoEffectError'],
  [failure({ cause: failure({ code: 'ENOTFOUND', syscall: 'getaddrinfo' }) }), 'NoEffectError'],
  [failure({ code: 'EAI_AGAIN', syscall: 'getaddrinfo' }), 'NoEffectError'],
  [failure({ code: 'UND_ERR_CONNECT_TIMEOUT' }), 'NoEffectError'],
  [failure({ detail: refused }), 'NoEffectError'],
  [failure({ cause: new AggregateError([refused, refused]) }), 'NoEffectError'],
  [new AggregateError([refused, reset]), 'UncertainError'],
  [new AggregateError([]), 'UncertainError'],
  [reset, 'UncertainError'],
  [failure({ code: 'ETIMEDOUT', syscall: 'read' }), 'UncertainError'],
  [failure({ code: 'EHOSTUNREACH' }), 'UncertainError'],
  [failure({ code: 'EPIPE', syscall: 'write' }), 'UncertainError'],
  [circular, 'UncertainError'],
  [undefined, 'UncertainError'],
])('error %# becomes the right kind, without its message', (error, name) => {
  expect(classifyNetworkError(error)).toMatchObject({ name, message: expect.not.stringContaining('hunter2') });
});

test('tells a dropped fetch from a refused one', async () => {
  const stripe = await startStripe();
  const post = () => classified(fetch(stripe.url, { method: 'POST', redirect: 'manual' }));
  stripe.failNext('drop-after');
  const dropped = await post();
  await stripe.close();
  expect([dropped, await post()]).toEqual(['uncertain', 'retryable']);
});

test('a failed certificate check did nothing, for fetch and for the transport', async () => {
  // It speaks TLS from the first byte, with a certificate that nobody trusts.
  const tls = await started(
    Promise.resolve(new SMTPServer({ secure: true, logger: false, closeTimeout: 1 }).on('error', () => {})),
  );
  const url = `https://${await listen(tls.server)}`;
  const stripe = await started(startStripe());
  expect(await classified(fetch(url, { method: 'POST' }))).toBe('retryable');
  expect(await verdict(operation(stripe.action(url), stripe.input).execute())).toBe('retryable');
});

test('a timeout during the handshake did nothing', async () => {
  let greeted = false;
  const silent = await started(Promise.resolve(createServer((socket) => socket.on('data', () => (greeted = true)))));
  const stripe = await started(startStripe());
  const timeout = new AbortController();
  const attempt = verdict(operation(stripe.action(`https://${await listen(silent)}`), stripe.input).execute(timeout));
  await until(() => greeted);
  timeout.abort();
  expect(await attempt).toBe('retryable');
});
