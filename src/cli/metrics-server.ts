import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Client } from '../client/client';

/** Serves `/metrics` for as long as something else keeps the process alive. Returns the port. */
export async function serveMetrics(client: Client, port: number, host: string): Promise<number> {
  const server = createServer((request, response) => {
    if (request.url?.split('?')[0] !== '/metrics') {
      response.writeHead(404).end();
      return;
    }
    client.metrics().then(
      (text) => response.writeHead(200, { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' }).end(text),
      () => response.writeHead(500).end(),
    );
  });
  await once(server.listen(port, host).unref(), 'listening').catch((cause: Error) => {
    throw new Error(`Metrics cannot be served (${cause.message}): check --metrics-port and --metrics-host.`, { cause });
  });
  return (server.address() as AddressInfo).port;
}
