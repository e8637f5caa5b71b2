// Watches `fetch`, and every copy of undici from npm.
import { mayWrite } from '../../domain/ending/request';
import { listen, noteBlind } from './blind';
import { copyOf, urlOf, Watched, type Watcher } from './watched';

interface Request {
  method: string;
  origin: string | URL;
  path: string;
  /** Names and values in turn. Before undici 6, the lines as they are sent. */
  headers: unknown[] | string;
  contentLength: number | null;
  body: unknown;
  /** Set when it is given a connection. */
  abort?: unknown;
  aborted?: boolean;
  /** Over HTTP/2, it resets the request's stream. */
  signal?: AbortSignal;
  onError?(error: Error): void;
  /** Its name from undici 8. */
  onResponseError?(error: Error): void;
}

interface Message {
  request: Request;
  response: { statusCode: number; headers: unknown[] | Record<string, unknown> };
}

interface Seen {
  watched: Watched;
  hasLeft: boolean;
}

/** From which undici's own retries and redirects make the next request. The last three are the names from undici 8. */
const CALLBACKS = ['onHeaders', 'onComplete', 'onError', 'onResponseStart', 'onResponseEnd', 'onResponseError'];

// An answer may arrive on a socket that another attempt opened, and so in that attempt's context.
const requests = new WeakMap<Request, Seen | 'outside'>();

export function watchUndici(current: () => Watcher | undefined): void {
  const seenOf = ({ request }: Message): Seen | undefined => {
    const seen = requests.get(request);
    return seen === 'outside' ? undefined : seen;
  };
  const watcherOf = (message: Message): Watcher | undefined => seenOf(message)?.watched.watcher ?? current();
  const on = (channel: string, handle: (seen: Seen, message: Message) => void): void =>
    listen<Message>(channel, watcherOf, (message) => {
      const seen = seenOf(message);
      if (seen) handle(seen, message);
      else if (!requests.has(message.request)) noteBlind(current(), 'see a request of fetch or undici begin');
    });

  listen<Message>('undici:request:create', current, ({ request }) => {
    const watcher = current();
    requests.set(request, 'outside');
    if (watcher) begin(request, watcher);
  });

  on('undici:client:sendHeaders', (seen) => {
    seen.hasLeft = true;
    seen.watched.watcher.onLeave?.();
  });

  on('undici:request:headers', ({ watched }, { response }) => {
    const headers = byName(response.headers);
    watched.answered(response.statusCode, (name) => headers[name]);
  });

  on('undici:request:trailers', ({ watched }, { request }) => {
    if (watched.isAnswered || !mayWrite(request.method)) return watched.completed();
    noteBlind(watched.watcher, 'see the answers to fetch or undici');
    watched.failed(true);
  });

  // Over HTTP/2, undici 6 does not tell when a request leaves.
  on('undici:request:error', ({ watched, hasLeft }, { request }) => watched.failed(hasLeft || Boolean(request.abort)));
}

function begin(request: Request, watcher: Watcher): void {
  const { method, path, body, contentLength } = request;
  const headers = mayWrite(method) ? byName(request.headers) : {};
  if (contentLength !== null) headers['content-length'] = String(contentLength);
  const url = urlOf(String(request.origin).replace(/\/$/, ''), path);
  const watched = new Watched(watcher, { method, url, headers });
  requests.set(request, { watched, hasLeft: false });
  if (!mayWrite(method)) return;
  keepInAttempt(request, watcher);

  let error: Error | undefined;
  if (isPlainIterable(body) && contentLength !== 0) {
    // Over HTTP/2 the head leaves before the body can be read, and a server that expects `{}` may act on the head alone.
    if (contentLength === '{}'.length) error = watched.stopIfResend();
    if (!error) request.body = watched.isHeld ? holdBack(body, watched, resetterOf(request)) : passOn(body, watched);
  } else {
    // A Node stream, a Blob or a FormData stays unread.
    if (body === null || contentLength === 0 || ArrayBuffer.isView(body)) {
      watched.addBody(body);
      watched.endBody();
    }
    error = watched.decide();
  }
  if (!error) return;
  (request.onResponseError ?? request.onError)?.call(request, error);
  if (!request.aborted) noteBlind(watcher, 'stop a request of fetch or undici');
}

/** Otherwise a resend would belong to whoever opened the connection. */
function keepInAttempt(request: Request, watcher: Watcher): void {
  const methods = request as unknown as Record<string, ((...args: unknown[]) => unknown) | undefined>;
  for (const name of CALLBACKS) {
    const method = methods[name];
    if (method) methods[name] = (...args) => watcher.enter(() => method.apply(request, args));
  }
}

/** This is how `fetch` hands over every body, even a string. */
function isPlainIterable(body: unknown): body is AsyncIterable<unknown> {
  return typeof body === 'object' && body !== null && Symbol.asyncIterator in body && !('pipe' in body);
}

/** Left to itself, undici ends a failed HTTP/2 stream as if it were whole, and the server gets a write with no body. */
function resetterOf(request: Request): AbortController {
  const controller = new AbortController();
  request.signal ??= controller.signal;
  return controller;
}

/** The same chunks, seen on their way. Every write takes this path, and a generator would cost it a dozen promises. */
function passOn(body: AsyncIterable<unknown>, watched: Watched): AsyncIterable<unknown> {
  const chunks = body[Symbol.asyncIterator]();
  const see = (step: IteratorResult<unknown>): IteratorResult<unknown> => {
    if (step.done) watched.endBody();
    else watched.addBody(step.value);
    return step;
  };
  const iterator: AsyncIterableIterator<unknown> = {
    [Symbol.asyncIterator]: () => iterator,
    next: () => Promise.resolve(chunks.next()).then(see),
    return: async () => ({ done: true, value: cancel(chunks) }),
  };
  return iterator;
}

/** Not awaited: `fetch` sends a copy of its body, and to cancel that waits for the original to be cancelled too. */
function cancel(chunks: AsyncIterator<unknown>): void {
  Promise.resolve(chunks.return?.()).catch(() => {});
}

/** The same for a request that may be a resend. If it is failed here, it has sent no byte of its body. */
async function* holdBack(
  body: AsyncIterable<unknown>,
  watched: Watched,
  resetter: AbortController,
): AsyncIterable<unknown> {
  const chunks = body[Symbol.asyncIterator]();
  const held: unknown[] = [];
  try {
    for (let isLast = false; !isLast;) {
      const { done, value } = await chunks.next();
      isLast = done === true;
      if (isLast) watched.endBody();
      else {
        watched.addBody(value);
        held.push(watched.isHeld ? copyOf(value) : value);
      }
      if (watched.isHeld && watched.wantsBody && !isLast) continue;
      const error = watched.decide();
      if (error) {
        resetter.abort(error);
        throw error;
      }
      for (const chunk of held.splice(0)) yield chunk;
    }
  } finally {
    cancel(chunks);
  }
}

function byName(headers: Request['headers'] | Message['response']['headers']): Record<string, string | undefined> {
  let list: unknown[];
  if (typeof headers === 'string') list = headers.split('\r\n').flatMap((line) => line.split(/: (.*)/, 2));
  else list = Array.isArray(headers) ? headers : Object.entries(headers).flat();

  const named: Record<string, string> = {};
  for (let index = 0; index + 1 < list.length; index += 2) {
    named[String(list[index]).toLowerCase()] = String(list[index + 1]);
  }
  return named;
}
