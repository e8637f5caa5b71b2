import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { connect, createSecureServer, type IncomingHttpHeaders } from 'node:http2';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fakeAction } from 'onceward/testing';
import { request, useFixtures } from '../support/core';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);

/** Puts what Temporal Cloud has in front of the dev server: TLS, and a place to see each call's credentials. */
async function startGateway(certPath: string, keyPath: string) {
  const [cert, key] = [readFileSync(certPath), readFileSync(keyPath)];
  const upstream = connect(`http://${servers.settings.temporal.address}`);
  const calls: IncomingHttpHeaders[] = [];
  const gateway = createSecureServer({ cert, key, ca: cert, requestCert: true });
  gateway.on('session', (session) => start.defer(() => session.unref()));
  gateway.on('stream', (stream, headers) => {
    calls.push(headers);
    const forwarded = upstream.request({ ...headers, ':scheme': 'http' });
    let trailers = {};
    forwarded.on('trailers', (received) => (trailers = received));
    forwarded.on('response', (response) => {
      if (stream.destroyed) return;
      const failed = 'grpc-status' in response;
      stream.respond(response, { endStream: failed, waitForTrailers: !failed });
      if (!failed) forwarded.pipe(stream).on('wantTrailers', () => stream.sendTrailers(trailers));
    });
    stream.pipe(forwarded).on('error', () => stream.close());
    stream.on('error', () => {}).on('close', () => forwarded.destroy());
  });
  await once(gateway.listen(0, '127.0.0.1'), 'listening');
  start.defer(() => (gateway.close(), upstream.destroy()));
  return { address: `127.0.0.1:${(gateway.address() as AddressInfo).port}`, calls };
}

test('the API key, mutual TLS and the namespace come from the environment, for workers and clients', async () => {
  const dir = mkdtempSync(join(tmpdir(), 'onceward-tls-'));
  start.defer(() => rmSync(dir, { recursive: true }));
  const [cert, key] = [join(dir, 'cert.pem'), join(dir, 'key.pem')];
  const subject = '-subj /CN=gateway.test -addext subjectAltName=DNS:gateway.test -addext basicConstraints=CA:FALSE';
  const newCertificate = `req -x509 -newkey rsa:2048 -nodes -days 1 ${subject}`.split(' ');
  execFileSync('openssl', [...newCertificate, '-out', cert, '-keyout', key], { stdio: 'ignore' });
  const { address, calls } = await startGateway(cert, key);

  const env = jest.replaceProperty(process, 'env', {
    TEMPORAL_ADDRESS: address,
    TEMPORAL_NAMESPACE: 'default',
    TEMPORAL_API_KEY: 'cloud-key',
    TEMPORAL_TLS_SERVER_NAME: 'gateway.test',
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: cert,
    TEMPORAL_TLS_CLIENT_CERT_PATH: cert,
    TEMPORAL_TLS_CLIENT_KEY_DATA: readFileSync(key, 'utf8'),
  });
  start.defer(() => env.restore());
  const provider = await start.provider();
  const action = fakeAction({ url: provider.url, contract: 'none' });
  const worker = await start.worker([action], { temporal: undefined });
  const client = await start.client({ temporal: undefined });

  for (const caller of [worker.client, client]) {
    expect(await caller.run(action, request())).toMatchObject({ status: 'succeeded' });
  }
  expect(provider.count()).toBe(2);
  const starts = calls.filter((call) => String(call[':path']).endsWith('/StartWorkflowExecution'));
  expect(starts.map((call) => call['user-agent'])).toEqual(
    expect.arrayContaining([expect.stringContaining('tonic'), expect.stringContaining('grpc-node')]),
  );
  for (const call of calls) expect(call).toMatchObject({ authorization: 'Bearer cloud-key' });
  for (const call of starts) expect(call).toMatchObject({ 'temporal-namespace': 'default' });
});
