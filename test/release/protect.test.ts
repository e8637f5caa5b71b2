import { randomUUID } from 'node:crypto';
import { cp, mkdir, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { faults, startFakeProvider, type FakeProvider } from 'onceward/testing';
import { ROOT, runCommand } from '../support/command';
import { INSTALL_TIMEOUT, packedInstall, projectIn } from '../support/package';
import { useServers } from '../support/servers';

const servers = useServers();
let provider: FakeProvider;
let cwd: string;

beforeAll(async () => {
  provider = await startFakeProvider();
  const install = await packedInstall();
  cwd = await projectIn(install, 'module');
  // The package must find the frameworks, and the shared install must stay without them.
  await mkdir(join(cwd, 'node_modules'));
  await cp(join(install, 'node_modules/onceward'), join(cwd, 'node_modules/onceward'), { recursive: true });
  for (const name of [
    'ai',
    'ai-6',
    'zod',
    'langchain',
    '@langchain',
    'openai',
    '@openai',
    '@mastra',
    '@anthropic-ai',
  ]) {
    await symlink(join(ROOT, 'node_modules', name), join(cwd, 'node_modules', name));
  }
}, INSTALL_TIMEOUT);

afterAll(() => provider.stop());

/** Runs a program with PostgreSQL alone, and gives what it printed and how many objects it made. */
async function runProgram(file: string, code: string) {
  const target = randomUUID();
  await writeFile(join(cwd, file), code);
  const env = { DATABASE_URL: servers.env.DATABASE_URL, PROVIDER: provider.url, TARGET: target };
  const printed = await runCommand([process.execPath, file], { cwd, env });
  return { printed, made: provider.count({ target }) };
}

const SEND = `
  async function send({ note }) {
    const body = JSON.stringify({ target: process.env.TARGET, note });
    return (await fetch(process.env.PROVIDER + '/objects', { method: 'POST', body })).json();
  }`;

const TURN = `const turn = client.turn({ tenant: 'acme', conversationId: process.env.TARGET, requestId });`;

// Its model sends the note twice. The user's first message arrives twice, and then they ask for it again.
const AI_AGENT = `
  import { generateText, stepCountIs, tool } from 'ai';
  import { MockLanguageModelV4 } from 'ai/test';
  import { z } from 'zod';
  ${SEND}
  const own = { send: tool({ inputSchema: z.object({ note: z.string() }), execute: send }) };

  const step = (unified, part) =>
    ({ content: [part], finishReason: { unified }, usage: { inputTokens: {}, outputTokens: {} }, warnings: [] });
  const ask = () =>
    step('tool-calls', { type: 'tool-call', toolCallId: crypto.randomUUID(), toolName: 'send', input: '{"note":"a"}' });

  for (const requestId of ['first', 'first', 'second']) {
    const model = new MockLanguageModelV4({ doGenerate: [ask(), ask(), step('stop', { type: 'text', text: 'Sent.' })] });
    const tools = own;
    const result = await generateText({ model, prompt: 'Send it', tools, stopWhen: stepCountIs(5) });
    console.log(result.text);
  }`;

test('an existing AI SDK agent is protected by three lines: the turn, protect and the finish', async () => {
  const setUp = `
    import { createClient } from 'onceward';
    import { finishTurn, protect } from 'onceward/ai';
    const client = await createClient({ inline: true, temporal: false });`;
  const changed = AI_AGENT.replace('const tools = own;', `${TURN}\nconst tools = protect(turn, own);`).replace(
    'console.log(result.text);',
    '$&\nawait finishTurn(turn, result);',
  );

  const printed = 'Sent.\n'.repeat(3);
  expect(await runProgram('before.js', AI_AGENT)).toEqual({ printed, made: 6 });
  expect(await runProgram('after.js', `${setUp}${changed}\nawait client.close();`)).toEqual({ printed, made: 2 });
});

// Jest loads only the SDK's CommonJS build, and each build keeps its tools' parsers to itself.
test.each([
  ['agent.mjs', 'await import'],
  ['agent.cjs', 'require'],
])('OpenAI Agents in %s: bad arguments are not doubt, and a caught throw is', async (file, load) => {
  provider.script(faults.dropReply());
  const { printed, made } = await runProgram(
    file,
    `${SEND}
    (async () => {
      const { Agent, run, setTracingDisabled, tool } = ${load}('@openai/agents');
      const { assistantMessage, functionCall, ScriptedModel } = ${load}('@openai/agents/testing');
      const { z } = ${load}('zod');
      const { createClient } = ${load}('onceward');
      const { protect } = ${load}('onceward/openai-agents');
      setTracingDisabled(true);

      const client = await createClient({ inline: true, temporal: false });
      const requestId = process.env.TARGET;
      ${TURN}
      const own = tool({ name: 'send', description: 'Sends', parameters: z.object({ note: z.string() }), execute: send });
      const calls = [5, 'a', 'b'].map((note) => [functionCall('send', { note }, { callId: 'call_' + note })]);
      const model = new ScriptedModel([...calls, [assistantMessage('Sent.')]]);
      const { newItems } = await run(new Agent({ name: 'clerk', model, tools: protect(turn, [own]) }), 'Send it');
      for (const { type, output } of newItems) if (type === 'tool_call_output_item') console.log(output.status ?? 'text');
      await client.close();
    })();`,
  );
  expect(printed).toBe('text\nunknown\nrefused\n');
  expect(made).toBe(1);
});

test('tools keep their types, in both module formats', async () => {
  const files = ['tools.mts', 'tools.cts'];
  for (const file of files) await cp(join(ROOT, 'test/types/tools.ts'), join(cwd, file));
  const options = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', '--types', 'node'];
  const tsc = [process.execPath, require.resolve('typescript/bin/tsc')];
  expect(await runCommand([...tsc, ...options, ...files], { cwd })).toBe('');
}, 120_000);
