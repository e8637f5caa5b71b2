import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createClient } from 'onceward';
import { createTestEnvironment } from 'onceward/testing';
import { createWorker } from 'onceward/worker';
import { requireServers } from '../../src/cli/required';
import { requireTemporal, resolveSettings } from '../../src/client/settings';
import { runCommand, startCli } from '../support/command';

const databaseUrl = 'postgres://localhost/db';
const withEnv = (env: Record<string, string>) => void jest.replaceProperty(process, 'env', env);
const temporal = () => requireTemporal(resolveSettings({ databaseUrl }), 'this test').temporal;
const refusal = (text: string) => ({ code: 'invalid_input', message: expect.stringContaining(text) });

let dir: string;
beforeEach(() => void (dir = mkdtempSync(join(tmpdir(), 'onceward-settings-'))));
afterEach(() => {
  jest.restoreAllMocks();
  rmSync(dir, { recursive: true });
});

describe('options', () => {
  test.each([
    ['dataConverter', { temporal: { dataConverter: {} } }],
    ['workflowsPath', { workflowsPath: './workflows.js' }],
    ['onSetled', { onSetled() {} }],
    ['serverName', { temporal: { tls: { serverName: 'gateway.test' } } }],
    ['migrate', { migrate: 'false' }],
    ['poolSize', { poolSize: 0 }],
  ])('%s is refused by name, by a worker, a client and the test kit', async (name, mistake) => {
    withEnv({});
    const options = { actions: [], ...mistake } as never;
    await expect(createWorker(options)).rejects.toMatchObject(refusal(name));
    await expect(createClient(options)).rejects.toMatchObject(refusal(name));
    await expect(createTestEnvironment(options)).rejects.toMatchObject(refusal(name));
  });

  test('a config file with an unknown option is refused before the command does anything', async () => {
    writeFileSync(join(dir, 'onceward.config.mjs'), 'export default { actions: [], temporal: { dataConverter: {} } };');
    const { code, stderr } = await startCli(['serve'], { cwd: dir }).done;
    expect(stderr).toMatch(/onceward.config.mjs: temporal: .*dataConverter/);
    expect(code).toBe(1);
  });

  test("a worker's config and resolved settings both pass as a client's options", () => {
    withEnv({ TEMPORAL_TLS_SERVER_CA_CERT_DATA: 'ca', TEMPORAL_GRPC_META_TEAM: 'billing' });
    const config = { databaseUrl, actions: [], onSettled() {}, onNeedsPerson() {} };
    const settings = resolveSettings(config);
    expect(resolveSettings(settings)).toEqual(settings);
  });

  test('calls are inline without Temporal, unless that is turned off', () => {
    withEnv({});
    const given = [{}, { temporal: false }, { temporal: false, inline: false }] as const;
    expect(given.map((options) => resolveSettings({ databaseUrl, ...options }).inline)).toEqual([false, true, false]);
  });

  test("the pool's size is the option, else the variable, else 10", () => {
    withEnv({ ONCEWARD_POOL_SIZE: ' ' });
    expect(resolveSettings({ databaseUrl }).poolSize).toBe(10);
    withEnv({ ONCEWARD_POOL_SIZE: '25' });
    expect(resolveSettings({ databaseUrl }).poolSize).toBe(25);
    expect(resolveSettings({ databaseUrl, poolSize: 3 }).poolSize).toBe(3);
    withEnv({ ONCEWARD_POOL_SIZE: 'many' });
    expect(() => resolveSettings({ databaseUrl })).toThrow('ONCEWARD_POOL_SIZE: expected a whole number');
  });
});

describe('variables', () => {
  test('say what is missing', () => {
    withEnv({ DATABASE_URL: ' ' });
    expect(() => resolveSettings({})).toThrow(/^DATABASE_URL is not set.*onceward dev.*--env-file=.*$/);
    withEnv({ TEMPORAL_TLS_CLIENT_CERT_DATA: 'cert' });
    expect(temporal).toThrow('TEMPORAL_TLS_CLIENT_KEY_PATH');
    withEnv({ TEMPORAL_TLS_SERVER_CA_CERT_PATH: join(dir, 'missing.pem') });
    expect(temporal).toThrow(/cannot be read.*missing.pem/);
  });

  test('turn TLS on with an API key, and yield to options', () => {
    withEnv({ TEMPORAL_ADDRESS: 'cloud:7233', TEMPORAL_NAMESPACE: 'ns.account', TEMPORAL_API_KEY: 'key\n' });
    const cloud = { address: 'cloud:7233', namespace: 'ns.account', apiKey: 'key', tls: true };
    expect(temporal()).toEqual(cloud);
    expect(resolveSettings({ databaseUrl, temporal: { namespace: 'b' } }).temporal).toEqual({
      ...cloud,
      namespace: 'b',
    });
  });

  test('that are blank count as unset', () => {
    withEnv({ TEMPORAL_ADDRESS: '', TEMPORAL_API_KEY: '', TEMPORAL_TLS: '', TEMPORAL_PROFILE: '' });
    expect(temporal()).toEqual({ address: 'localhost:7233', namespace: 'default', tls: false });
  });

  test('turn TLS off only when told to', () => {
    withEnv({ TEMPORAL_API_KEY: 'key', TEMPORAL_TLS: 'TRUE' });
    expect(temporal().tls).toBeTruthy();
    withEnv({ TEMPORAL_API_KEY: 'key', TEMPORAL_TLS: 'yes' });
    expect(temporal).toThrow('TEMPORAL_TLS must be true or false');
    withEnv({ TEMPORAL_API_KEY: 'key', TEMPORAL_TLS: 'false' });
    expect(temporal().tls).toBe(false);
  });
});

describe("Temporal's profiles", () => {
  /** Puts the config file in its usual place, and returns the variables that lead there. */
  function saveProfiles(toml: string) {
    const folder = join(dir, process.platform === 'darwin' ? 'Library/Application Support' : '.config', 'temporalio');
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, 'temporal.toml'), toml);
    return { HOME: dir };
  }
  const PROFILES = `
    profile.default = { address = "default:7233", api_key = "default-key" }
    profile.prod = { address = "prod:7233", namespace = "shop", api_key = "prod-key" }`;

  test('TEMPORAL_PROFILE chooses one, and a variable overrides it', () => {
    withEnv({ ...saveProfiles(PROFILES), TEMPORAL_PROFILE: 'prod', TEMPORAL_NAMESPACE: 'other' });
    expect(temporal()).toEqual({ address: 'prod:7233', namespace: 'other', apiKey: 'prod-key', tls: true });
  });

  test("a profile's address is enough for a production command", async () => {
    withEnv({ ...saveProfiles(PROFILES), TEMPORAL_PROFILE: 'prod' });
    await requireServers({ databaseUrl: 'postgres://db' });
  });

  test('none is read unasked', () => {
    withEnv({ ...saveProfiles(PROFILES), TEMPORAL_ADDRESS: 'local:7233' });
    expect(temporal()).toEqual({ address: 'local:7233', namespace: 'default', tls: false });
  });

  test('one that is missing or broken is refused, without quoting the file', () => {
    withEnv({ ...saveProfiles(PROFILES), TEMPORAL_PROFILE: 'staging' });
    expect(temporal).toThrow(/'staging' not found/);
    withEnv({ ...saveProfiles('[profile.prod]\napi_key = "PLANTED'), TEMPORAL_PROFILE: 'prod' });
    expect(temporal).toThrow(/^(?!.*PLANTED).*cannot be read.*$/s);
  });
});

test("reading the settings loads neither Temporal's client nor its protocol", async () => {
  const script = `require('./src');
    require('./src/client/settings').resolveSettings({ databaseUrl: '${databaseUrl}' });
    console.log(Object.keys(require.cache).join('\\n'))`;
  const loaded = await runCommand([process.execPath, '--require', 'tsx/cjs', '--eval', script]);
  expect(loaded).not.toMatch(/@temporalio\/(client|worker|proto)\/|@grpc/);
});
