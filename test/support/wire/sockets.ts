// The watcher on real sockets.
import './own-fetch';
import assert from 'node:assert/strict';
import { randomBytes, randomUUID } from 'node:crypto';
import { channel } from 'node:diagnostics_channel';
import { once } from 'node:events';
import http from 'node:http';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { after, describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import axios from 'axios';
import * as undici from 'undici';
import { currentAttempt, currentWire, watch, type WatchOptions, type Wire } from '../../../src/engine/wire/outgoing';
import { PATIENCE_MS } from '../../../src/domain/ending/resends';
import { redirect, slow, startServer, type Reply } from './server';

const STOPPED = 'ONCEWARD_RESEND_STOPPED';
const warnings: string[] = [];
process.on('warning', ({ code, message }: Error & { code?: string }) => {
  if (code === 'ONCEWARD_WIRE_UNSEEN') warnings.push(message);
});

function attempt<T>(work: () => Promise<T>, options: Partial<WatchOptions> = {}, signal = AbortSignal.any([])) {
  return watch({ idempotencyKey: 'key', operationId: 'op', attempt: 1, signal }, { hasKeys: false, ...options }, work);
}
const fates = (wire: Wire) => wire.writes().map(({ fate }) => fate);

interface Options {
  method?: 'GET' | 'POST' | 'PATCH' | 'PUT';
  /** Several parts are sent as a stream. */
  body?: string | string[];
  headers?: Record<string, string>;
  signal?: AbortSignal;
}
type Client = (url: string, options: Options) => Promise<number>;

async function* streamOf(parts: string[]) {
  for (const part of parts) yield Buffer.from(part);
}

const viaFetch: Client = async (url, { body, ...options }) => {
  const response = await fetch(url, { ...options, duplex: 'half', body: Array.isArray(body) ? streamOf(body) : body });
  await response.text();
  return response.status;
};

const viaUndici = (dispatcher: undici.Dispatcher): Client => {
  after(() => dispatcher.destroy());
  return async (url, { body, ...options }) => {
    const sent = Array.isArray(body) ? (streamOf(body) as unknown as Readable) : body;
    const response = await undici.request(url, { ...options, body: sent, dispatcher });
    await response.body.text();
    return response.statusCode;
  };
};

const viaHttp: Client = async (url, { body, ...options }) => {
  const request = http.request(url, options);
  if (Array.isArray(body)) Readable.from(body).pipe(request);
  else request.end(body);
  const [response] = await once(
    request.on('error', () => {}),
    'response',
  );
  await text(response);
  return response.statusCode;
};

/** Gives the status, 'stopped' or 'failed'. */
const sender =
  (client: Client) =>
  (url: string, options: Options = {}) =>
    client(url, { method: 'POST', ...(options.method !== 'GET' && { body: '{"n":1}' }), ...options }).catch((error) =>
      (error.cause ?? error).code === STOPPED ? 'stopped' : 'failed',
    );

const CLIENTS: [name: string, client: Client, secure?: true][] = [
  ['fetch', viaFetch],
  ['fetch over TLS, where new versions choose HTTP/2', viaFetch, true],
  ['undici', viaUndici(new undici.Agent())],
  ['undici over HTTP/2', viaUndici(new undici.Agent({ allowH2: true })), true],
  ['node:http', viaHttp],
];

for (const [name, client, secure] of CLIENTS) {
  const send = sender(client);

  describe(name, () => {
    const FATES: [Reply, string][] = [
      [201, 'accepted'],
      [422, 'refused'],
      [429, 'not_taken'],
      [408, 'unsure'],
      [500, 'unsure'],
      ['drop', 'unsure'],
    ];
    for (const [reply, fate] of FATES) {
      test(`a write that gets ${reply} is ${fate}, and its resend ${fate === 'unsure' ? 'is stopped' : 'goes'}`, async (t) => {
        const { url, received } = await startServer(t, [reply], secure);
        const [[, second], wire] = await attempt(async () => [await send(url), await send(url)]);
        const isStopped = fate === 'unsure';
        assert.equal(second, isStopped ? 'stopped' : 200);
        assert.deepEqual(fates(wire), isStopped ? [fate] : [fate, 'accepted']);
        assert.equal(wire.stoppedResend, isStopped);
        assert.equal(wire.mostSends, isStopped ? 1 : 2);
        assert.equal(received.length, wire.mostSends);
      });
    }

    test('a refused connection never left, however often it is tried', async (t) => {
      const { url, close } = await startServer(t, [], secure);
      close();
      const [results, wire] = await attempt(async () => [await send(url), await send(url)]);
      assert.deepEqual(results, ['failed', 'failed']);
      assert.deepEqual(fates(wire), ['not_taken', 'not_taken']);
    });

    test('a write whose answer breaks off is accepted, and is not sent again', async (t) => {
      const { url, received } = await startServer(t, ['cut'], secure);
      const [results] = await attempt(async () => [await send(url), fates(currentWire()!), await send(url)]);
      assert.deepEqual(results, ['failed', ['accepted'], 'stopped']);
      assert.equal(received.length, 1);
    });

    test('a GET is ignored, and may be repeated', async (t) => {
      const { url } = await startServer(t, [500], secure);
      const get = () => send(url, { method: 'GET' });
      const [results, wire] = await attempt(async () => [await get(), await get()]);
      assert.deepEqual([results, fates(wire), wire.kept()], [[500, 200], [], []]);
    });

    test('a PATCH is stopped like a POST, and a PUT is not', async (t) => {
      const { url } = await startServer(t, [500, 500], secure);
      const twice = async (method: 'PATCH' | 'PUT') => [await send(url, { method }), await send(url, { method })];
      const [results] = await attempt(async () => [...(await twice('PATCH')), ...(await twice('PUT'))]);
      assert.deepEqual(results, [500, 'stopped', 500, 200]);
    });

    const large = 'x'.repeat(600_000);
    const BODIES: [kind: string, one: Options['body'], other: Options['body']][] = [
      ['small', '{"to":"ada"}', '{"to":"bob"}'],
      ['empty', '', 'x'],
      ['missing', undefined, 'x'],
      ['streamed', ['{"to":', '"ada"}'], ['{"to":', '"bob"}']],
      ['large', `a${large}`, `b${large}`],
      ['large and streamed', ['a', large, large], ['b', large, large]],
    ];
    for (const [kind, one, other] of BODIES) {
      test(`a body that is ${kind} is stopped the second time, and another arrives intact`, async (t) => {
        const { url, received } = await startServer(t, [500], secure);
        const [results] = await attempt(async () => [
          await send(url, { body: one }),
          await send(url, { body: one }),
          await send(url, { body: other }),
        ]);
        assert.deepEqual(results, [500, 'stopped', 200]);
        const wanted = [one, other].map((body) => [body].flat().join(''));
        assert.ok(received.length === 2 && received.every(({ body }, index) => String(body) === wanted[index]));
      });
    }

    test('not even the head of a resend leaves, if a server has no need to read its body', async (t) => {
      for (const body of [undefined, '{}']) {
        const { url, heads } = await startServer(t, [500], secure);
        const [results] = await attempt(async () => [await send(url, { body }), await send(url, { body })]);
        await send(`${url}/last`);
        assert.deepEqual(
          [results, heads],
          [
            [500, 'stopped'],
            ['/', '/last'],
          ],
        );
      }
    });

    test('a request that is stopped does no harm to another on its way', async (t) => {
      const { reply, arrived, release } = slow();
      const { url, received } = await startServer(t, [reply, 500], secure);
      const other = send(`${url}/other`, { method: 'GET' });
      await arrived;
      const body = ['one', 'two'];
      const [results] = await attempt(async () => [await send(url, { body }), await send(url, { body })]);
      await release();
      assert.deepEqual([results, await other, await send(url), received.length], [[500, 'stopped'], 200, 200, 3]);
    });

    test('four equal writes at once all go', async (t) => {
      const { url, received } = await startServer(t, [], secure);
      const [, wire] = await attempt(() => Promise.all([1, 2, 3, 4].map(() => send(url))));
      assert.deepEqual(fates(wire), Array(4).fill('accepted'));
      assert.equal(received.length, 4);
    });

    test('a resend under the same key goes and settles the doubt, and one under a new key is stopped', async (t) => {
      const { url } = await startServer(t, ['drop'], secure);
      const under = (key: string) => send(url, { headers: { 'Idempotency-Key': key } });
      const [results, wire] = await attempt(async () => [await under('a'), await under('b'), await under('a')]);
      assert.deepEqual(results, ['failed', 'stopped', 200]);
      assert.deepEqual(fates(wire), ['accepted', 'accepted']);
    });

    test('a resend goes under a contract with keys', async (t) => {
      const { url } = await startServer(t, ['drop'], secure);
      const [results, wire] = await attempt(async () => [await send(url), await send(url)], { hasKeys: true });
      assert.deepEqual(results, ['failed', 200]);
      assert.deepEqual(fates(wire), ['accepted', 'accepted']);
    });

    test("a resend after the attempt's timeout has aborted the first request is stopped", async (t) => {
      const { reply, arrived } = slow();
      const { url, received } = await startServer(t, [reply], secure);
      const timeout = new AbortController();
      void arrived.then(() => timeout.abort());
      const work = async () => [await send(url, { signal: currentAttempt()!.signal }), await send(url)];
      const [results, wire] = await attempt(work, {}, timeout.signal);
      assert.deepEqual([results, fates(wire), received.length], [['failed', 'stopped'], ['unsure'], 1]);
    });

    test('a write may be in flight at the end, one that begins later is ignored, and a late resend is stopped', async (t) => {
      const { reply, arrived } = slow();
      const { url, received } = await startServer(t, [reply], secure);
      const [{ rest }, wire] = await attempt(async () => {
        const rest = send(url).then(async () => [await send(url), await send(`${url}/later`)]);
        await arrived;
        return { rest };
      });
      assert.deepEqual(fates(wire), ['in_flight']);
      (await arrived).writeHead(503).end();
      assert.deepEqual([await rest, fates(wire), received.length], [['stopped', 200], ['unsure'], 2]);
    });

    test('attempts that share a connection see and stop only their own requests', async (t) => {
      const { url } = await startServer(t, [500, 201, 422], secure);
      const [, first] = await attempt(() => send(url));
      const [, second] = await attempt(() => send(url));
      assert.deepEqual([await send(url), fates(first), fates(second)], [422, ['unsure'], ['accepted']]);
    });

    test('a request arrives as it does unwatched, even if it was held back', async (t) => {
      for (const body of ['{"name":"Zoë"}', ['one', 'twö']]) {
        const { url, received } = await startServer(t, [200, 200, 500], secure);
        const request = () => send(`${url}/a?b=c`, { body, headers: { 'X-Mixed-Case': 'kept' } });
        await request();
        await attempt(async () => [await request(), await send(`${url}/a?b=c`, { body: 'other' }), await request()]);
        assert.deepEqual([received[1], received[3]], [received[0], received[0]]);
        if (name.endsWith('over HTTP/2')) assert.equal(received[0]!.version, '2.0');
      }
    });

    test('nothing of a path, a query, a header or a body is kept, or put in the error', async (t) => {
      const { url, host } = await startServer(t, [500], secure);
      const options = { method: 'POST', body: 'secret', headers: { authorization: 'Bearer secret' } } as const;
      const request = () => client(`${url}/bot-secret/send?token=secret`, options);
      const [error, wire] = await attempt(() => request().then(() => request().catch((each) => each.cause ?? each)));
      assert.deepEqual(wire.kept(), [
        { method: 'POST', host, status: 500, requestId: 'req_1' },
        { method: 'POST', host, stopped: true },
      ]);
      assert.match(error.message, /^Onceward stopped this POST to 127/);
      assert.doesNotMatch(error.message, /secret/);
    });

    test('a POST that only reads, by the table or by `harmless`, is ignored and may be repeated', async (t) => {
      const { url } = await startServer(t, [500, 200, 500], secure);
      const query = () => send(`${url}/graphql`, { body: '{"query":"{ viewer { id } }"}' });
      const quote = () => send(`${url}/rpc`, { body: 'quote for Zoë' });
      const work = async () => [await query(), await query(), await quote(), await quote(), await send(`${url}/rpc`)];
      const [results, wire] = await attempt(work, { harmless: ({ body }) => body === 'quote for Zoë' });
      assert.deepEqual([results, fates(wire)], [[500, 200, 500, 200, 200], ['accepted']]);
    });
  });
}

const redirecting = new undici.Agent().compose(undici.interceptors.redirect({ maxRedirections: 3 }));
const viaAxios: Client = async (url, { body }) => (await axios.post(url, body, { validateStatus: null })).status;

for (const [name, client] of Object.entries({ fetch: viaFetch, undici: viaUndici(redirecting), axios: viaAxios })) {
  const send = sender(client);

  describe(`redirects of ${name}`, () => {
    test('after a 307, the answer at the new address is the one that counts', async (t) => {
      const { url } = await startServer(t, [redirect(307, '/new'), 422, redirect(308, '/new'), 201]);
      const [results, wire] = await attempt(async () => [await send(url), await send(url)]);
      assert.deepEqual(results, [422, 201]);
      assert.deepEqual(fates(wire), ['refused', 'accepted']);
    });

    test('a write that is answered 303 was accepted, even if the page is missing', async (t) => {
      const { url } = await startServer(t, [redirect(303, '/receipt'), 404]);
      const [result, wire] = await attempt(() => send(url));
      assert.deepEqual([result, fates(wire)], [404, ['accepted']]);
    });

    for (const [status, reply] of [[303, 500] as const, [302, 429] as const, [307, 'drop'] as const]) {
      test(`a write is not sent again because its ${status} led to ${reply}, but another is sent`, async (t) => {
        const { url, received } = await startServer(t, [redirect(status, '/next'), reply]);
        const [results] = await attempt(async () => [await send(url), await send(url), await send(url, { body: 'b' })]);
        assert.deepEqual([results.slice(1), received.length], [['stopped', 200], 3]);
      });
    }
  });
}

describe('resends that are easy to miss', () => {
  test('a form is known again under a new boundary, and another form goes', async (t) => {
    const { url, received } = await startServer(t, [500]);
    const upload = (content: string) => {
      const body = new FormData();
      body.set('file', new Blob([content]), 'note.txt');
      return sender(async () => (await fetch(url, { method: 'POST', body })).status)(url);
    };
    const [results] = await attempt(async () => [await upload('one'), await upload('one'), await upload('two')]);
    assert.deepEqual([results, received.length], [[500, 'stopped', 200], 2]);
  });

  test('a client gives up on a request without aborting it', async (t) => {
    const { reply, arrived, release } = slow();
    const { url, received } = await startServer(t, [reply]);
    const send = sender(viaFetch);
    const [result, wire] = await attempt(async () => {
      const first = send(url);
      await arrived;
      await sleep(PATIENCE_MS + 50);
      const second = await send(url);
      await Promise.all([release(), first]);
      return second;
    });
    assert.deepEqual([result, fates(wire), received.length], ['stopped', ['unsure'], 1]);
  });

  for (const reply of ['drop', 500] as const) {
    test(`undici retries after ${reply}, on a connection that was opened before the attempt`, async (t) => {
      const { url, received } = await startServer(t, [200, reply]);
      const options = { methods: ['POST'], minTimeout: 1, errorCodes: ['UND_ERR_SOCKET'] };
      const send = sender(viaUndici(new undici.RetryAgent(new undici.Agent(), options)));
      await send(url);
      await sleep(10);
      const [result] = await attempt(() => send(url));
      assert.deepEqual([result, received.length], ['stopped', 2]);
    });

    test(`a callback of node:http retries after ${reply}, on such a connection`, async (t) => {
      const { url, received } = await startServer(t, [200, reply]);
      const post = (failed: () => void) =>
        http
          .request(url, { method: 'POST' }, (response) => response.resume().on('end', failed))
          .on('error', failed)
          .end('one');
      await new Promise<void>(post);
      await sleep(10);
      const [, wire] = await attempt(() => new Promise<void>((resolve) => post(() => post(resolve))));
      assert.deepEqual([wire.stoppedResend, received.length], [true, 2]);
    });
  }
});

test('an attempt holds little memory, however much it sends and whatever comes of it', async (t) => {
  const replies = [201, 500, redirect(303, '/receipt')].flatMap((reply) => Array(100).fill(reply));
  const { url, received } = await startServer(t, replies);
  const used = () => {
    received.length = 0;
    gc!();
    gc!();
    const { heapUsed, external } = process.memoryUsage();
    return heapUsed + external;
  };
  const before = used();
  const filler = randomBytes(100_000).toString('hex');
  const [, wire] = await attempt(async () => {
    while (replies.length > 0) await viaHttp(url, { method: 'POST', body: randomUUID() + filler });
  });
  // 60 MB were sent.
  assert.ok(used() - before < 10e6, `${used() - before} bytes are held`);
  assert.equal(wire.kept().length, 20);
});

describe('a hook that stops working', () => {
  const isBlind = async (work: () => Promise<unknown>, warning: RegExp) => {
    const [, wire] = await attempt(work);
    await sleep(0);
    assert.equal(fates(wire).at(-1), 'in_flight');
    assert.match(warnings.splice(0).join('\n'), warning);
  };
  /** As if a new version had renamed it. */
  const silenced = (name: string, work: () => Promise<unknown>) => async () => {
    const silent = Object.assign(channel(name), { publish() {} }) as { publish?: unknown };
    await work().finally(() => delete silent.publish);
  };

  test('was not reported by any test above', () => assert.deepEqual(warnings, []));

  const SILENCES = [
    ['undici:request:create', viaFetch, /cannot see a request of fetch or undici begin/],
    ['undici:request:headers', viaFetch, /cannot see the answers to fetch or undici/],
    ['http.client.response.finish', viaHttp, /cannot see the answers to node:http/],
  ] as const;
  for (const [name, client, warning] of SILENCES) {
    test(`is reported, and leaves doubt: ${name} is silent`, async (t) => {
      const { url } = await startServer(t);
      const post = () => sender(client)(url).then(() => sleep(10));
      await isBlind(silenced(name, post), warning);
    });
  }

  test('is reported, and ends no process: a message has a new shape', () =>
    isBlind(async () => channel('undici:request:create').publish({ req: {} }), /cannot read the channel/));

  test('is reported: another library goes round the methods of node:http', async (t) => {
    const { url } = await startServer(t);
    const post = async () => {
      const request = http.request(url, { method: 'POST' });
      http.OutgoingMessage.prototype.end.call(request, 'one', 'utf8');
      await text((await once(request, 'response'))[0]);
    };
    await isBlind(post, /cannot see a request of node:http before it leaves/);
  });
});
