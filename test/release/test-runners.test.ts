import { join } from 'node:path';
import { ROOT, startCommand } from '../support/command';
import { INSTALL_TIMEOUT, packedInstall, projectIn } from '../support/package';
import { useServers } from '../support/servers';

const servers = useServers();

const NAMES = '{ checkAction, createTestEnvironment, fakeAction, faults, startFakeProvider, startFaultProxy }';
const IMPORTS = {
  module: `import ${NAMES} from 'onceward/testing';`,
  commonjs: `const ${NAMES} = require('onceward/testing');`,
};

const SUITE = `
  let provider, proxy, action, env;

  beforeAll(async () => {
    provider = await startFakeProvider();
    proxy = await startFaultProxy(provider.url);
    action = fakeAction({ url: proxy.url, contract: { keyRetention: '24h' }, retry: { initialDelay: '5m' } });
    const named = JSON.parse(process.env.SERVERS);
    env = await createTestEnvironment({ actions: [action], advanceSandbox: provider.advance, ...named });
  }, 120_000);

  afterAll(async () => {
    await env.stop();
    await proxy.stop();
    await provider.stop();
  }, 60_000);

  test('a lost reply is not resent once the key has expired', async () => {
    const dropped = { ...faults.holdAfterCommit(), ...faults.dropReply() };
    proxy.script(dropped);
    const { operationId } = await env.client.submit(action, { tenant: 't', key: 'k', input: { target: 'a' } });
    await dropped.reached;
    dropped.release();
    await env.advance('25h');
    expect(await env.client.wait({ tenant: 't', operationId })).toMatchObject({ status: 'unknown', needsOperator: true });
    expect(provider.count()).toBe(1);
  }, 60_000);

  test('the action passes a trial', async () => {
    const report = await checkAction(action, {
      ...env.servers,
      proxy,
      input: { target: 'b' },
      countObjects: () => provider.count(),
      advanceSandbox: provider.advance,
      trials: ['the answer is never recorded'],
    });
    expect(report.trials).toHaveLength(1);
    expect(report.skipped).toHaveLength(8);
  }, 180_000);`;

// The runners are this repository's. The suites see only the installed package.
const JEST = [join(ROOT, 'node_modules/jest/bin/jest.js'), '--config', '{"transform":{}}'];
const VITEST = [join(ROOT, 'node_modules/vitest/vitest.mjs'), 'run', '--globals'];

test.concurrent.each([
  { runner: 'Jest', type: 'commonjs', command: JEST, ownServers: true },
  { runner: 'Jest', type: 'module', command: ['--experimental-vm-modules', ...JEST], ownServers: false },
  { runner: 'Vitest', type: 'module', command: VITEST, ownServers: false },
] as const)(
  "a user's $runner suite of type $type runs quietly on the packed package, and exits",
  async ({ type, command, ownServers }) => {
    const cwd = await projectIn(await packedInstall(), type, { 'refund.test.js': IMPORTS[type] + SUITE });
    const { databaseUrl, temporal } = servers.settings;
    const env = {
      SERVERS: JSON.stringify(ownServers ? {} : { databaseUrl, temporal }),
      // A developer's shell may well hold production's settings. They must not be used.
      DATABASE_URL: 'not-for-tests',
      NO_COLOR: '1',
    };
    const { code, stdout, stderr } = await startCommand([process.execPath, ...command], { cwd, env }).done;
    const output = stdout + stderr;
    expect({ code, output }).toEqual({ code: 0, output: expect.stringMatching(/Tests:? +2 passed/) });
    expect(output).not.toMatch(/did not exit|\b(INFO|WARN|ERROR)\b|"level"/);
  },
  INSTALL_TIMEOUT,
);
