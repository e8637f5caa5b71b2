import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { mkdtemp, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as proto from '@temporalio/proto';
import { faults, startFakeProvider } from 'onceward/testing';
import { dependencies, devDependencies } from '../../package.json';
import type { FakeProvider } from '../../src/testing/fake-provider';
import { OLDEST_SDK } from '../../src/workers/peers';
import { ROOT, runCommand, startCommand } from '../support/command';
import {
  gitInstall,
  install,
  INSTALL_TIMEOUT,
  installPeers,
  lightInstall,
  projectIn,
  tarball,
  withPeers,
} from '../support/package';
import { useServers } from '../support/servers';

const servers = useServers();
const SOURCES = ['npm pack', 'a git URL'] as const;
const alone = { 'npm pack': '', 'a git URL': '' };
/** With the peers that the package's message names. */
const installs = { ...alone };
let provider: FakeProvider;

beforeAll(async () => {
  provider = await startFakeProvider();
  await Promise.allSettled([lightInstall(), gitInstall()]);
  alone['npm pack'] = await lightInstall();
  alone['a git URL'] = await gitInstall();
  for (const source of SOURCES) installs[source] = await withPeers(alone[source]);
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

const call = (ownWorker: boolean, options = '{}') => `
  (async () => {
    const action = ${ACTION};
    const worker = ${ownWorker} && (await createWorker({ actions: [action], ...${options} }));
    if (worker) worker.run();
    const client = await createClient(${options});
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

async function copiesIn(folder: string) {
  const { packages } = JSON.parse(await readFile(join(folder, 'package-lock.json'), 'utf8'));
  return Object.keys(packages).filter((path) => /node_modules\/(@temporalio\/(client|common)|zod)$/.test(path));
}

const ONE_OF_EACH = ['node_modules/@temporalio/client', 'node_modules/@temporalio/common', 'node_modules/zod'];

test.each(SOURCES)('installed from %s, shared packages have one copy', async (source) => {
  expect(await copiesIn(installs[source])).toEqual(ONE_OF_EACH);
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
  expect(await loaded(everyEntry)).not.toContain('@temporalio/worker');
  expect(await loaded(`require('onceward')`)).not.toMatch(/@temporalio\/worker|hono|modelcontextprotocol/);
  const help = await loaded(`process.argv.push('--help'); require('./node_modules/onceward/dist/cli/main.js')`);
  expect(help).toContain('Usage: onceward');
  // The commands' options come from their schemas, so the help does load those, with their handlers.
  expect(help).not.toMatch(/node_modules\/(@temporalio\/(client|worker)|@modelcontextprotocol|tsx|hono)\//);
});

describe.each(SOURCES)('installed alone from %s', (source) => {
  const bin = () => join(alone[source], 'node_modules/.bin/onceward');

  async function project(files: Record<string, string> = {}) {
    const target = randomUUID();
    const env = { DATABASE_URL: servers.env.DATABASE_URL, ONCEWARD_TASK_QUEUE: target, PROVIDER: provider.url };
    return { target, cwd: await projectIn(alone[source], 'module', files), env };
  }

  test('it takes at most 110 MB on disk', async () => {
    expect(readdirSync(join(alone[source], 'node_modules/@temporalio'))).not.toContain('core-bridge');
    const kibibytes = parseInt(await runCommand(['du', '-sk', 'node_modules'], { cwd: alone[source] }));
    expect(kibibytes * 1024).toBeLessThan(110e6);
  });

  test('`protect` sends once', async () => {
    const { target, ...options } = await project({
      'app.js': `
        import { createClient, protect } from 'onceward';
        const client = await createClient({ temporal: false });
        const target = process.argv[2];
        const send = (input) => fetch(process.env.PROVIDER + '/objects', { method: 'POST', body: JSON.stringify(input) });
        const tools = protect(client.turn({ tenant: 't', conversationId: target, requestId: target }), { send });
        for (const note of ['a', 'b']) console.log((await tools.send({ target, note })).status);
        await client.close();`,
    });
    provider.script(faults.dropReply());
    expect(await runCommand([process.execPath, 'app.js', target], options)).toBe('unknown\nrefused\n');
    expect(provider.count({ target })).toBe(1);
  });

  test('a worker with no Temporal resends a lost reply under its key', async () => {
    const { target, ...options } = await project({ 'app.js': IMPORTS.module + call(true, '{ temporal: false }') });
    provider.script(faults.dropReply());
    const outcome = JSON.parse(await runCommand([process.execPath, 'app.js', target], options));
    expect(outcome).toMatchObject({ status: 'succeeded', attempts: 2 });
    expect(provider.count({ target })).toBe(1);
  });

  test('the proxy passes a write on, and holds back its repeat', async () => {
    const { target, ...options } = await project({
      'app.js': `
        import { Client } from '@modelcontextprotocol/client';
        import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
        const [, , command, name, server] = process.argv;
        const args = ['proxy', '--tenant', name, '--', process.execPath, server];
        const env = { ...process.env, MEMORY_FILE_PATH: process.cwd() + '/memory.jsonl' };
        const host = new Client({ name: 'host', version: '1' });
        await host.connect(new StdioClientTransport({ command, args, env }));
        const call = { name: 'create_entities', arguments: { entities: [{ name, entityType: 'a', observations: [] }] } };
        console.log(JSON.stringify([await host.callTool(call), await host.callTool(call)]));
        await host.close();`,
    });
    const server = join(ROOT, 'node_modules/@modelcontextprotocol/server-memory/dist/index.js');
    const [first, second] = JSON.parse(await runCommand([process.execPath, 'app.js', bin(), target, server], options));
    expect(first.structuredContent).toMatchObject({ entities: [{ name: target }] });
    expect(JSON.stringify(second)).toMatch(/op_\w+/);
  });

  test('`dev --no-temporal` serves the console', async () => {
    const dev = startCommand([bin(), 'dev', '--no-temporal', '--port', '0'], await project());
    try {
      const link = (await dev.printed(/Console: (\S+)\n/))[1]!;
      for (const url of [link, new URL('/console/assets/style.css', link)]) expect((await fetch(url)).status).toBe(200);
    } finally {
      await dev.signal('SIGINT');
    }
  });
});

describe('without the peers', () => {
  const version = devDependencies['@temporalio/worker'];
  const peers = ['activity', 'client', 'testing', 'worker', 'workflow'].map((name) => `@temporalio/${name}`);
  const COMMAND = `Run: npm install ${peers.map((name) => `${name}@${version}`).join(' ')}\n`;

  async function failureOf(command: string[]) {
    const config = `module.exports = { actions: [require('onceward/testing').fakeAction({ url: '', contract: 'none' })] };`;
    const cwd = await projectIn(alone['npm pack'], 'commonjs', { 'onceward.config.js': config });
    const { code, stderr } = await startCommand(command, { cwd, env: servers.env }).done;
    expect({ code, startedServers: existsSync(join(cwd, '.onceward')) }).toEqual({ code: 1, startedServers: false });
    return stderr;
  }

  test.each(['worker', 'dev', 'mcp', 'tour'])('`onceward %s` names the command that installs them', async (name) => {
    expect(await failureOf([join(alone['npm pack'], 'node_modules/.bin/onceward'), name])).toContain(COMMAND);
  });

  test.each([
    [`require('onceward/worker').createWorker({ actions: [] })`, COMMAND],
    [`require('onceward/worker').oncewardActivities({}, [])`, COMMAND],
    [`require('onceward/testing').createTestEnvironment({ actions: [] })`, COMMAND],
    [`require('onceward/workflow')`, `Run: npm install ${peers.join(' ')}\n`],
  ])('%s names it too', async (script, command) => {
    expect(await failureOf([process.execPath, '-e', script])).toContain(command);
  });

  test('`onceward serve` needs none, even with Temporal', async () => {
    const cwd = await projectIn(alone['npm pack'], 'commonjs');
    const bin = join(alone['npm pack'], 'node_modules/.bin/onceward');
    const serve = startCommand([bin, 'serve', '--port', '0'], { cwd, env: servers.env });
    await serve.printed(/Listening on/);
    expect(await serve.signal('SIGTERM')).toMatchObject({ code: 0 });
  });

  test('the types hold without `skipLibCheck`, and a declaration can name what the main functions return', async () => {
    const cwd = await projectIn(alone['npm pack'], 'module', {
      'app.ts': `
        import { z } from 'zod';
        import { createClient, defineAction, protect } from 'onceward';
        import { resendEmail, smtpEmail, stripeRefund } from 'onceward/providers';
        import { createWorker, signedWebhook } from 'onceward/worker';
        const execute = async () => ({ objectId: 'a' });
        export const own = defineAction({ name: 'a', input: z.object({}), target: () => 'a', contract: 'none', execute });
        export const refund = stripeRefund({ apiKey: 'a' });
        export const emails = [resendEmail({ apiKey: 'a', from: 'a' }), smtpEmail({ url: 'a', from: 'a' })];
        export const client = await createClient();
        export const worker = await createWorker({ actions: [own] });
        export const outcome = await client.run(own, { tenant: 'a', key: 'a', input: {} });
        export const turn = client.turn({ tenant: 'a', conversationId: 'a', requestId: 'a' });
        export const called = await turn.call(own, {});
        export default { onSettled: signedWebhook({ url: 'a', secret: 'a' }) };
        export const tools = protect(turn, { execute });`,
      'tsconfig.json': JSON.stringify({
        compilerOptions: { module: 'nodenext', strict: true, declaration: true, skipLibCheck: false, types: ['node'] },
      }),
    });
    const tsc = startCommand([process.execPath, require.resolve('typescript/bin/tsc')], { cwd });
    expect(await tsc.done).toMatchObject({ stdout: '', code: 0 });
  }, 240_000);
});

describe("beside an application's own SDK of another version", () => {
  const folder = () => mkdtemp(join(process.env.ONCEWARD_TEST_SCRATCH!, 'own-sdk-'));

  /** Runs an action from the worker's own client, which starts its workflow eagerly. */
  async function runIn(cwd: string) {
    const target = randomUUID();
    await writeFile(
      join(cwd, 'app.js'),
      IMPORTS.commonjs + call(true).replace('await client.run', 'await worker.client.run'),
    );
    provider.script(faults.dropReply());
    const env = { ...servers.env, ONCEWARD_TASK_QUEUE: target, PROVIDER: provider.url };
    const outcome = JSON.parse(await runCommand([process.execPath, 'app.js', target], { cwd, env }));
    expect(outcome).toMatchObject({ status: 'succeeded', attempts: 2 });
    return servers.temporal.client.workflow.getHandle(outcome.operationId).fetchHistory();
  }

  test(
    'the oldest that is supported is shared, runs an action, and replays what the newest recorded',
    async () => {
      expect(dependencies['@temporalio/client']).toBe(`^${OLDEST_SDK}`);
      const cwd = await folder();
      await install(cwd, ['--save-exact', `@temporalio/worker@${OLDEST_SDK}`], [await tarball()]);
      expect(await copiesIn(cwd)).toEqual(ONE_OF_EACH);
      await runIn(cwd);

      const history = await runIn(await projectIn(installs['npm pack'], 'commonjs'));
      await writeFile(join(cwd, 'history'), proto.temporal.api.history.v1.History.encode(history).finish());
      const replay = `
        const history = require('@temporalio/proto').temporal.api.history.v1.History.decode(fs.readFileSync('history'));
        require('./node_modules/onceward/dist/workers/workflow-bundle').workflowBundle()
          .then((workflowBundle) => require('@temporalio/worker').Worker.runReplayHistory({ workflowBundle }, history))`;
      await runCommand([process.execPath, '-e', replay], { cwd });
    },
    INSTALL_TIMEOUT,
  );

  test(
    'one that is added later is kept, and the message brings the client to its version',
    async () => {
      const cwd = await folder();
      await install(cwd, [await tarball()], ['--save-exact', '@temporalio/worker@1.27.0']);
      await installPeers(cwd);
      expect(await copiesIn(cwd)).toEqual(ONE_OF_EACH);
      expect(await readFile(join(cwd, 'package.json'), 'utf8')).not.toContain(devDependencies['@temporalio/worker']);
      await runIn(cwd);
    },
    INSTALL_TIMEOUT,
  );

  test(
    'one that is too old does not stop the install, and the message says how to go on',
    async () => {
      const cwd = await folder();
      await install(cwd, ['--save-exact', '@temporalio/worker@1.11.8'], [await tarball()]);
      await installPeers(cwd);
      await runIn(cwd);
    },
    INSTALL_TIMEOUT,
  );
});
