import { EventEmitter, once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { duration, type Duration } from '../domain/duration';
import { messageOf, parse } from '../domain/errors';
import {
  failure,
  FakeStore,
  type Answer,
  type FakeProviderOptions,
  type ProviderObject,
  type ProviderRequest,
} from './fake-store';
import type { Fault } from './faults';
import { LOOPBACK } from '../local/ports';

export interface FakeProvider {
  /** `POST /objects` (headers `Idempotency-Key`, `Operation-Id`) writes; `GET /objects?operationId=` looks up. */
  url: string;
  objects: readonly ProviderObject[];
  /** Every write, in order of arrival, whether or not it made an object. */
  requests: readonly ProviderRequest[];
  lookups: readonly ProviderRequest[];
  /** How many objects have all of these fields. */
  count(filter?: Partial<ProviderObject>): number;
  /** Queues faults, one for each coming write. */
  script(...faults: Fault[]): void;
  /** Queues faults, one for each coming lookup. */
  scriptLookups(...faults: Fault[]): void;
  /** Chooses the fault of each write and lookup that has none queued. Call it with nothing to stop. */
  misbehave(choose?: (request: ProviderRequest) => Fault | undefined): void;
  /** Resolves with the next request, write or lookup, that has all of these fields. */
  nextRequest(filter?: Partial<ProviderRequest>): Promise<ProviderRequest>;
  /** Lets an object that is processing succeed. Lookups show it; no webhook is sent. */
  complete(objectId: string): void;
  /** Makes an object fail, even one that had succeeded. It stays among the `objects`, with the status `failed`. */
  fail(objectId: string, reason?: string): void;
  /** Moves the provider's clock, so that keys expire and lookups catch up. */
  advance(by: Duration): void;
  /** Stops listening, so that connections are refused. Requests that have arrived carry on. */
  refuseConnections(): void;
  acceptConnections(): Promise<void>;
  stop(): Promise<void>;
}

const matches = <Item extends object>(item: Item, filter: Partial<Item>): boolean =>
  Object.entries(filter).every(([field, value]) => item[field as keyof Item] === value);

/** Starts an HTTP server on loopback that behaves like a provider, goes wrong as scripted, and counts its objects. */
export async function startFakeProvider(options: FakeProviderOptions = {}): Promise<FakeProvider> {
  const store = new FakeStore(options);
  const log = { write: [] as ProviderRequest[], lookup: [] as ProviderRequest[] };
  const queued = { write: [] as Fault[], lookup: [] as Fault[] };
  const arrivals = new EventEmitter().setMaxListeners(0);
  let standing: Parameters<FakeProvider['misbehave']>[0];

  async function handle(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = new URL(incoming.url!, `http://${LOOPBACK}`);
    if (url.pathname !== '/objects') return send(response, failure(404, 'not_found'));
    const body = await text(incoming);
    const request: ProviderRequest = {
      id: `req_${log.write.length + log.lookup.length + 1}`,
      kind: incoming.method === 'GET' ? 'lookup' : 'write',
      key: incoming.headersDistinct['idempotency-key']?.[0],
      operationId: url.searchParams.get('operationId') ?? incoming.headersDistinct['operation-id']?.[0],
      body,
      time: store.now(),
    };
    log[request.kind].push(request);
    const fault = queued[request.kind].shift() ?? standing?.(request) ?? {};
    arrivals.emit('request', request);

    if (fault.hangUp) response.destroy();
    const answer = await store[request.kind](request, fault);
    await fault.afterCommit?.();
    if (fault.reply === 'drop') response.destroy();
    if (fault.reply === 'never' || response.destroyed) return;
    response.setHeader('request-id', request.id);
    if (fault.retryAfter) response.setHeader('retry-after', Math.ceil(duration.parse(fault.retryAfter) / 1000));
    if (!server.listening) response.setHeader('connection', 'close');
    send(response, answer);
  }

  // Idle connections are left for the client to close: closing one as it is reused would be a fault nobody scripted.
  const server = createServer({ keepAliveTimeout: 0 }, (incoming, response) => {
    handle(incoming, response).catch((error) => send(response, failure(400, messageOf(error))));
  });
  const listen = async (port: number): Promise<void> => {
    if (!server.listening) await once(server.listen({ port, host: LOOPBACK, backlog: 4096 }), 'listening');
  };
  await listen(0);
  const { port } = server.address() as AddressInfo;

  return {
    url: `http://${LOOPBACK}:${port}`,
    objects: store.objects,
    requests: log.write,
    lookups: log.lookup,
    count: (filter) => (filter ? store.objects.filter((object) => matches(object, filter)) : store.objects).length,
    script: (...faults) => void queued.write.push(...faults),
    scriptLookups: (...faults) => void queued.lookup.push(...faults),
    misbehave: (choose) => void (standing = choose),
    nextRequest: (filter = {}) =>
      new Promise((resolve) => {
        arrivals.on('request', function check(request: ProviderRequest) {
          if (!matches(request, filter)) return;
          arrivals.off('request', check);
          resolve(request);
        });
      }),
    complete: (objectId) => store.finish(objectId),
    fail: (objectId, reason = 'scripted') => store.finish(objectId, reason),
    advance: (by) => void (store.ahead += parse(duration, by, 'time to advance')),
    refuseConnections: () => void server.close(),
    acceptConnections: () => listen(port),
    stop: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}

function send(response: ServerResponse, { status, body, keySpent, replayed }: Answer): void {
  if (replayed) response.setHeader('replayed', 'true');
  response.writeHead(status, { 'content-type': 'application/json', ...(keySpent && { 'key-spent': 'true' }) });
  response.end(JSON.stringify(body));
}
