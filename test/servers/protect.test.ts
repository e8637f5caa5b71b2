/* eslint-disable @typescript-eslint/no-explicit-any -- what a model was shown is read as each vendor would read it */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { StructuredTool, tool as langChainTool } from '@langchain/core/tools';
import { Command, interrupt, MemorySaver } from '@langchain/langgraph';
import { Agent, run, Runner, RunState, tool as agentsTool, toolNamespace, webSearchTool } from '@openai/agents';
import type { ModelMessage, UIMessage } from 'ai';
import { createAgent } from 'langchain';
import { z } from 'zod';
import { createClient, currentAttempt, isOncewardAnswer, type Client, type Turn } from 'onceward';
import * as forAi from 'onceward/ai';
import * as forAnthropic from 'onceward/anthropic';
import * as forLangChain from 'onceward/langchain';
import * as forOpenAi from 'onceward/openai';
import * as forAgents from 'onceward/openai-agents';
import { faults, startFakeProvider, startSocketProxy, type FakeProvider } from 'onceward/testing';
import type { Step } from '../../examples/support/model-server';
import * as loops from '../support/agents/loops';
import { LOOPS, messages, prompt, shownByAgents, shownByAi, shownByLangChain } from '../support/agents/loops';
import { agentsModel, langChainModel, mockModel, SDKS } from '../support/agents/models';
import { ref, silent, tenant, until } from '../support/core';
import { useServers } from '../support/servers';

const servers = useServers();
let client: Client;
let provider: FakeProvider;

beforeAll(async () => {
  provider = await startFakeProvider();
  client = await createClient({
    databaseUrl: servers.settings.databaseUrl,
    inline: true,
    temporal: false,
    logger: silent,
  });
});
afterAll(async () => {
  await provider.stop();
  await client.close();
});

const schema = z.object({ note: z.string() });
type Input = z.output<typeof schema>;
const call = (input: unknown, name = 'send') => ({ id: `call_${randomUUID()}`, name, input });
const say = (note: string) => call({ note });

/** A new conversation, and a write that closes over it as a tool closes over its session. */
function chat() {
  const conversationId = randomUUID();
  return {
    turn: (message = 'first', on = client) =>
      on.turn({ tenant, conversationId, requestId: `${conversationId}/${message}` }),
    made: () => provider.objects.filter(({ target }) => target === conversationId).map(({ note }) => note),
    async send({ note }: Input, signal?: AbortSignal) {
      const { idempotencyKey, operationId } = currentAttempt()!;
      const response = await fetch(`${provider.url}/objects`, {
        method: 'POST',
        headers: { 'idempotency-key': idempotencyKey, 'operation-id': operationId },
        body: JSON.stringify({ target: conversationId, note }),
        signal,
      });
      await response.text();
      if (!response.ok) throw new Error(`The provider answered ${response.status}`);
      return { sent: note };
    },
  };
}

const operationOf = (note: string) => ref(provider.objects.findLast((object) => object.note === note)!);

interface Setup extends Pick<loops.Setup, 'rules' | 'signal'> {
  execute: loops.Execute;
  name?: string;
  input?: z.ZodObject;
}

const repeat = { status: 'succeeded', repeat: true };
const doubt = { status: 'unknown', effect: 'possible' };
const refused = { status: 'refused', effect: 'none' };

describe.each(LOOPS)('%s', (_, runLoop) => {
  const loop = (turn: Turn, { execute, name = 'send', input = schema, ...rest }: Setup, steps: Step[]) =>
    runLoop(turn, { tools: { [name]: execute }, input, ...rest }, steps);

  test('different calls of a live run go through; a repeat, a regenerated run and "try again" do not', async () => {
    const { turn, send: execute, made } = chat();
    const first = say('a');
    expect(await loop(turn(), { execute }, [[first, say('b')], [say('b')], [say('c')]])).toEqual([
      { sent: 'a' },
      { sent: 'b' },
      expect.objectContaining({ ...repeat, result: { sent: 'b' } }),
      { sent: 'c' },
    ]);
    expect(await client.get(operationOf('a'))).toMatchObject({ action: 'send', toolCallId: first.id });

    expect(await loop(turn(), { execute }, [[say('a, reworded')]])).toMatchObject([{ reason: 'conflict' }]);
    const tryAgain = turn('try again');
    expect(await loop(tryAgain, { execute }, [[say('a')]])).toMatchObject([{ reason: 'held' }]);
    expect(made()).toEqual(['a', 'b', 'c']);

    await tryAgain.finish();
    expect(await loop(turn('once more, please'), { execute }, [[say('a')]])).toEqual([{ sent: 'a' }]);
    expect(made()).toEqual(['a', 'b', 'c', 'a']);
  });

  test('a 500 is doubt, which stops the same call and a reworded one, and goes to a person', async () => {
    const { turn, send: execute, made } = chat();
    const name = `send_${randomUUID().slice(0, 8)}`;
    provider.script(faults.status(500, { commit: true }));
    const steps = ['a', 'a', 'b'].map((note) => [call({ note }, name)]);
    const shown = await loop(turn(), { execute, name }, steps);
    expect(shown).toMatchObject([doubt, { ...doubt, repeat: true }, refused]);
    expect(shown[0].message).toMatch(/The provider answered 500.*may have happened/s);
    expect(made()).toEqual(['a']);
    const resend = client.reconcile({ ...ref(shown[0]), attempt: 1, decision: 'resend', by: 'ada', reason: 'Try it' });
    await expect(resend).rejects.toThrow(/caller|tool/);
  });

  test('what noEffect recognises reaches the model as before, and holds nothing', async () => {
    const { turn, send, made } = chat();
    const execute = async (input: Input) => (input.note === 'none' ? { ok: false } : send(input));
    const noEffect = ({ error, result }: any) => /answered 404/.test(String(error)) || result?.ok === false;
    provider.script(faults.status(404));
    const shown = await loop(turn(), { execute, rules: { send: { noEffect } } }, [
      [say('a')],
      [say('none')],
      [say('b')],
    ]);
    expect(shown).toEqual([expect.stringContaining('answered 404'), { ok: false }, { sent: 'b' }]);
    expect(made()).toEqual(['b']);
  });

  test('bad arguments are not doubt', async () => {
    const { turn, send: execute, made } = chat();
    const shown = await loop(turn(), { execute }, [[call({ note: 5 })], [say('a')]]);
    expect(shown).toEqual([expect.any(String), { sent: 'a' }]);
    expect(made()).toEqual(['a']);
  });

  test('an abort reaches the tool, and leaves doubt', async () => {
    const { turn, send: execute, made } = chat();
    const [hold, stopping, note] = [faults.holdAfterCommit(), new AbortController(), randomUUID()];
    provider.script(hold);
    const running = loop(turn(), { execute, signal: stopping.signal }, [[say(note)]]).catch(() => {});
    await hold.reached;
    stopping.abort();
    await running;
    await until(async () => (await client.get(operationOf(note))).status === 'unknown');
    hold.release();
    expect(await loop(turn(), { execute }, [[say(note)], [say('b')]])).toMatchObject([doubt, refused]);
    expect(made()).toEqual([note]);
  });

  test('the tool and its rules get a Date, and another date is another call', async () => {
    const { turn, send, made } = chat();
    const setup = {
      // Not a transform, which OpenAI Agents cannot show to a model.
      input: z.object({ on: z.string().overwrite((on) => new Date(on) as any) }),
      execute: ({ on }: { on: Date }) => send({ note: `day ${on.getUTCDate()}` }),
      rules: { send: { target: ({ on }: { on: Date }) => String(on.getTime()) } },
    };
    const steps = ['2030-01-01', '2030-01-01T00:00:00Z', '2030-01-02'].map((on) => [call({ on })]);
    const only = turn();
    expect(await loop(only, setup, steps)).toMatchObject([{ sent: 'day 1' }, repeat, { sent: 'day 2' }]);
    await only.finish();
    expect(made()).toEqual(['day 1', 'day 2']);
  });

  test('a result over 1 MiB reaches the first caller', async () => {
    const { turn, send, made } = chat();
    const large = 'x'.repeat(1_100_000);
    const execute = (input: Input) => send(input).then(() => large);
    const [first, second] = await loop(turn(), { execute }, [[say('a')], [say('a')]]);
    expect(first === large).toBe(true);
    expect(second).toMatchObject(repeat);
    expect(made()).toEqual(['a']);
  });

  test('a read is left alone, and a name that an action could not have works', async () => {
    const { turn, send, made } = chat();
    let reads = 0;
    const reading = { execute: async () => ++reads, rules: { send: 'read' as const } };
    expect(await loop(turn(), reading, [[say('a')], [say('a')]])).toEqual([1, 2]);
    const name = 'long_'.repeat(20);
    const steps = [1, 2].map(() => [call({ note: 'a' }, name)]);
    expect(await loop(turn(), { execute: send, name }, steps)).toMatchObject([{ sent: 'a' }, repeat]);
    expect(made()).toEqual(['a']);
  });

  test('if the ledger does not answer, nothing is sent and the model is told so', async () => {
    const { turn, send: execute, made } = chat();
    const line = await startSocketProxy(servers.settings.databaseUrl);
    const cutOff = await createClient({ databaseUrl: line.url, inline: true, temporal: false, logger: silent });
    await line.stop();
    // A claim on a connection that only seemed alive may have committed, and would be followed up long after this test.
    await expect(cutOff.list()).rejects.toMatchObject({ code: 'unavailable' });
    const shown = await loop(turn('first', cutOff), { execute }, [[say('a')]]).finally(() => cutOff.close());
    expect(shown).toMatchObject([{ message: expect.stringContaining('This call was not run') }]);
    expect(made()).toEqual([]);
  });

  test.each([
    [{ sned: 'read' }, /^There is a rule for sned, but no such tool\. The tools are: send\.$/],
    [{ send: { noEfect: () => true } }, /^Invalid rule for send: .*noEfect.*$/],
    [{ send: 'raed' }, /^Invalid rule for send: .*'read'.*$/],
    [{ send: { timeout: 'soon' } }, /^Invalid rule for send: timeout.*$/],
  ])('the rules %j get one line', async (rules, line) => {
    const { turn, send: execute } = chat();
    await expect(loop(turn(), { execute, rules: rules as any }, [])).rejects.toThrow(line);
  });
});

test('a tool that cannot be run here is named, unless it is a read', () => {
  const turn = chat().turn();
  const line = (name: string) => new RegExp(`^${name} has no execute.*'read'.*$`);
  const ask = { inputSchema: schema };
  expect(() => forAi.protect(turn, { ask })).toThrow(line('ask'));
  expect(forAi.protect(turn, { ask }, { ask: 'read' }).ask).toBe(ask);
  expect(() => forAgents.protect(turn, [webSearchTool()])).toThrow(line('web_search'));
  expect(() => forLangChain.protect(turn, [{ name: 'search' }])).toThrow(line('search'));
  expect(() => forAnthropic.protect(turn, { lost: undefined as any })).toThrow(/^lost is not a function/);
});

describe('plain functions', () => {
  test.each(['target', 'key'])('a %s that is read from the closure keeps two users apart', async (field) => {
    const outputs = [];
    for (const user of ['ada', 'bob']) {
      const turn = client.turn({ tenant, conversationId: user + field, requestId: user + field });
      const rule = { target: () => user, [field]: () => user };
      const tools = forOpenAi.protect(turn, { [field]: async () => `cancelled ${user}` }, { [field]: rule });
      outputs.push(await tools[field]!({} as never));
    }
    expect(outputs).toEqual(['cancelled ada', 'cancelled bob']);
  });

  test('a result that is not JSON is returned untouched, whatever the name', async () => {
    const { turn, send, made } = chat();
    const result: Record<string, unknown> = { total: 1n, tags: new Set(['a']) };
    result.self = result;
    const { 'shop.envoyer é': own } = forAnthropic.protect(turn(), {
      'shop.envoyer é': (input: Input) => send(input).then(() => result),
    });
    expect(await own({ note: 'a' })).toBe(result);
    expect(await own({ note: 'a' })).toMatchObject(repeat);
    expect(made()).toEqual(['a']);
  });

  test('a call aborted before it starts does nothing, and can be made again', async () => {
    const { turn, send, made } = chat();
    const tools = forOpenAi.protect(turn(), { send: (input: Input) => send(input) });
    await expect(tools.send({ note: 'a' }, { signal: AbortSignal.abort(new Error('Left')) })).rejects.toThrow('Left');
    expect(made()).toEqual([]);
    expect(await tools.send({ note: 'a' })).toEqual({ sent: 'a' });
    expect(made()).toEqual(['a']);
  });

  test("with a contract, a lost reply is sent again under currentAttempt's key", async () => {
    const { turn, send, made } = chat();
    const rules = { send: { contract: { keyRetention: '24h' } } } as const;
    const tools = forOpenAi.protect(turn(), { send: (input: Input) => send(input) }, rules);
    provider.script(faults.dropReply());
    expect(await tools.send({ note: 'a' })).toEqual({ sent: 'a' });
    expect(made()).toEqual(['a']);
  });

  test('the same call takes the attempt after an approval', async () => {
    const { send, made } = chat();
    const conversationId = randomUUID();
    const ask = (requestId: string) => {
      const turn = client.turn({ tenant, conversationId, requestId: conversationId + requestId, onExtra: 'ask' });
      return forOpenAi.protect(turn, { send: (input: Input) => send(input) }).send({ note: 'a' });
    };
    await ask('first');
    const waiting: any = await ask('again');
    expect(waiting).toMatchObject({ status: 'awaiting_approval' });
    await client.approve({ ...ref(waiting), by: 'ada' });
    expect(made()).toEqual(['a']);
    expect(await ask('approved')).toEqual({ sent: 'a' });
    expect(made()).toEqual(['a', 'a']);
  });

  test.each([
    ['Anthropic', (id: string) => ({ role: 'user', content: [{ type: 'tool_result', tool_use_id: id, content: '' }] })],
    ['Responses', (id: string) => ({ type: 'function_call_output', call_id: id, output: 'Sent' })],
    ['Chat Completions', (id: string) => ({ role: 'tool', tool_call_id: id, content: 'Sent' })],
  ])('a resumed run goes on if its %s history has the earlier result', async (_, resultOf) => {
    const { turn, send, made } = chat();
    const tools = () => forOpenAi.protect(turn(), { send: (input: Input) => send(input) });
    await tools().send({ note: 'a' }, { toolCallId: 'one' });
    const history = [...messages, resultOf('one')];
    expect(await tools().send({ note: 'b' }, { toolCallId: 'two', history })).toEqual({ sent: 'b' });
    expect(await tools().send({ note: 'c' }, { toolCallId: 'three', history })).toMatchObject(refused);
    expect(made()).toEqual(['a', 'b']);
  });
});

describe.each(SDKS)('%s', (_, sdk, Model) => {
  const stopWhen = sdk.stepCountIs(9);

  test("the tool's own approval pauses the run, and a new turn resumes it with a second call", async () => {
    const { turn, send, made } = chat();
    const own = sdk.tool({
      inputSchema: schema,
      needsApproval: ({ note }) => note === 'b',
      execute: (one) => send(one),
    });
    const model = mockModel(sdk, Model, [[say('a')], [say('b')], [say('c')], 'Sent.']);
    const resume = (all: ModelMessage[]) =>
      sdk.generateText({ model, messages: all, tools: forAi.protect(turn(), { send: own }), stopWhen });

    const paused: any = await resume(messages);
    expect(made()).toEqual(['a']);
    const { approvalId } = paused.content.find(({ type }: any) => type === 'tool-approval-request');
    await resume([
      ...messages,
      ...JSON.parse(JSON.stringify(paused.responseMessages ?? paused.response.messages)),
      { role: 'tool', content: [{ type: 'tool-approval-response', approvalId, approved: true }] },
    ]);
    expect(shownByAi(model)).toEqual([{ sent: 'a' }, { sent: 'b' }, { sent: 'c' }]);
    expect(made()).toEqual(['a', 'b', 'c']);
  });

  test('a streaming tool streams as it works, and a throw half way is doubt', async () => {
    const { turn, send, made } = chat();
    const reader = new EventTarget();
    const own = sdk.tool({
      inputSchema: schema,
      async *execute(input) {
        const heard = once(reader, 'value');
        yield 'sending';
        await heard;
        yield await send(input);
      },
    });
    const model = mockModel(sdk, Model, [[say('a')], [say('a')], [say('b')], 'Sent.']);
    provider.script({}, faults.dropReply());
    const result = sdk.streamText({ model, prompt, tools: forAi.protect(turn(), { send: own }), stopWhen });
    const early: unknown[] = [];
    for await (const part of result.fullStream) {
      if (part.type !== 'tool-result' || !part.preliminary || isOncewardAnswer(part.output)) continue;
      early.push(part.output);
      reader.dispatchEvent(new Event('value'));
    }
    expect(early).toEqual(['sending', { sent: 'a' }, 'sending']);
    expect(shownByAi(model)).toMatchObject([{ sent: 'a' }, repeat, doubt]);
    expect(made()).toEqual(['a', 'b']);
  });

  const output = z.object({ tags: z.array(z.string()) });
  test.each([
    ['zod', output],
    ["the SDK's own", sdk.zodSchema(output)],
    ['a lazy', () => sdk.zodSchema(output)],
  ])('an answer passes by toModelOutput and %s outputSchema, also in stored messages', async (_, outputSchema) => {
    const { turn, send, made } = chat();
    const own = sdk.tool({
      inputSchema: schema,
      outputSchema,
      execute: (input) => send(input).then(() => ({ tags: ['x', 'y'] })),
      toModelOutput: ({ output }) => ({ type: 'text', value: output.tags.join() }),
    });
    const tools = forAi.protect(turn(), { send: own });
    const model = mockModel(sdk, Model, [[say('a')], [say('a')], 'Sent.']);
    const stream = sdk.streamText({ model, prompt, tools, stopWhen }).toUIMessageStream();
    let reply!: UIMessage;
    for await (reply of sdk.readUIMessageStream({ stream }));
    expect(shownByAi(model)).toMatchObject(['x,y', repeat]);

    const stored = JSON.stringify([{ ...reply, id: 'reply' }]);
    const validate = (text: string) => sdk.validateUIMessages({ messages: JSON.parse(text), tools: tools as any });
    const again: any[] = await sdk.convertToModelMessages(await validate(stored), { tools });
    const results = again.filter(({ role }) => role === 'tool').map(({ content }) => content[0].output.value);
    expect(results).toMatchObject(['x,y', repeat]);
    await expect(validate(stored.replace('["x","y"]', '7'))).rejects.toThrow('tags');
    expect(made()).toEqual(['a']);
  });

  test('a result that is not JSON reaches toModelOutput untouched, also from a function that returns a stream', async () => {
    const { turn, send, made } = chat();
    async function* work(input: Input) {
      yield new Map();
      yield new Map([[1n, await send(input)]]);
    }
    const own = sdk.tool({
      inputSchema: schema,
      execute: (input) => work(input),
      toModelOutput: ({ output }) => ({ type: 'text', value: output.get(1n).sent }),
    });
    const model = mockModel(sdk, Model, [[say('a')], [say('a')], 'Sent.']);
    await sdk.generateText({ model, prompt, tools: forAi.protect(turn(), { send: own }), stopWhen });
    expect(shownByAi(model)).toMatchObject(['a', repeat]);
    expect(made()).toEqual(['a']);
  });
});

describe('OpenAI Agents', () => {
  const base = { name: 'send', description: 'Sends', parameters: schema };
  async function shown(turn: Turn, tools: any[], steps: Step[], runner = new Runner()) {
    const model = agentsModel([...steps, 'Sent.']);
    await runner.run(new Agent({ name: 'clerk', model, tools: forAgents.protect(turn, tools) }), prompt);
    return shownByAgents(model);
  }

  test.each([
    ['its default text', {}, {}],
    ['its default text, in a runner with no spans', {}, { tracingDisabled: true }],
    ['a text that reads like success', { errorFunction: () => 'Sent' }, {}],
    ['nothing', { errorFunction: null }, {}],
  ])('a throw is doubt when the SDK turns it into %s', async (_, options, config) => {
    const { turn, send, made } = chat();
    provider.script(faults.dropReply());
    const own = agentsTool({ ...base, ...options, execute: (input) => send(input) });
    const results = await shown(turn(), [own], [[say('a')], [say('b')]], new Runner(config));
    expect(results).toMatchObject([doubt, refused]);
    expect(results[0].message).not.toContain('try again');
    expect(made()).toEqual(['a']);
  });

  test('an error that a nested agent survives is not doubt', async () => {
    const { turn, send, made } = chat();
    const failing = agentsTool({ ...base, name: 'look', execute: () => Promise.reject(new Error('Not there')) });
    const model = agentsModel([[call({ note: 'a' }, 'look')], 'Nothing.']);
    const own = agentsTool({
      ...base,
      execute: (input) => run(new Agent({ name: 'scout', model, tools: [failing] }), prompt).then(() => send(input)),
    });
    expect(await shown(turn(), [own], [[say('a')]], new Runner({ tracingDisabled: true }))).toEqual([{ sent: 'a' }]);
    expect(made()).toEqual(['a']);
  });

  test('a tool that outlasts its timeoutMs is doubt, since the model never sees its result', async () => {
    const { turn, send, made } = chat();
    const own = agentsTool({
      ...base,
      timeoutMs: 1000,
      async execute(input, _context, details) {
        const timedOut = once(details!.signal!, 'abort');
        await send(input);
        await timedOut;
        return 'Sent';
      },
    });
    const results = await shown(turn(), [own], [[say('a')], [say('b')]]);
    expect(results).toMatchObject([expect.stringContaining('timed out'), refused]);
    expect(made()).toEqual(['a']);
  });

  test("the tool's own approval sees parsed arguments, and a new turn resumes it with a second call", async () => {
    const { turn, send, made } = chat();
    const own = agentsTool({
      ...base,
      parameters: z.object({ note: z.string().toUpperCase() }),
      needsApproval: async (_context, { note }) => note === 'B',
      execute: (input) => send(input),
    });
    const model = agentsModel([[say('a')], [say('b')], [say('c')], 'Sent.']);
    const agentOf = (one: Turn) => new Agent({ name: 'clerk', model, tools: forAgents.protect(one, [own]) });

    const paused = await run(agentOf(turn()), prompt);
    expect(made()).toEqual(['A']);
    const resumed = turn();
    const agent = agentOf(resumed);
    const state = await RunState.fromString(agent, paused.state.toString());
    state.approve(state.getInterruptions()[0]!);
    resumed.recall(state.history);
    await run(agent, state);
    expect(made()).toEqual(['A', 'B', 'C']);
  });

  test('an answer passes by outputSchema and customDataExtractor', async () => {
    const { turn, send, made } = chat();
    const own = agentsTool({
      ...base,
      outputSchema: z.object({ sent: z.string() }),
      customDataExtractor: ({ output }: any) => ({ loud: output.sent.toUpperCase() }),
      execute: (input) => send(input),
    });
    expect(await shown(turn(), [own], [[say('a')], [say('a')]])).toMatchObject([{ sent: 'a' }, repeat]);
    expect(made()).toEqual(['a']);
  });

  test('a result that is not JSON reaches the model as it would have', async () => {
    const { turn, send, made } = chat();
    const own = agentsTool({ ...base, execute: (input) => send(input).then(() => 10n ** 30n) });
    expect(await shown(turn(), [own], [[say('a')], [say('a')]])).toMatchObject([1e30, repeat]);
    expect(made()).toEqual(['a']);
  });

  test('tools of one name in two namespaces never meet', async () => {
    const { turn, send, made } = chat();
    const tools = ['mail', 'chat'].flatMap((name) => {
      const own = agentsTool({ ...base, execute: () => send({ note: name }) });
      return toolNamespace({ name, description: name, tools: [own] });
    });
    await shown(turn(), tools, [[call({ note: 'a' }, 'mail.send')], [call({ note: 'a' }, 'chat.send')]]);
    expect(made()).toEqual(['mail', 'chat']);
  });
});

describe('LangChain', () => {
  test("the tool's own interrupt pauses the graph, and a new turn resumes it with a second call", async () => {
    const { turn, send, made } = chat();
    const own = langChainTool(
      async (input) => (input.note === 'b' && interrupt('Go ahead?') !== 'yes' ? 'Declined' : send(input)),
      { name: 'send', schema },
    );
    const model = langChainModel([[say('a')], [say('b')], [say('c')], 'Sent.']);
    const checkpointer = new MemorySaver();
    const config = { configurable: { thread_id: 'thread' } };
    const agent = () => createAgent({ model, tools: forLangChain.protect(turn(), [own]), checkpointer });

    expect(await agent().invoke({ messages }, config)).toMatchObject({ __interrupt__: [{ value: 'Go ahead?' }] });
    expect(made()).toEqual(['a']);
    const resumed = await agent().invoke(new Command({ resume: 'yes' }), config);
    expect(shownByLangChain(resumed.messages)).toEqual([{ sent: 'a' }, { sent: 'b' }, { sent: 'c' }]);
    expect(made()).toEqual(['a', 'b', 'c']);
  });

  test('a class keeps its private fields, and an artifact that is not JSON; an answer has none', async () => {
    const { turn, send, made } = chat();
    const artifact = new Map([[1n, 'one']]);
    class Send extends StructuredTool {
      name = 'send';
      description = 'Sends';
      schema = schema;
      override responseFormat = 'content_and_artifact';
      #send = send;
      protected async _call(input: Input) {
        return [await this.#send(input), artifact];
      }
    }
    const model = langChainModel([[say('a')], [say('a')], 'Sent.']);
    const result = await createAgent({ model, tools: forLangChain.protect(turn(), [new Send()]) }).invoke({ messages });
    expect(shownByLangChain(result.messages)).toMatchObject([{ sent: 'a' }, repeat]);
    const artifacts = result.messages.filter(({ type }) => type === 'tool').map((one: any) => one.artifact);
    expect(artifacts).toEqual([artifact, undefined]);
    expect(made()).toEqual(['a']);
  });

  test('a streaming tool sends its events, and a throw half way is doubt', async () => {
    const { turn, send, made } = chat();
    const own = langChainTool(
      async function* (input) {
        yield `sending ${input.note}`;
        return await send(input);
      },
      { name: 'send', schema },
    );
    const events: unknown[] = [];
    const callbacks = [{ handleToolEvent: (event: unknown) => void events.push(event), awaitHandlers: true }];
    const model = langChainModel([[say('a')], [say('a')], [say('b')], 'Sent.']);
    provider.script({}, faults.dropReply());
    const agent = createAgent({ model, tools: forLangChain.protect(turn(), [own]) });
    const result = await agent.invoke({ messages }, { callbacks });
    expect(shownByLangChain(result.messages)).toMatchObject([{ sent: 'a' }, repeat, doubt]);
    expect(events).toEqual(['sending a', 'sending b']);
    expect(made()).toEqual(['a', 'b']);
  });
});
