// The packed package inside minified esbuild bundles, which run in folders that have no node_modules.
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { cp, mkdir, mkdtemp, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { faults, startFakeProvider, type FakeProvider } from 'onceward/testing';
import { ROOT, runCommand } from '../support/command';
import { INSTALL_TIMEOUT, lightInstall, packedInstall, projectIn } from '../support/package';

import { useServers } from '../support/servers';

const servers = useServers();
let install: string;
let provider: FakeProvider;

beforeAll(async () => {
  install = await packedInstall();
}, INSTALL_TIMEOUT);

beforeEach(async () => {
  provider = await startFakeProvider();
});

afterEach(() => provider.stop());

const manual = readFileSync(join(ROOT, 'docs/operating/bundlers.md'), 'utf8');
const FORMATS = {
  cjs: ['--format=cjs'],
  esm: ['--format=esm', `--banner:js=${/--banner:js="(.*)"/.exec(manual)![1]}`],
};

async function linkPackages(from: string, to: string, names: string[]) {
  for (const name of names) {
    await mkdir(join(to, 'node_modules', name, '..'), { recursive: true });
    await symlink(join(from, 'node_modules', name), join(to, 'node_modules', name));
  }
}

/** Bundles a program of a project that has these frameworks, into a folder of its own. */
async function bundle(
  code: string,
  format: 'cjs' | 'esm',
  frameworks: string[] = [],
  flags: string[] = [],
  from = install,
) {
  const cwd = await projectIn(from, 'module', { 'app.js': code });
  // The package must find the frameworks, and the shared install must stay without them.
  await cp(join(from, 'node_modules/onceward'), join(cwd, 'node_modules/onceward'), { recursive: true });
  await linkPackages(ROOT, cwd, ['zod', ...frameworks]);
  const folder = await mkdtemp(join(process.env.ONCEWARD_TEST_SCRATCH!, 'bundle-'));
  const file = join(folder, format === 'esm' ? 'app.mjs' : 'app.cjs');
  const options = ['--bundle', '--platform=node', '--minify', `--outfile=${file}`, ...FORMATS[format], ...flags];
  await runCommand([join(ROOT, 'node_modules/.bin/esbuild'), 'app.js', ...options], { cwd });
  return { file, folder, project: cwd };
}

/** Gives what a program printed, and how many objects it made. */
async function runProgram(file: string) {
  const target = randomUUID();
  const env = { ...servers.env, ONCEWARD_TASK_QUEUE: target, PROVIDER: provider.url, TARGET: target };
  const printed = await runCommand([process.execPath, file], { cwd: join(file, '..'), env });
  return { printed: printed.trim(), made: provider.count({ target }) };
}

const SHARED = `
  const { PROVIDER, TARGET } = process.env;
  const request = { tenant: 'acme', conversationId: TARGET, requestId: TARGET };
  async function send(key) {
    const headers = key ? { 'idempotency-key': key } : {};
    const body = JSON.stringify({ target: TARGET });
    return (await fetch(PROVIDER + '/objects', { method: 'POST', headers, body })).json();
  }`;

const KEYED = `{ send: { contract: { keyRetention: '1h' } } }`;

// Its model sends bad arguments, and then one note in two spellings that the schema makes the same.
const AGENT = `
  import { Agent, run, setTracingDisabled, tool } from '@openai/agents';
  import { assistantMessage, functionCall, ScriptedModel } from '@openai/agents/testing';
  import { z } from 'zod';
  import { createClient } from 'onceward';
  import { protect } from 'onceward/openai-agents';
  ${SHARED}
  setTracingDisabled(true);
  createClient({ inline: true, temporal: false }).then(async (client) => {
    const parameters = z.object({ note: z.string().trim() });
    const own = tool({ name: 'send', description: 'Sends', parameters, execute: () => send() });
    const tools = protect(client.turn(request), [own], { send: { target: ({ note }) => TARGET + note } });
    const calls = [5, 'a', ' a'].map((note, index) => [functionCall('send', { note }, { callId: 'call_' + index })]);
    const model = new ScriptedModel([...calls, [assistantMessage('Sent.')]]);
    const isOutput = ({ type }) => type === 'tool_call_output_item';
    const statuses = ({ newItems }) => newItems.filter(isOutput).map(({ output }) => output.status ?? typeof output).join(' ');
    console.log(await run(new Agent({ name: 'clerk', model, tools }), 'Send it').then(statuses, String));
    await client.close();
  });`;

const workerWith = (options: string) => `
  import { z } from 'zod';
  import { defineAction } from 'onceward';
  import { createWorker } from 'onceward/worker';
  ${SHARED}
  const action = defineAction({
    name: 'send',
    input: z.object({}),
    target: () => TARGET,
    contract: { keyRetention: '1h' },
    retry: { initialDelay: 10 },
    execute: async (_, { idempotencyKey }) => ({ objectId: (await send(idempotencyKey)).id }),
  });
  createWorker({ actions: [action], ...${options} }).then(async (worker) => {
    worker.run();
    const outcome = await worker.client.run(action, { tenant: 'acme', key: TARGET, input: {}, wait: '80s' });
    console.log(outcome.status, outcome.attempts);
    await worker.shutdown();
  });`;

describe.each(['cjs', 'esm'] as const)('bundled as %s', (format) => {
  test('a protected tool resends a lost reply under its key, and Temporal witnesses it', async () => {
    const { file } = await bundle(
      `import { createClient, currentAttempt } from 'onceward';
      import { protect } from 'onceward/ai';
      ${SHARED}
      createClient({ inline: true }).then(async (client) => {
        let operationId;
        function execute() {
          operationId = currentAttempt().operationId;
          return send(currentAttempt().idempotencyKey);
        }
        const tools = protect(client.turn(request), { send: { execute } }, ${KEYED});
        await tools.send.execute({}, { toolCallId: 'call_1', messages: [] });
        console.log(JSON.stringify(await client.get({ tenant: 'acme', operationId })));
        await client.close();
      });`,
      format,
    );
    provider.script(faults.dropReply());
    const { printed, made } = await runProgram(file);
    const operation = JSON.parse(printed);
    expect(operation).toMatchObject({ status: 'succeeded', attempts: 2 });
    expect(made).toBe(1);
    const workflow = await servers.temporal.client.workflow.getHandle(operation.operationId).describe();
    expect(workflow.workflowId).toBe(operation.operationId);
  });

  test('the rules of an OpenAI Agents tool get its arguments parsed', async () => {
    const { file } = await bundle(AGENT, format, ['@openai']);
    // The SDK's own complaint, the tool's own result, and a repeat.
    expect(await runProgram(file)).toEqual({ printed: 'string object succeeded', made: 1 });
  });

  test("a worker needs only Temporal's packages beside it", async () => {
    const { file, folder } = await bundle(workerWith('{}'), format, [], ['--external:@temporalio/*']);
    await linkPackages(install, folder, ['@temporalio']);
    provider.script(faults.dropReply());
    expect(await runProgram(file)).toEqual({ printed: 'succeeded 2', made: 1 });
  });

  test('a worker with no Temporal, from an install without the peers, is one file', async () => {
    const { file } = await bundle(workerWith('{ temporal: false }'), format, [], [], await lightInstall());
    provider.script(faults.dropReply());
    expect(await runProgram(file)).toEqual({ printed: 'succeeded 2', made: 1 });
  });
});

test('an OpenAI Agents tool is refused if its SDK is in the bundle and the package is not', async () => {
  const { file, folder, project } = await bundle(AGENT, 'cjs', ['@openai'], ['--external:onceward']);
  await linkPackages(project, folder, ['onceward']);
  expect(await runProgram(file)).toEqual({ printed: expect.stringMatching(/send cannot be protected/), made: 0 });
});

test('every other entry point can be bundled, and LangChain without LangGraph', async () => {
  const entries = ['openai', 'anthropic', 'langchain', 'mcp', 'providers', 'workflow'];
  const loads = entries.map((entry) => `Object.keys(require('onceward/${entry}')).length > 0`);
  const { file } = await bundle(`console.log([${loads}].every(Boolean));`, 'esm', ['@langchain/core']);
  expect((await runProgram(file)).printed).toBe('true');
});

// Next.js does this: a reload, or another layer of one build, loads the package again, and the app keeps its client.
test('a second copy of the package works with a client of the first', async () => {
  const { file } = await bundle(
    `import * as core from 'onceward';
    import * as ai from 'onceward/ai';
    import * as langchain from 'onceward/langchain';
    import { z } from 'zod';
    export { core, ai, langchain, z };`,
    'esm',
    ['@langchain/core'],
  );
  const cwd = await projectIn(install, 'module', {
    'app.js': `
      import * as first from '${file}?first';
      import * as second from '${file}?second';
      ${SHARED}
      const client = await first.core.createClient({ inline: true, temporal: false });
      const turn = client.turn(request);
      const call = { toolCallId: 'call_1', messages: [] };
      const seen = { twoCopies: first.core.createClient !== second.core.createClient };

      let operationId;
      function execute() {
        operationId = first.core.currentAttempt().operationId;
        return send(second.core.currentAttempt()?.idempotencyKey);
      }
      await second.ai.protect(turn, { send: { execute } }, ${KEYED}).send.execute({}, call);
      seen.status = (await client.get({ tenant: 'acme', operationId })).status;

      const missing = await client.get({ tenant: 'acme', operationId: 'op_missing' }).catch((error) => error);
      seen.isOurError = [missing, new Error()].map((error) => error instanceof second.core.OncewardError);

      const common = { input: second.z.object({}), target: () => TARGET, contract: 'none', execute };
      const define = (name, fields) => second.core.defineAction({ name, ...common, ...fields });

      // One write that is refused must not be counted once for each copy, which would make it doubt.
      const refuse = async () => {
        await fetch(PROVIDER + '/nothing', { method: 'POST' });
        throw new second.core.NoEffectError('Not found');
      };
      seen.refused = (await turn.call(define('refused', { execute: refuse }), {})).status;

      const asking = client.turn({ ...request, conversationId: TARGET + '-asks' });
      const options = { approval: 'chat' };
      const tools = first.ai.oncewardTools(asking, [define('asks', { needsApproval: () => true })], options);
      await tools.asks.needsApproval({}, call);
      const [question] = asking.questions;
      const asked = [
        { type: 'tool-call', toolCallId: 'call_1', toolName: 'asks', input: {} },
        { type: 'tool-approval-request', toolCallId: 'call_1', approvalId: 'a' },
      ];
      const no = [{ type: 'tool-approval-response', approvalId: 'a', approved: false }];
      await second.ai.recordDenials([{ role: 'assistant', content: asked }, { role: 'tool', content: no }], tools);
      seen.denied = (await client.get({ tenant: 'acme', operationId: question.operationId })).status;

      const interrupt = () => {
        throw Object.assign(new Error(), { is_bubble_up: true });
      };
      const pausing = client.turn({ ...request, conversationId: TARGET + '-pauses' });
      const [pauses] = second.langchain.oncewardTools(pausing, [define('pauses', { needsApproval: interrupt })]);
      seen.paused = await pauses.invoke({}).then(() => false, (error) => error.is_bubble_up);

      console.log(JSON.stringify(seen));
      await client.close();`,
  });
  provider.script(faults.dropReply());
  const { printed, made } = await runProgram(join(cwd, 'app.js'));
  expect({ ...JSON.parse(printed), made }).toEqual({
    twoCopies: true,
    made: 1,
    status: 'succeeded',
    isOurError: [true, false],
    refused: 'failed',
    denied: 'cancelled',
    paused: true,
  });
});
