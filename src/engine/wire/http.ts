// Watches `node:http` and `node:https`, and so axios, got, node-fetch and most older SDKs.
import { errorMonitor } from 'node:events';
import { ClientRequest, type IncomingMessage } from 'node:http';
import { wasNeverSent } from '../../domain/ending/never-sent';
import { listen, noteBlind } from './blind';
import { copyOf, urlOf, Watched, type Watcher } from './watched';

interface Seen {
  watched: Watched;
  /** The chunks and encodings of a request that may be a resend, until that is decided. */
  held: unknown[][];
  response?: IncomingMessage;
}

interface Message {
  request: ClientRequest;
  response: IncomingMessage;
}

type Method = (this: ClientRequest, ...args: unknown[]) => unknown;

// An answer may arrive on a socket that another attempt opened, and so in that attempt's context.
const requests = new WeakMap<ClientRequest, Seen | undefined>();

export function watchHttp(current: () => Watcher | undefined): void {
  // Node's channels tell of a request only when it has been sent, and never of its body.
  const prototype = ClientRequest.prototype as unknown as Record<'write' | 'end' | 'destroy', Method>;
  const { write, end, destroy } = prototype;

  /** Shows a chunk to the watcher. True if it was held back. */
  const holds = (request: ClientRequest, args: unknown[], isLast: boolean): boolean => {
    const seen = requests.has(request) ? requests.get(request) : begin(request, current());
    if (!seen || request.writableEnded) return false;
    const { watched, held } = seen;
    const [chunk, encoding] = args.filter((arg) => typeof arg !== 'function');
    watched.addBody(chunk, typeof encoding === 'string' ? (encoding as BufferEncoding) : undefined);
    if (isLast) watched.endBody();
    if (!watched.isHeld) return false;

    if (!isLast && watched.wantsBody) {
      held.push([copyOf(chunk), encoding]);
      // The caller may write no more until it is called back.
      const callback = args.find((arg) => typeof arg === 'function');
      if (callback) process.nextTick(callback);
      return true;
    }
    const error = watched.decide();
    if (error) request.destroy(error);
    for (const each of held.splice(0)) if (!error) write.apply(request, each);
    return error !== undefined;
  };

  prototype.write = function (...args) {
    return holds(this, args, false) || write.apply(this, args);
  };
  prototype.end = function (...args) {
    return holds(this, args, true) ? this : end.apply(this, args);
  };
  prototype.destroy = function (...args) {
    // A client that aborts may send again at once, before any event tells of the abort.
    noteEnd(this, args[0]);
    return destroy.apply(this, args);
  };

  const watcherOf = ({ request }: Message): Watcher | undefined => requests.get(request)?.watched.watcher ?? current();

  listen('http.client.request.start', watcherOf, ({ request }) => {
    if (!requests.has(request)) return noteBlind(current(), 'see a request of node:http before it leaves');
    const watcher = requests.get(request)?.watched.watcher;
    if (watcher?.onLeave) request.once('finish', () => watcher.onLeave?.());
  });

  listen('http.client.response.finish', watcherOf, ({ request, response }) => {
    const seen = requests.get(request);
    if (!seen) return;
    const { statusCode = 0, headers } = response;
    seen.response = response;
    seen.watched.answered(statusCode, (name) => headers[name]?.toString());
    for (const event of ['end', 'aborted']) response.prependOnceListener(event, () => noteEnd(request));
  });
}

function begin(request: ClientRequest, watcher: Watcher | undefined): Seen | undefined {
  requests.set(request, undefined);
  if (!watcher || request.destroyed) return undefined;
  const { method, protocol, host, path } = request;
  const headers = Object.fromEntries(
    Object.entries(request.getHeaders()).map(([name, value]) => [name, String(value)]),
  );
  const url = urlOf(`${protocol}//${headers.host ?? host}`, path);
  const seen: Seen = { watched: new Watched(watcher, { method, url, headers }), held: [] };
  requests.set(request, seen);
  // Unlike a listener for 'error', this one leaves an unhandled error unhandled.
  request.on(errorMonitor, (error) => noteEnd(request, error));
  request.once('close', () => noteEnd(request));
  return seen;
}

function noteEnd(request: ClientRequest, error?: unknown): void {
  const seen = requests.get(request);
  if (!seen) return;
  const { watched, response } = seen;
  if (response?.complete) return watched.completed();
  // Node keeps the answer here. That to a CONNECT or an upgrade is on no channel.
  const { res } = request as { res?: IncomingMessage & { upgrade?: boolean } };
  if (!response && res?.complete && !res.upgrade) noteBlind(watched.watcher, 'see the answers to node:http');
  // A reset on a socket that was kept alive counts as having left: it cannot be told from a reply that was lost.
  const wasConnected = request.socket !== null && !request.socket.connecting;
  watched.failed(wasConnected && !wasNeverSent(error));
}
