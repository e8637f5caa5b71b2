/* eslint-disable @typescript-eslint/no-explicit-any -- requests are read as each vendor would read them */
import { randomUUID } from 'node:crypto';
import Anthropic from '@anthropic-ai/sdk';
import { AIMessage, type BaseMessage } from '@langchain/core/messages';
import { tool } from '@langchain/core/tools';
import { convertToOpenAITool } from '@langchain/core/utils/function_calling';
import { Command, interrupt, MemorySaver, MessagesAnnotation, StateGraph } from '@langchain/langgraph';
import { ToolNode } from '@langchain/langgraph/prebuilt';
import { Agent, run } from '@openai/agents';
import {
  assistantMessage,
  functionCall,
  modelError,
  ScriptedModel,
  type ScriptedModelInput,
} from '@openai/agents/testing';
import { createAgent } from 'langchain';
import OpenAI from 'openai';
import { z } from 'zod';
import { createClient, defineAction, type Turn } from 'onceward';
import * as forAi from 'onceward/ai';
import * as forAnthropic from 'onceward/anthropic';
import * as forLangChain from 'onceward/langchain';
import * as forOpenAi from 'onceward/openai';
import * as forAgents from 'onceward/openai-agents';
import { fakeAction, faults } from 'onceward/testing';
import { startModelServer, type Step } from '../../examples/support/model-server';
import { agentsModel, langChainModel, mockModel, SDKS } from '../support/agents/models';
import { useStage } from '../support/agents/stage';
import { ref, silent, tenant, useFixtures } from '../support/core';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);
const stage = useStage(servers, (url) => [
  defineAction({
    name: 'pay',
    input: z.object({
      target: z.string(),
      amount: z.number().transform((dollars) => dollars * 100),
      tip: z.coerce.number().optional(),
      tags: z.record(z.string(), z.string()).optional(),
    }),
    target: ({ target }) => target,
    contract: 'none',
    execute: (input, context) => fakeAction({ url, contract: 'none' }).execute(input, context),
  }),
  fakeAction({ url, contract: 'none', name: 'confirmed', needsApproval: () => interrupt('Go ahead?') !== 'yes' }),
]);

const call = (input: unknown, name = 'pay') => ({ id: `call_${randomUUID()}`, name, input });
const prompt = 'Pay them';
const messages = [{ role: 'user' as const, content: prompt }];

async function vendors(steps: Step[]) {
  const server = await startModelServer(steps);
  start.defer(server.stop);
  const options = { baseURL: server.url, apiKey: 'none', maxRetries: 0 };
  return { requests: server.requests, openai: new OpenAI(options), anthropic: new Anthropic(options) };
}

const toolAnswers = (all: BaseMessage[]) =>
  all.filter(({ type }) => type === 'tool').map(({ content }) => content as string);

/** Runs a framework's own loop, and gives the schema and the answers that its model was shown. */
type Loop = (turn: Turn, steps: Step[]) => Promise<{ schema: unknown; answers: unknown[] }>;
const actions = () => [stage.named.pay!];

const LOOPS: [string, Loop][] = [
  ...SDKS.flatMap(([name, sdk, Model]) =>
    (['generateText', 'streamText'] as const).map((verb): [string, Loop] => [
      `${name} ${verb}`,
      async (turn, steps) => {
        const model = mockModel(sdk, Model, steps);
        const options = { model, prompt, tools: forAi.oncewardTools(turn, actions()), stopWhen: sdk.stepCountIs(9) };
        await (verb === 'generateText' ? sdk.generateText(options) : sdk.streamText(options).text);
        const last = [...model.doGenerateCalls, ...model.doStreamCalls].at(-1)! as any;
        expect(last.tools[0].strict).toBe(false);
        const answers = last.prompt.flatMap(({ role, content }: any) => (role === 'tool' ? content : []));
        return {
          schema: last.tools[0].inputSchema,
          answers: answers.map(({ output }: any) => JSON.stringify(output.value)),
        };
      },
    ]),
  ),
  [
    'OpenAI Agents',
    async (turn, steps) => {
      const model = agentsModel(steps);
      const tools = forAgents.oncewardTools<{ turn: Turn }>(({ context }) => context.turn, actions());
      await run(new Agent({ name: 'clerk', model, tools }), prompt, { context: { turn } });
      const request = model.lastCall!.request as any;
      const answers = request.input.filter(({ type }: any) => type === 'function_call_result');
      return { schema: request.tools[0].parameters, answers: answers.map(({ output }: any) => output.text) };
    },
  ],
  [
    'LangChain',
    async (turn, steps) => {
      const model = langChainModel(steps);
      const tools = forLangChain.oncewardTools<{ turn: Turn }>(({ context }) => context.turn, actions());
      const agent = createAgent({ model, tools, contextSchema: z.object({ turn: z.custom<Turn>() }) });
      await agent.invoke({ messages }, { context: { turn } });
      return {
        schema: convertToOpenAITool(tools[0]!).function.parameters,
        answers: toolAnswers(model.calls.at(-1)!.messages),
      };
    },
  ],
  [
    'OpenAI Responses',
    async (turn, steps) => {
      const { openai, requests } = await vendors(steps);
      const tools = forOpenAi.responsesTools(turn, actions());
      for (const input: any[] = [...messages]; steps.length > 0;) {
        const response = await openai.responses.create({
          model: 'm',
          input,
          tools: tools.definitions,
          ...forOpenAi.oneCallAtATime,
        });
        input.push(...response.output, ...(await tools.answer(response)));
      }
      const last = requests.at(-1) as any;
      expect(last.parallel_tool_calls).toBe(false);
      const of = (kind: string) => last.input.filter(({ type }: any) => type === kind);
      expect(of('function_call_output').map(({ call_id }: any) => call_id)).toEqual(
        of('function_call').map(({ call_id }: any) => call_id),
      );
      return { schema: last.tools[0].parameters, answers: of('function_call_output').map(({ output }: any) => output) };
    },
  ],
  [
    'OpenAI Chat Completions',
    async (turn, steps) => {
      const { openai, requests } = await vendors(steps);
      const tools = forOpenAi.chatTools(turn, actions());
      for (const history: OpenAI.ChatCompletionMessageParam[] = [...messages]; steps.length > 0;) {
        const completion = await openai.chat.completions.create({
          model: 'm',
          messages: history,
          tools: tools.definitions,
        });
        history.push(completion.choices[0]!.message, ...(await tools.answer(completion)));
      }
      const last = requests.at(-1) as any;
      const answers = last.messages.filter(({ role }: any) => role === 'tool');
      expect(answers.map(({ tool_call_id }: any) => tool_call_id)).toEqual(
        last.messages.flatMap(({ tool_calls = [] }: any) => tool_calls.map(({ id }: any) => id)),
      );
      return { schema: last.tools[0].function.parameters, answers: answers.map(({ content }: any) => content) };
    },
  ],
  [
    'Anthropic',
    async (turn, steps) => {
      const { anthropic, requests } = await vendors(steps);
      const tools = forAnthropic.messagesTools(turn, actions());
      for (const history: Anthropic.MessageParam[] = [...messages]; steps.length > 0;) {
        const request = { model: 'm', max_tokens: 99, messages: history, tools: tools.definitions };
        const message = await anthropic.messages.create({ ...request, ...forAnthropic.oneCallAtATime });
        history.push({ role: 'assistant', content: message.content }, ...(await tools.answer(message)));
      }
      const last = requests.at(-1) as any;
      expect(last.tool_choice).toEqual({ type: 'auto', disable_parallel_tool_use: true });
      expect(last.messages.map(({ role }: any) => role).join()).toMatch(/^(user,assistant,)+user$/);
      const blocks = last.messages.slice(1).flatMap(({ content }: any) => content);
      const answers = blocks.filter(({ type }: any) => type === 'tool_result');
      expect(answers.map(({ tool_use_id }: any) => tool_use_id)).toEqual(blocks.flatMap(({ id }: any) => id ?? []));
      return { schema: last.tools[0].input_schema, answers: answers.map(({ content }: any) => content) };
    },
  ],
];

test.each(LOOPS)('%s: a model that asks in every way makes one object', async (_, loop) => {
  const { target, turn } = stage.chat();
  const first = call({ target, amount: 5 });
  const { schema, answers } = await loop(turn(), [
    [call({ target, amount: 'five' })],
    [first, call({ tip: null, amount: 5, target, tags: null })],
    [call({ target, amount: 6 }), call({ target: `${target}/other`, amount: 1 })],
    [call({ operationId: null }, 'action_status')],
    'Paid.',
  ]);

  const results = answers.map((text) => JSON.parse(text as string));
  expect(results).toMatchObject([
    { reason: 'invalid_input', message: expect.stringContaining('amount') },
    { status: 'succeeded', repeat: false },
    { status: 'succeeded', repeat: true },
    { reason: 'conflict' },
    { reason: 'skipped' },
    { operations: [{ action: 'pay', status: 'succeeded' }] },
  ]);
  expect(schema).toMatchObject({
    type: 'object',
    required: ['target', 'amount'],
    properties: { amount: { type: 'number' }, tags: { additionalProperties: { type: 'string' } } },
  });
  expect(stage.provider.objects.filter((object) => object.target.startsWith(target))).toMatchObject([{ amount: 500 }]);
  expect(await stage.client.get(ref(results[1]))).toMatchObject({ toolCallId: first.id });
});

describe.each(SDKS)('%s finishes the turn only when the reply was delivered', (_, sdk, Model) => {
  const fails = new Error('The model is down');
  const readAll = (stream: ReadableStream) => stream.pipeTo(new WritableStream());

  test('whichever way the run ends', async () => {
    const chat = stage.chat();
    const input = { target: chat.target, amount: 1 };
    // Each run is the same request again, so only a finish lets the next message through.
    const begin = (last: Step | Error, steps = 9) => {
      const turn = chat.turn();
      const model = mockModel(sdk, Model, [[call(input)], last]);
      const tools = forAi.oncewardTools(turn, actions());
      return { turn, options: { model, prompt, tools, stopWhen: sdk.stepCountIs(steps), maxRetries: 0, onError() {} } };
    };
    const nextMessage = async () => (await chat.turn(randomUUID()).call(stage.named.pay!, input)).status;

    const outOfSteps = begin('never said', 1);
    await forAi.finishTurn(outOfSteps.turn, await sdk.generateText(outOfSteps.options));
    expect(await nextMessage()).toBe('refused');

    const broken = begin(fails);
    const brokenRun = sdk.streamText(broken.options);
    await readAll(forAi.finishWhenRead(broken.turn, brokenRun, brokenRun.textStream));
    expect(await nextMessage()).toBe('refused');

    const left = begin('It is paid now');
    const leftRun = sdk.streamText(left.options);
    const reader = forAi.finishWhenRead(left.turn, leftRun, leftRun.textStream).getReader();
    await reader.read();
    await leftRun.consumeStream();
    await reader.cancel();
    expect(await nextMessage()).toBe('refused');

    const stopping = new AbortController();
    const stopped = begin('It is paid now');
    const stoppedRun = sdk.streamText({
      ...stopped.options,
      abortSignal: stopping.signal,
      onStepFinish: () => stopping.abort(),
    });
    await readAll(forAi.finishWhenRead(stopped.turn, stoppedRun, stoppedRun.textStream)).catch(() => {});
    expect(await nextMessage()).toBe('refused');
    expect(chat.made()).toBe(1);

    const read = begin('It is paid now');
    const readRun = sdk.streamText(read.options);
    const response = forAi.finishWhenRead(read.turn, readRun, readRun.toUIMessageStreamResponse());
    expect(response.headers.get('content-type')).toBe('text/event-stream');
    expect(await response.text()).toContain('paid');
    expect(await nextMessage()).toBe('succeeded');
    expect(chat.made()).toBe(2);
  });
});

test('OpenAI Agents: a run that fails after its refund and restarts twice makes one refund', async () => {
  const { target, turn, made } = stage.chat();
  const attempt = (last: ScriptedModelInput[]) => {
    const model = new ScriptedModel([[functionCall('pay', { target, amount: 5 }, { callId: randomUUID() })], ...last]);
    return run(new Agent({ name: 'clerk', model, tools: forAgents.oncewardTools(turn(), actions()) }), prompt);
  };
  await expect(attempt([modelError(new Error('overloaded'))])).rejects.toThrow('overloaded');
  await expect(attempt([modelError(new Error('overloaded'))])).rejects.toThrow('overloaded');
  expect((await attempt([[assistantMessage('Refunded.')]])).finalOutput).toBe('Refunded.');
  expect(made()).toBe(1);
});

describe('LangGraph', () => {
  function pausable(calls: ReturnType<typeof call>[]) {
    const checkpointer = new MemorySaver();
    const config = { configurable: { thread_id: 'thread' } };
    const tool_calls = calls.map(({ id, name, input }) => ({ id, name, args: input as object }));
    const graph = (tools: ConstructorParameters<typeof ToolNode>[0]) =>
      new StateGraph(MessagesAnnotation)
        .addNode('tools', new ToolNode(tools))
        .addEdge('__start__', 'tools')
        .compile({ checkpointer });
    return {
      begin: (tools: Parameters<typeof graph>[0]) =>
        graph(tools).invoke({ messages: [new AIMessage({ content: '', tool_calls })] }, config),
      resume: (tools: Parameters<typeof graph>[0]) => graph(tools).invoke(new Command({ resume: 'yes' }), config),
    };
  }

  test('a write beside a tool that pauses is a repeat when a new client resumes the graph', async () => {
    const { target, conversationId, made } = stage.chat();
    const position = { tenant, conversationId, requestId: conversationId };
    const askPerson = tool(() => interrupt('Go on?'), {
      name: 'ask_person',
      description: 'Asks',
      schema: z.object({}),
    });
    const { begin, resume } = pausable([call({ target, amount: 5 }), call({}, 'ask_person')]);

    const sent = stage.provider.nextRequest();
    const paused = await begin([...forLangChain.oncewardTools(stage.client.turn(position), actions()), askPerson]);
    expect(paused).toMatchObject({ __interrupt__: [{ value: 'Go on?' }] });
    await sent;

    const client = await createClient({ ...servers.settings, logger: silent });
    start.defer(() => client.close());
    const resumed = await resume([...forLangChain.oncewardTools(client.turn(position), actions()), askPerson]);
    const [paid, answer] = toolAnswers(resumed.messages);
    expect([JSON.parse(paid!), answer]).toMatchObject([{ status: 'succeeded', repeat: true }, 'yes']);
    expect(made()).toBe(1);
  });

  test("an interrupt from the action's own code pauses the graph", async () => {
    const { target, turn, made } = stage.chat();
    const tools = () => forLangChain.oncewardTools(turn(), [stage.named.confirmed!]);
    const { begin, resume } = pausable([call({ target }, 'confirmed')]);
    expect(await begin(tools())).toMatchObject({ __interrupt__: [{ value: 'Go ahead?' }] });
    expect(made()).toBe(0);
    expect(JSON.parse(toolAnswers((await resume(tools())).messages)[0]!)).toMatchObject({ status: 'succeeded' });
    expect(made()).toBe(1);
  });
});

describe('plain loops', () => {
  test('run read-only tools beside a write and each other, and answer every call in order', async () => {
    const { target, turn, made } = stage.chat();
    const hold = faults.holdBeforeCommit();
    stage.provider.script(hold);
    // The write ends only once both reads have begun, and they end only once it has.
    let begun = 0;
    const look = forOpenAi.readOnlyTool({
      name: 'look',
      description: 'Looks',
      input: z.object({ at: z.string() }),
      async run({ at }) {
        begun++;
        await hold.reached;
        if (begun === 2) hold.release();
        if (at === 'nothing') throw new Error('Not there');
        return { at };
      },
    });
    const calls = [
      call({ target, amount: 1 }),
      call({ at: 'it' }, 'look'),
      call({ at: 'nothing' }, 'look'),
      call({}, 'look'),
      call({}, 'invented'),
    ];
    const { openai } = await vendors([calls]);
    const tools = forOpenAi.responsesTools(turn(), actions(), [look]);
    const answers = await tools.answer(await openai.responses.create({ model: 'm', input: prompt }));

    expect(answers.map(({ output }) => JSON.parse(output as string))).toMatchObject([
      { status: 'succeeded' },
      { at: 'it' },
      { error: 'Not there' },
      { reason: 'invalid_input', message: expect.stringContaining('at:') },
      { message: expect.stringContaining('no tool of this name') },
    ]);
    expect(made()).toBe(1);
    expect(() => forOpenAi.chatTools(turn(), actions(), [{ ...look, name: 'pay' }])).toThrow('two are named pay');
  });

  test('refuse a call that the token limit cut off, though what arrived is valid', async () => {
    const { target, turn, made } = stage.chat();
    const { anthropic } = await vendors([[call({ target, amount: 1 })]]);
    const message = await anthropic.messages.create({ model: 'm', max_tokens: 9, messages });
    const answers = await forAnthropic
      .messagesTools(turn(), actions())
      .answer({ ...message, stop_reason: 'max_tokens' });
    expect(JSON.stringify(answers)).toContain('cut off');
    expect(made()).toBe(0);
  });
});

test.each(SDKS)(
  '%s skips a write that streams in after an earlier one of its response has failed',
  async (_, sdk, Model) => {
    const { target, turn, made } = stage.chat();
    const [refund, email, later] = ['refund', 'email', 'later'].map((what) => `${target} ${what}`);
    const model = mockModel(sdk, Model, [
      [call({ target: refund, amount: 1 }), call({ target: email, amount: 1 })],
      [call({ target: later, amount: 1 })],
      'Sorry',
    ]);
    const tools = forAi.oncewardTools(turn(), actions());

    // The second call is held back until the first has been answered, as a slow stream does.
    const { execute } = tools.pay!;
    let previous: Promise<unknown> = Promise.resolve();
    tools.pay!.execute = (...given) => {
      const answer = previous.then(() => execute(...given));
      previous = answer;
      return answer;
    };
    stage.provider.script(faults.status(400));
    await sdk.streamText({ model, prompt, tools, stopWhen: sdk.stepCountIs(5) }).consumeStream();

    expect([refund, email, later].map((each) => made(each))).toEqual([0, 0, 1]);
  },
);
