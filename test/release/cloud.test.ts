import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect, createSecureServer, type IncomingHttpHeaders } from 'node:http2';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createTestEnvironment, fakeAction } from 'onceward/testing';
import { requireTemporal, resolveSettings } from '../../src/client/settings';
import { startCli } from '../support/command';
import { request, silent, useFixtures } from '../support/core';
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

function scratchFolder() {
  const dir = mkdtempSync(join(tmpdir(), 'onceward-tls-'));
  start.defer(() => rmSync(dir, { recursive: true }));
  return dir;
}

function useEnv(variables: NodeJS.ProcessEnv) {
  const env = jest.replaceProperty(process, 'env', variables);
  start.defer(() => env.restore());
}

interface Cloud {
  address: string;
  cert: string;
  key: string;
  dir: string;
}

const inVariables = ({ address, cert, key }: Cloud) => ({
  TEMPORAL_ADDRESS: address,
  TEMPORAL_NAMESPACE: 'default',
  TEMPORAL_API_KEY: 'cloud-key',
  TEMPORAL_TLS_SERVER_NAME: 'gateway.test',
  TEMPORAL_TLS_SERVER_CA_CERT_PATH: cert,
  TEMPORAL_TLS_CLIENT_CERT_PATH: cert,
  TEMPORAL_TLS_CLIENT_KEY_DATA: readFileSync(key, 'utf8'),
  TEMPORAL_GRPC_META_TEAM: 'billing',
});

function inProfile({ address, cert, key, dir }: Cloud) {
  const file = join(dir, 'temporal.toml');
  writeFileSync(
    file,
    `[profile.cloud]
     address = "${address}"
     api_key = "cloud-key"
     grpc_meta = { team = "billing" }
     [profile.cloud.tls]
     server_name = "gateway.test"
     server_ca_cert_path = "${cert}"
     client_cert_path = "${cert}"
     client_key_path = "${key}"`,
  );
  return { TEMPORAL_CONFIG_FILE: file, TEMPORAL_PROFILE: 'cloud' };
}

test.each([
  ['variables', inVariables],
  ['a profile', inProfile],
])('the API key, mutual TLS and headers come from %s, for workers and clients', async (_name, configure) => {
  const dir = scratchFolder();
  const [cert, key] = [join(dir, 'cert.pem'), join(dir, 'key.pem')];
  const subject = '-subj /CN=gateway.test -addext subjectAltName=DNS:gateway.test -addext basicConstraints=CA:FALSE';
  const newCertificate = `req -x509 -newkey rsa:2048 -nodes -days 1 ${subject}`.split(' ');
  execFileSync('openssl', [...newCertificate, '-out', cert, '-keyout', key], { stdio: 'ignore' });
  const { address, calls } = await startGateway(cert, key);

  useEnv(configure({ address, cert, key, dir }));
  // Without the profile's address, what follows would go to whatever is on this machine's port 7233.
  expect(resolveSettings({ ...start.settings(), temporal: undefined }).temporal).toMatchObject({ address });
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
  for (const call of calls) expect(call).toMatchObject({ authorization: 'Bearer cloud-key', team: 'billing' });
  for (const call of starts) expect(call).toMatchObject({ 'temporal-namespace': 'default' });
});

describe("a profile for someone's own Temporal", () => {
  // Reading any of these would fail.
  const elsewhere = {
    TEMPORAL_PROFILE: 'missing',
    TEMPORAL_TLS_CLIENT_CERT_PATH: 'missing.pem',
    TEMPORAL_GRPC_META_TEAM: 'billing',
  };

  test("is kept from the test kit's own server", async () => {
    useEnv({ ...process.env, ...elsewhere });
    const provider = await start.provider();
    const action = fakeAction({ url: provider.url, contract: 'none' });
    const { databaseUrl } = servers.settings;
    const kit = await createTestEnvironment({ actions: [action], databaseUrl, logger: silent });
    start.defer(() => kit.stop());

    expect(await kit.client.run(action, request())).toMatchObject({ status: 'succeeded' });
    const { temporal } = requireTemporal(resolveSettings(kit.settings), 'the kit');
    expect([temporal.apiKey, temporal.tls, temporal.metadata]).toEqual(['', false, {}]);
  });

  test("is kept from an operator's command that uses the servers of `onceward dev`", async () => {
    await start.client();
    const cwd = scratchFolder();
    mkdirSync(join(cwd, '.onceward'));
    const saved = Object.entries(servers.env).map(([name, value]) => `${name}=${value}\n`);
    writeFileSync(join(cwd, '.onceward/env'), saved.join(''));
    expect(await startCli(['list'], { cwd, env: elsewhere }).done).toMatchObject({ code: 0 });
  });
});
