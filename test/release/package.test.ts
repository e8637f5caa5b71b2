import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { faults, startFakeProvider, type FakeProvider } from 'onceward/testing';
import { runCommand, startCommand } from '../support/command';
import { gitInstall, INSTALL_TIMEOUT, packedInstall, projectIn } from '../support/package';
import { useServers } from '../support/servers';

const servers = useServers();
const installs = { 'npm pack': '', 'a git URL': '' };
let provider: FakeProvider;

beforeAll(async () => {
  provider = await startFakeProvider();
  await Promise.allSettled([packedInstall(), gitInstall()]);
  installs['npm pack'] = await packedInstall();
  installs['a git URL'] = await gitInstall();
}, INSTALL_TIMEOUT);

afterAll(() => provider.stop());

const ACTION = `fakeAction({ url: process.env.PROVIDER, contract: { keyRetention: '1h' }, retry: { initialDelay: 10 } })`;

const IMPORTS = {
  module: `
    import { createClient } from 'onceward';
    import { createWorker } from 'onceward/worker';
    import { fakeAction } from 'onceward/testing';`,
  commonjs: `
    const { createClient } = require('onceward');
    const { createWorker } = require('onceward/worker');
    const { fakeAction } = require('onceward/testing');`,
};

const call = (ownWorker: boolean) => `
  (async () => {
    const action = ${ACTION};
    const worker = ${ownWorker} && (await createWorker({ actions: [action] }));
    if (worker) worker.run();
    const client = await createClient();
    const target = process.argv[2];
    console.log(JSON.stringify(await client.run(action, { tenant: 't', key: target, input: { target }, wait: '80s' })));
    await client.close();
    if (worker) await worker.shutdown();
  })();`;

// It also says whether the command and the config share one copy of the package.
const CONFIG = `
  import { createRequire } from 'node:module';
  import { OncewardError } from 'onceward';
  import { fakeAction } from 'onceward/testing';
  const shared: boolean = createRequire(process.argv[1])('onceward').OncewardError === OncewardError;
  const copies = Object.keys(createRequire(process.argv[1]).cache).filter((file) => file.includes('domain/errors.js'));
  console.log('shared', shared, copies.length);
  export default { actions: [${ACTION}] };`;

test.each([
  ['npm pack', 'module', 'onceward worker'],
  ['npm pack', 'commonjs', 'createWorker'],
  ['a git URL', 'module', 'createWorker'],
  ['a git URL', 'commonjs', 'onceward worker'],
] as const)('installed from %s, a project of type %s runs an action with %s', async (source, type, runner) => {
  const ownWorker = runner === 'createWorker';
  const files = { 'app.js': IMPORTS[type] + call(ownWorker), 'onceward.config.ts': CONFIG };
  const target = randomUUID();
  const options = {
    cwd: await projectIn(installs[source], type, files),
    env: { ...servers.env, ONCEWARD_TASK_QUEUE: target, PROVIDER: provider.url },
  };
  const bin = join(installs[source], 'node_modules/.bin/onceward');
  const worker = ownWorker ? undefined : startCommand([bin, 'worker'], options);
  try {
    if (worker) expect((await worker.printed(/shared (.*)\n/))[1]).toBe('true 1');
    provider.script(faults.dropReply());
    const outcome = JSON.parse(await runCommand([process.execPath, 'app.js', target], options));
    expect(outcome).toMatchObject({ status: 'succeeded', attempts: 2 });
    expect(provider.count({ target })).toBe(1);
    if (worker) expect(await worker.signal('SIGTERM')).toMatchObject({ code: 0 });
  } finally {
    await worker?.signal('SIGKILL');
  }
});

test.each(['npm pack', 'a git URL'] as const)('installed from %s, shared packages have one copy', async (source) => {
  const { packages } = JSON.parse(await readFile(join(installs[source], 'package-lock.json'), 'utf8'));
  const copies = Object.keys(packages).filter((path) => /node_modules\/(@temporalio\/common|zod)$/.test(path));
  // envconfig pins an older copy, which stays its own: it returns plain data, and no error class that we compare.
  const shared = copies.filter((path) => !path.startsWith('node_modules/@temporalio/envconfig/'));
  expect(shared).toEqual(['node_modules/@temporalio/common', 'node_modules/zod']);
});

test('every entry point loads, and the client and the help load no worker or server', async () => {
  const cwd = installs['npm pack'];
  const loaded = async (script: string) => {
    const report = `process.on('exit', () => console.log(Object.keys(require.cache).join('\\n')));`;
    return runCommand([process.execPath, '-e', report + script], { cwd });
  };
  // Only LangChain's adapter needs its framework in order to load, and none is installed here.
  const everyEntry = `for (const path in require('onceward/package.json').exports)
    if (path !== './langchain') require('onceward' + path.slice(1))`;
  expect(await loaded(everyEntry)).toContain('@temporalio/worker');
  expect(await loaded(`require('onceward')`)).not.toMatch(/@temporalio\/worker|hono|modelcontextprotocol/);
  const help = await loaded(`process.argv.push('--help'); require('./node_modules/onceward/dist/cli/main.js')`);
  expect(help).toContain('Usage: onceward');
  // The commands' options come from their schemas, so the help does load those, with their handlers.
  expect(help).not.toMatch(/node_modules\/(@temporalio\/(client|worker)|@modelcontextprotocol|tsx|hono)\//);
});
