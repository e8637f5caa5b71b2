import { readFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { createSecureServer } from 'node:http2';
import type { Socket } from 'node:net';
import { buffer } from 'node:stream/consumers';
import type { TestContext } from 'node:test';
import { listen } from '../stand-ins/stand-in';

/** A status, a lost reply, half a reply, or an answer of one's own. */
export type Reply = number | 'drop' | 'cut' | ((response: ServerResponse) => unknown);

/** Keeps each request that arrives whole, and answers 200 once `replies` has run out. `secure` offers HTTP/2. */
export async function startServer(t: TestContext, replies: Reply[] = [], secure = false) {
  const received: { method: string; path: string; version: string; headers: string[]; body: Buffer }[] = [];
  const heads: string[] = [];
  async function handle(request: IncomingMessage, response: ServerResponse) {
    heads.push(request.url!);
    const body = await buffer(request).catch(() => undefined);
    const length = request.headers['content-length'];
    if (!body || request.aborted || (length && body.length !== Number(length))) return;
    const { method = '', url: path = '', httpVersion: version, rawHeaders: headers } = request;
    received.push({ method, path, version, headers, body });
    const reply = replies.shift() ?? 200;
    if (typeof reply === 'function') return reply(response);
    if (reply === 'drop') return response.destroy(new Error('Dropped'));
    if (reply === 'cut') return response.writeHead(200, { 'content-length': 9 }).write('{', () => cut(response));
    response.writeHead(reply, { 'x-request-id': `req_${received.length}` }).end('{}');
  }
  const cut = (response: ServerResponse) => setImmediate(() => response.destroy(new Error('Cut')));

  const { TLS_KEY = '', NODE_EXTRA_CA_CERTS = '' } = process.env;
  const server = secure
    ? createSecureServer({ key: readFileSync(TLS_KEY), cert: readFileSync(NODE_EXTRA_CA_CERTS), allowHTTP1: true })
    : createServer();
  const sockets: Socket[] = [];
  server.on('request', handle).on('connection', (socket: Socket) => sockets.push(socket));
  const host = await listen(server);
  const close = () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  t.after(close);
  return { host, url: `${secure ? 'https' : 'http'}://${host}`, received, heads, replies, close };
}

export const redirect = (status: number, location: string): Reply => {
  return (response) => response.writeHead(status, { location }).end();
};

/** A reply that waits to be released. */
export function slow() {
  let arrive!: (response: ServerResponse) => void;
  const arrived = new Promise<ServerResponse>((resolve) => (arrive = resolve));
  return { reply: arrive, arrived, release: async () => void (await arrived).end('{}') };
}
