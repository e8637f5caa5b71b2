import { once, setMaxListeners } from 'node:events';
import * as http from 'node:http';
import * as https from 'node:https';
import { buffer } from 'node:stream/consumers';
import { z } from 'zod';
import { duration } from '../domain/duration';
import { parse } from '../domain/errors';
import type { Fault } from './faults';
import { addressOf, listenInPlaceOf, type Interceptor, type Relay } from './relay';

export interface ProxiedRequest {
  method: string;
  /** With its query. */
  path: string;
  headers: http.IncomingHttpHeaders;
  body: string;
}

export interface FaultProxy extends Relay {
  /** Every write, in order of arrival. A write is anything but GET, HEAD and OPTIONS. */
  requests: readonly ProxiedRequest[];
  /** Queues faults, one for each coming write. To commit is to reach the sandbox. */
  script(...faults: Fault[]): void;
  /** Queues faults, one for each coming read. */
  scriptLookups(...faults: Fault[]): void;
}

const READS = new Set(['GET', 'HEAD', 'OPTIONS']);

const sandboxUrl = z.url({
  protocol: /^https?$/,
  error: 'expected http:// or https://. For another protocol use startSocketProxy',
});

/** Starts a plain HTTP proxy on loopback that passes requests to one HTTP or HTTPS sandbox, and goes wrong as scripted. */
export async function startFaultProxy(url: string): Promise<FaultProxy> {
  const sandbox = new URL(parse(sandboxUrl, url, "sandbox's URL"));
  const requests: ProxiedRequest[] = [];
  const queued = { writes: [] as Fault[], reads: [] as Fault[] };
  const stopping = new AbortController();
  let interceptor: Interceptor | undefined;

  async function forward(incoming: http.IncomingMessage, body: Buffer): Promise<[http.IncomingMessage, Buffer]> {
    const { method, url: path } = incoming;
    // A connection for each request, so that no stale one adds a fault that nobody scripted.
    const headers = { ...incoming.headers, host: sandbox.host, connection: 'close' };
    const options = { ...addressOf(sandbox), method, path, headers, agent: false, signal: stopping.signal };
    const outgoing = (sandbox.protocol === 'https:' ? https : http).request(options);
    const [reply] = (await once(outgoing.on('error', () => {}).end(body), 'response')) as [http.IncomingMessage];
    return [reply, await buffer(reply)];
  }

  async function handle(incoming: http.IncomingMessage, response: http.ServerResponse): Promise<unknown> {
    const { method = '', url: path = '', headers } = incoming;
    const body = await buffer(incoming);
    if (!READS.has(method)) requests.push({ method, path, headers, body: body.toString() });
    const fault = queued[READS.has(method) ? 'reads' : 'writes'].shift() ?? {};

    if (fault.hangUp) response.destroy();
    await fault.beforeCommit?.();
    const answer = fault.commit === false ? undefined : await forward(incoming, body);
    await fault.afterCommit?.();

    const instead = fault.reply ?? (await interceptor?.());
    if (instead === 'never') return;
    if (typeof instead === 'number') {
      if (fault.retryAfter) response.setHeader('retry-after', Math.ceil(duration.parse(fault.retryAfter) / 1000));
      return response.writeHead(instead, { 'content-type': 'application/json' }).end('{"error":"scripted"}');
    }
    if (instead === 'drop' || !answer) return response.destroy();
    const [reply, content] = answer;
    return response.writeHead(reply.statusCode as number, { ...reply.headers, connection: 'close' }).end(content);
  }

  // If the sandbox cannot be reached, the caller sees what it would have seen without the proxy: no answer.
  const server = http.createServer({ keepAliveTimeout: 0 }, (incoming, response) => {
    handle(incoming, response).catch(() => response.destroy());
  });
  server.once('close', () => stopping.abort());
  setMaxListeners(0, stopping.signal);
  return {
    ...(await listenInPlaceOf(server, sandbox, 'http:')),
    requests,
    script: (...faults) => void queued.writes.push(...faults),
    scriptLookups: (...faults) => void queued.reads.push(...faults),
    intercept: (next) => void (interceptor = next),
  };
}
