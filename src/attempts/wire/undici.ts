// Watches `fetch`, and every copy of undici from npm.
import { subscribe } from 'node:diagnostics_channel';
import { BODY_LIMIT, mayWrite } from '../../domain/ending/request';
import { urlOf, warnBlind, Watched, type Watcher } from './watched';

interface Request {
  method: string;
  origin: string | URL;
  path: string;
  /** Names and values in turn. Before undici 6, the lines as they are sent. */
  headers: unknown[] | string;
  contentLength: number | null;
  body: unknown;
  onError?(error: Error): void;
  /** Its name from undici 8. */
  onResponseError?(error: Error): void;
}

interface Message {
  request: Request;
  response: { statusCode: number; headers: unknown[] | Record<string, unknown> };
}

// An answer may arrive on a socket that another attempt opened, and so in that attempt's context.
const requests = new WeakMap<Request, { watched: Watched; hasLeft: boolean }>();

export function watchUndici(current: () => Watcher | undefined): void {
  subscribe('undici:request:create', (message) => {
    const watcher = current();
    if (watcher) begin((message as Message).request, watcher);
  });

  subscribe('undici:client:sendHeaders', (message) => {
    const seen = requests.get((message as Message).request);
    if (!seen) return;
    seen.hasLeft = true;
    seen.watched.watcher.onLeave?.();
  });

  subscribe('undici:request:headers', (message) => {
    const { request, response } = message as Message;
    const seen = requests.get(request);
    if (!seen) return;
    const headers = byName(response.headers);
    seen.watched.watcher.sends?.answered(request, response.statusCode);
    seen.watched.answered(response.statusCode, (name) => headers[name]);
  });

  subscribe('undici:request:trailers', (message) => requests.get((message as Message).request)?.watched.completed());

  subscribe('undici:request:error', (message) => {
    const seen = requests.get((message as Message).request);
    seen?.watched.failed(seen.hasLeft);
  });
}

function begin(request: Request, watcher: Watcher): void {
  const { method, path, body, contentLength } = request;
  const origin = String(request.origin);
  const headers = mayWrite(method) ? byName(request.headers) : {};
  if (contentLength !== null) headers['content-length'] = String(contentLength);
  const watched = new Watched(watcher, { method, url: urlOf(origin.replace(/\/$/, ''), path), headers });
  requests.set(request, { watched, hasLeft: false });
  watcher.sends?.add(request, origin + path);

  const decide = (): Error | undefined => {
    const error = watched.decide();
    if (error) watcher.sends?.takeBack(request);
    return error;
  };
  if (isPlainIterable(body)) {
    // What is small is read at once, so that it is known even if no connection is made.
    const readsAhead = watched.isHeld || (contentLength !== null && contentLength <= BODY_LIMIT);
    request.body = passOn(body, watched, readsAhead, decide);
    return;
  }
  // A Node stream, a Blob or a FormData stays unread.
  if (body === null || ArrayBuffer.isView(body)) {
    watched.addBody(body);
    watched.endBody();
  }
  const error = decide();
  if (error) fail(request, error);
}

function fail(request: Request, error: Error): void {
  if (request.onResponseError) request.onResponseError(error);
  else if (request.onError) request.onError(error);
  else warnBlind('stop a request of fetch or undici');
}

/** This is how `fetch` hands over every body, even a string. */
function isPlainIterable(body: unknown): body is AsyncIterable<unknown> {
  return typeof body === 'object' && body !== null && Symbol.asyncIterator in body && !('pipe' in body);
}

/** The same chunks, seen on their way. undici writes a request's headers together with its first chunk. */
function passOn(
  body: AsyncIterable<unknown>,
  watched: Watched,
  readsAhead: boolean,
  decide: () => Error | undefined,
): AsyncIterable<unknown> {
  const chunks = (async function* () {
    for await (const chunk of body) {
      watched.addBody(chunk);
      yield chunk;
    }
    watched.endBody();
  })();
  if (!readsAhead) return chunks;

  const head = (async () => {
    const read: unknown[] = [];
    while (watched.wantsBody) {
      const { done, value } = await chunks.next();
      if (done) break;
      read.push(value);
    }
    const error = decide();
    if (error) throw error;
    return read;
  })();
  // undici never asks for the body if it cannot connect.
  head.catch(() => {});
  return (async function* () {
    try {
      yield* await head;
      yield* chunks;
    } finally {
      await chunks.return();
    }
  })();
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
