import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { request } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';

const NEW_CERTIFICATE = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1 -keyout -';

/**
 * Ends TLS in front of a service, as a load balancer does, and names itself in `X-Forwarded-*`. It drops
 * `Sec-Fetch-Site`, as older browsers do, so that only `Origin` says where a form came from.
 */
export async function startTlsProxy(upstream: string) {
  const pem = execFileSync('openssl', NEW_CERTIFICATE.split(' '), { stdio: ['ignore', 'pipe', 'ignore'] });
  const server = createServer({ key: pem, cert: pem }, (incoming, outgoing) => {
    const { host, 'sec-fetch-site': _, ...rest } = incoming.headers;
    const headers = { ...rest, 'x-forwarded-proto': 'https', 'x-forwarded-host': host };
    const forwarded = request(upstream + incoming.url, { method: incoming.method, headers }, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode!, answer.headers)),
    );
    incoming.pipe(forwarded).on('error', () => outgoing.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`,
    stop: () => void server.close().closeAllConnections(),
  };
}
