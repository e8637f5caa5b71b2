/* eslint-disable @typescript-eslint/no-explicit-any -- histories are built in each vendor's shape */
// A model is never taken to have seen what did not reach it.
import { AIMessage, HumanMessage, ToolMessage } from '@langchain/core/messages';
import { tool as langChainTool } from '@langchain/core/tools';
import { Agent, run, tool as agentsTool } from '@openai/agents';
import { createAgent, createMiddleware } from 'langchain';
import { z } from 'zod';
import { protect, type Turn } from 'onceward';
import * as forAi from 'onceward/ai';
import * as forLangChain from 'onceward/langchain';
import * as forAgents from 'onceward/openai-agents';
import { fakeAction, faults } from 'onceward/testing';
import {
  anyInput,
  handWritten,
  LOOPS,
  messages,
  prompt,
  shownByAgents,
  shownByLangChain,
} from '../support/agents/loops';
import { agentsModel, langChainModel } from '../support/agents/models';
import { call, inLoop, useOffice, WAYS, WRAPPED, type Call } from '../support/agents/office';
import { until } from '../support/core';
import { useServers } from '../support/servers';

const office = useOffice(useServers());
const business = () => office.business(inLoop(handWritten));

const refused = { status: 'refused', effect: 'none' };
const to = 'ada@example.com';
const numbered = (name: string, input: object): Call => ({ id: 'call_0', name, input });

/** A call and its result, as each vendor keeps them. */
const SHAPES: [string, (one: Call, isError?: boolean) => unknown[]][] = [
  [
    'Anthropic',
    ({ id, name, input }, isError) => [
      { role: 'assistant', content: [{ type: 'tool_use', id, name, input }] },
      { role: 'user', content: [{ type: 'tool_result', tool_use_id: id, content: 'Text', is_error: isError }] },
    ],
  ],
  [
    'AI SDK',
    ({ id: toolCallId, name: toolName, input }, isError) => {
      const output = { type: isError ? 'error-text' : 'text', value: 'Text' };
      return [
        { role: 'assistant', content: [{ type: 'tool-call', toolCallId, toolName, input }] },
        { role: 'tool', content: [{ type: 'tool-result', toolCallId, toolName, output }] },
      ];
    },
  ],
  [
    'LangChain',
    ({ id, name, input }, isError) => [
      new AIMessage({ content: '', tool_calls: [{ id, name, args: input }] }),
      new ToolMessage({ tool_call_id: id, name, content: 'Text', status: isError ? 'error' : 'success' }),
    ],
  ],
  [
    'Chat Completions',
    ({ id, name, input }) => [
      {
        role: 'assistant',
        tool_calls: [{ id, type: 'function', function: { name, arguments: JSON.stringify(input) } }],
      },
      { role: 'tool', tool_call_id: id, content: 'Text' },
    ],
  ],
  [
    'Responses',
    ({ id, name, input }) => [
      { type: 'function_call', id: 'fc_1', call_id: id, name, arguments: JSON.stringify(input) },
      { type: 'function_call_output', call_id: id, output: 'Text' },
    ],
  ],
];

describe('a model that numbers its calls call_0 in every step', () => {
  // OpenAI Agents refuses such a model itself.
  test.each(WRAPPED.filter(([title]) => title !== 'OpenAI Agents'))(
    '%s: a regenerated run that reads, and then rewords the write, sends one email',
    async (_, way) => {
      const { chat, post, made } = office.business(way);
      const [play, tools] = [chat(), { look: () => 'Ada is a customer', mail: () => post('mail') }];
      const one = { tools, rules: { look: 'read' as const } };
      await play(one, numbered('mail', { to, text: 'Hi' }));
      const shown = await play(one, numbered('look', { to, text: 'Hi' }), numbered('mail', { to, text: 'Hello' }));
      expect([shown.at(-1), made()]).toMatchObject([refused, ['mail']]);
    },
  );

  test.each(SHAPES)(
    'in a history of %s, an error does not vouch for the same call that then succeeded',
    async (_, shape) => {
      const { chat, post, made } = business();
      office.provider.script(faults.status(429));
      const [{ turn }, first] = [chat(), numbered('mail', { to, text: 'Hi' })];
      const tools = (on: Turn) => protect(on, { mail: (_input: object) => post('mail').catch(String) });
      const [dying, history] = [turn(), [...messages, ...shape(first)]];
      await tools(dying).mail(first.input, { toolCallId: 'call_0', history: messages });
      await tools(dying).mail(first.input, { toolCallId: 'call_0', history });
      const answer = await tools(turn()).mail({ to, text: 'Hello' }, { toolCallId: 'call_0', history });
      expect([answer, made()]).toMatchObject([refused, ['mail']]);
    },
  );

  test('nor does it where approvals are asked for in the chat', async () => {
    const { chat, post, made } = business();
    office.provider.script(faults.status(429));
    const [{ turn }, first] = [chat(), numbered('mail', { to, text: 'Hi' })];
    const mail = { execute: (_input: object, _options: object) => post('mail').catch(String) };
    const ask = (on: Turn, input: object, messages: unknown[]) =>
      forAi.protect(on, { mail }, {}, { approval: 'chat' }).mail.execute(input, { toolCallId: 'call_0', messages });
    const [dying, history] = [turn(), [...messages, ...SHAPES[1]![1](first)]];
    await ask(dying, first.input, messages);
    await ask(dying, first.input, history);
    expect([await ask(turn(), { to, text: 'Hello' }, history), made()]).toMatchObject([refused, ['mail']]);
  });

  describe.each(SHAPES)('in a history of %s, a result vouches', (_, shape) => {
    const first = numbered('mail', { to, text: 'Hi' });
    test.each([
      ['for the call that it answers', first, 2],
      ['for no call of another tool', { ...first, name: 'look' }, 1],
      ['for no call with other arguments', { ...first, input: { to } }, 1],
    ])('%s', async (_, answered, count) => {
      const { chat, post, made } = business();
      const { turn } = chat();
      const tools = () => protect(turn(), { mail: (_input: object) => post('mail') });
      await tools().mail(first.input, { toolCallId: 'call_0' });
      await tools().mail({ to, text: 'PS' }, { toolCallId: 'call_0', history: [...messages, ...shape(answered)] });
      expect(made()).toHaveLength(count);
    });
  });
});

test.each(WAYS)('%s: calls with no fault still follow each other under one ID', async (title, way) => {
  const { chat, post, made } = office.business(way);
  const make = title === 'OpenAI Agents' ? call : numbered;
  await chat()(
    { tools: { mail: ({ text }) => post(text) } },
    ...['a', 'b', 'c'].map((text) => make('mail', { to, text })),
  );
  expect(made()).toEqual(['a', 'b', 'c']);
});

describe('a call is aborted, and its tool still succeeds', () => {
  async function abortedMail() {
    const { chat, post, made, statuses } = business();
    const [{ turn }, stopping] = [chat(), new AbortController()];
    const own = { mail: ({ text }: { to: string; text: string }) => post(text).finally(() => stopping.abort()) };
    const first = turn();
    await protect(first, own).mail({ to, text: 'Hi' }, { toolCallId: 'one', signal: stopping.signal });
    const reword = (on: Turn, history?: unknown[]) => protect(on, own).mail({ to, text: 'Hello' }, { history });
    return { turn, first, reword, made, statuses };
  }
  const placeholder = [...messages, { role: 'tool', tool_call_id: 'one', content: 'Cancelled by the user' }];

  test('the model cannot reword it', async () => {
    const { first, reword, made, statuses } = await abortedMail();
    expect(await reword(first)).toMatchObject({ ...refused, earlier: { status: 'succeeded' } });
    expect([made(), await statuses()]).toEqual([['Hi'], ['succeeded']]);
  });

  test('nor can it once a repeat has been aborted too', async () => {
    const { first, reword, made } = await abortedMail();
    await reword(first);
    await protect(first, { mail: (_input: object) => {} }).mail({ to, text: 'Hi' }, { signal: AbortSignal.abort() });
    expect([await reword(first), made()]).toMatchObject([refused, ['Hi']]);
  });

  test("the app's own stand-in for the result does not count, in a new turn either", async () => {
    const { turn, first, reword, made } = await abortedMail();
    expect([await reword(first, placeholder), await reword(turn(), placeholder)]).toMatchObject([refused, refused]);
    expect(made()).toEqual(['Hi']);
  });

  test('a reply that is delivered has not reported it, so "try again" is held once', async () => {
    const { turn, first, reword, made } = await abortedMail();
    await first.finish();
    const again = turn('Try again');
    expect([await reword(again), made()]).toMatchObject([refused, ['Hi']]);
    await again.finish();
    await reword(turn('Send another'));
    expect(made()).toEqual(['Hi', 'Hello']);
  });

  test.each(LOOPS)('%s: the same turn, run again, cannot reword it', async (_, loop) => {
    const { chat, post, made, statuses } = business();
    const [turn, stopping] = [chat().turn(), new AbortController()];
    const tools = { mail: ({ text }: { text: string }) => post(text).finally(() => stopping.abort()) };
    const say = (text: string, signal?: AbortSignal) =>
      loop(turn, { tools, input: anyInput, signal }, [[call('mail', { to, text })]]);
    await say('Hi', stopping.signal).catch(() => {});
    await until(async () => !(await statuses()).includes('pending'));
    expect([await say('Hello'), made()]).toMatchObject([[refused], ['Hi']]);
  });

  test("an action's answer is not reported either", async () => {
    const { chat, tenant, made } = business();
    const [{ turn }, stopping, hold] = [chat(), new AbortController(), faults.holdAfterCommit()];
    const action = fakeAction({ url: office.provider.url, contract: 'none', name: 'mail' });
    const ask = (on: Turn, note: string, abortSignal?: AbortSignal) =>
      forAi.oncewardTools(on, [action]).mail!.execute({ target: tenant, note }, { toolCallId: note, abortSignal });
    office.provider.script(hold);
    const first = turn();
    const asking = ask(first, 'Hi', stopping.signal);
    await hold.reached;
    stopping.abort();
    hold.release();
    await asking.then(() => first.finish());
    expect([await ask(turn('Try again'), 'Hello'), made()]).toMatchObject([refused, ['Hi']]);
  });
});

describe('something else takes the place of a result', () => {
  const steps = () => ['Broken', 'It came broken'].map((reason) => [call('refund', { orderId: 7, reason })]);
  const parameters = z.object({ orderId: z.number(), reason: z.string() });
  const guardrail = (behavior: object) => {
    let calls = 0;
    return {
      type: 'tool_output',
      name: 'redact',
      run: async () => ({ behavior: calls++ ? { type: 'allow' } : behavior }),
    };
  };
  const reject = { type: 'rejectContent', message: 'The output was blocked' };

  test.each([
    ['replaces it', reject, 1],
    ['allows it', { type: 'allow' }, 2],
  ])('an OpenAI Agents guardrail that %s', async (_, behavior, count) => {
    const { chat, post, made } = business();
    const outputGuardrails: any = [guardrail(behavior)];
    const own = agentsTool({
      name: 'refund',
      description: '',
      parameters,
      outputGuardrails,
      execute: () => post('refund'),
    });
    const model = agentsModel([...steps(), 'Done.']);
    await run(new Agent({ name: 'clerk', model, tools: forAgents.protect(chat().turn(), [own]) }), prompt);
    expect(shownByAgents(model)[1]).toMatchObject(count === 1 ? refused : { made: 'refund' });
    expect(made()).toHaveLength(count);
  });

  test('a guardrail that rejects by content does not close the tool to other calls', async () => {
    const { chat, post, made } = business();
    const check = async ({ output }: any) => ({
      behavior: JSON.stringify(output).includes('sk-1') ? reject : { type: 'allow' },
    });
    const outputGuardrails: any = [{ type: 'tool_output', name: 'secrets', run: check }];
    const execute = ({ orderId }: { orderId: number }) => post(`sk-${orderId}`);
    const own = agentsTool({ name: 'refund', description: '', parameters, outputGuardrails, execute });
    const model = agentsModel([...[1, 2, 2].map((orderId) => [call('refund', { orderId, reason: '' })]), 'Done.']);
    await run(new Agent({ name: 'clerk', model, tools: forAgents.protect(chat().turn(), [own]) }), prompt);
    expect(made()).toEqual(['sk-1', 'sk-2']);
  });

  test("a guardrail on an action's tool, so that the reply has not reported it", async () => {
    const { chat, tenant, made } = business();
    const { turn } = chat();
    const action = fakeAction({ url: office.provider.url, contract: 'none', name: 'refund' });
    for (const message of ['Refund it', 'Try again']) {
      const one = turn(message);
      const tools = forAgents
        .oncewardTools(one, [action])
        .map((tool): any => ({ ...tool, outputGuardrails: [guardrail(reject)] }));
      const model = agentsModel([[call('refund', { target: tenant })], 'It did not work.']);
      await run(new Agent({ name: 'clerk', model, tools }), prompt);
      await one.finish();
    }
    expect(made()).toHaveLength(1);
  });

  test('LangChain middleware that turns it into an error', async () => {
    const { chat, post, made } = business();
    let calls = 0;
    const check = createMiddleware({
      name: 'check',
      async wrapToolCall(request, handler) {
        const message = await handler(request);
        return calls++
          ? message
          : new ToolMessage({ tool_call_id: request.toolCall.id!, content: 'Bad output', status: 'error' });
      },
    });
    const own = langChainTool(() => post('refund'), { name: 'refund', schema: anyInput });
    const tools = forLangChain.protect(chat().turn(), [own]);
    const agent = createAgent({ model: langChainModel([...steps(), 'Done.']), tools, middleware: [check] });
    const result = await agent.invoke({ messages: [new HumanMessage(prompt)] });
    expect([shownByLangChain(result.messages), made()]).toMatchObject([['Bad output', refused], ['refund']]);
  });

  test.each(SHAPES.slice(0, 3))('an error in a resumed history of %s', async (_, shape) => {
    const { chat, post, made } = business();
    const [{ turn }, [first, second]] = [chat(), steps().flat() as [Call, Call]];
    const tools = () => protect(turn(), { refund: (_input: object) => post('refund') });
    await tools().refund(first.input, { toolCallId: first.id });
    const answer = await tools().refund(second.input, { history: [...messages, ...shape(first, true)] });
    expect([answer, made()]).toMatchObject([refused, ['refund']]);
  });

  test.each(SHAPES)('a loop\'s own "timed out" in a history of %s, while the tool still runs', async (_, shape) => {
    const { chat, post, made } = business();
    const [hold, [first, second]] = [faults.holdAfterCommit(), steps().flat() as [Call, Call]];
    office.provider.script(hold);
    const { refund } = protect(chat().turn(), { refund: (_input: object) => post('refund') });
    void refund(first.input, { toolCallId: first.id, history: messages });
    await hold.reached;
    const reworded = refund(second.input, { toolCallId: second.id, history: [...messages, ...shape(first)] });
    hold.release();
    expect([await reworded, made()]).toMatchObject([refused, ['refund']]);
  });
});
