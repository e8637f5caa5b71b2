import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { listen, type Fault, type StandIn } from './stand-in';

export interface Received {
  method: string;
  path: string;
  headers: IncomingHttpHeaders;
  /** The query and the body, form or JSON, together. */
  fields: Record<string, any>; // eslint-disable-line @typescript-eslint/no-explicit-any
}

export interface Answer {
  status: number;
  body: unknown;
  headers?: Record<string, string>;
}

export interface Work {
  /** The provider will fail after it has made the object. */
  crashes: boolean;
  /** Resolves when the provider may go on. */
  resumed: Promise<void>;
}

export interface Vendor {
  requestIdHeader?: string;
  handle(request: Received, work: Work): Answer | Promise<Answer>;
  errors: Record<'rate-limit' | 'rejection' | 'unknown-error' | 'server-error', Answer>;
}

export interface HttpServer extends Pick<StandIn, 'url' | 'failNext' | 'close'> {
  requests: Received[];
  /** Applies to a read, after `skip` good ones. */
  failRead(fault: Fault, skip?: number): void;
  /** Holds the next keyed write between taking its key and making its object. */
  pauseNext(): () => void;
}

export interface HttpStandIn extends StandIn, HttpServer {
  /** Adds objects that other people made, where a lookup will come across them. */
  seed?(count: number): void;
}

function write(response: ServerResponse, { status, body, headers }: Answer): void {
  const plain = typeof body === 'string';
  response.writeHead(status, { 'content-type': plain ? 'text/plain' : 'application/json', ...headers });
  response.end(plain ? body : JSON.stringify(body));
}

function html(status: number): Answer {
  return { status, body: '<html><body>Something went wrong</body></html>', headers: { 'content-type': 'text/html' } };
}

function spoil(response: ServerResponse, answer: Answer, fault: Fault | undefined, vendor: Vendor): unknown {
  switch (fault) {
    case 'drop-after':
    case 'server-error-lost':
      return response.destroy();
    case 'hang':
      return;
    case 'server-error':
      return write(response, vendor.errors[fault]);
    case 'html-502':
      return write(response, html(502));
    case 'html-200':
      return write(response, html(200));
    case 'empty-200':
      return write(response, { status: 200, body: '' });
    case 'redirect':
      return write(response, { status: 307, body: '', headers: { location: response.req.url! } });
    case 'misdirected':
      return write(response, { status: 421, body: '' });
    case 'cut-off':
      response.writeHead(answer.status, { 'content-type': 'application/json' });
      return response.write(JSON.stringify(answer.body).slice(0, 8), () => response.destroy());
    case 'endless': {
      const more = (): unknown => response.write(' '.repeat(1 << 20));
      response.writeHead(200, { 'content-type': 'application/json' }).on('drain', more);
      return more();
    }
    default:
      return write(response, answer);
  }
}

export async function serve(vendor: Vendor): Promise<HttpServer> {
  const requests: Received[] = [];
  const faults = { write: [] as (Fault | undefined)[], read: [] as (Fault | undefined)[] };
  const pauses: Promise<void>[] = [];
  const server = createServer((incoming, response) => {
    text(incoming)
      .then(async (body) => {
        const { pathname: path, searchParams } = new URL(incoming.url!, 'http://127.0.0.1');
        const isJson = incoming.headers['content-type']?.includes('json') && body;
        const sent: object = isJson ? JSON.parse(body) : Object.fromEntries(new URLSearchParams(body));
        const fields = { ...Object.fromEntries(searchParams), ...sent };
        const request = { method: incoming.method!, path, headers: incoming.headers, fields };
        requests.push(request);
        if (vendor.requestIdHeader) response.setHeader(vendor.requestIdHeader, `req_${requests.length}`);

        const fault = faults[request.method === 'GET' ? 'read' : 'write'].shift();
        if (fault === 'drop-before') return response.destroy();
        if (fault === 'html-403') return write(response, html(403));
        if (fault === 'rate-limit' || fault === 'rejection' || fault === 'unknown-error') {
          return write(response, vendor.errors[fault]);
        }
        const work = {
          crashes: fault === 'server-error' || fault === 'server-error-lost',
          resumed: pauses.shift() ?? Promise.resolve(),
        };
        return spoil(response, await vendor.handle(request, work), fault, vendor);
      })
      .catch((error: Error) => response.destroy(error));
  });
  return {
    url: `http://${await listen(server)}`,
    requests,
    failNext: (fault) => void faults.write.push(fault),
    failRead: (fault, skip = 0) => void faults.read.push(...Array<undefined>(skip), fault),
    pauseNext() {
      let resume = (): void => {};
      pauses.push(new Promise((resolve) => (resume = resolve)));
      return resume;
    },
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
