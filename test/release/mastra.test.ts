/* eslint-disable @typescript-eslint/no-explicit-any -- Mastra's own types are checked in the docs' samples */
// What is special to Mastra. It also runs the conversations of `slow-loops` in jest.release.config.js.
import { tool as aiTool } from 'ai';
import { currentAttempt } from 'onceward';
import * as forAi from 'onceward/ai';
import { finishTurn, protect } from 'onceward/mastra';
import { faults } from 'onceward/testing';
import { z } from 'zod';
import { shownByAi } from '../support/agents/loops';
import { agentWith, mastra, mastraLoop, type Method } from '../support/agents/mastra';
import { mockModel, SDKS } from '../support/agents/models';
import { call, inLoop, useOffice } from '../support/agents/office';
import { until } from '../support/core';
import { useServers } from '../support/servers';

const office = useOffice(useServers());

const doubt = { status: 'unknown', effect: 'possible' };
const refused = { status: 'refused', effect: 'none' };
const repeat = { status: 'succeeded', repeat: true };
const inputSchema = z.object({ to: z.string(), text: z.string() });
const mail = (text: string) => call('mail', { to: 'ada@example.com', text });

function scene() {
  const business = office.business(inLoop(mastraLoop('generate')));
  const toolWith = (fields: object = {}) =>
    mastra.createTool({
      id: 'send-mail',
      description: 'Mails',
      inputSchema,
      execute: ({ text }: any) => business.post(text),
      ...fields,
    });
  return { ...business, turn: business.chat().turn, toolWith };
}

describe.each<Method>(['generate', 'stream'])('%s', (method) => {
  test('on a quiet day one agent sends each wish, with the turn in its request context', async () => {
    const { turn, toolWith, made, paged, tenant } = scene();
    const tools = protect(({ requestContext }) => requestContext.get('turn') as any, { mail: toolWith() });
    const first = mail('a');
    const agent = agentWith(tools, [[first, mail('b')], 'Sent.', [mail('a')], 'Sent.'], method);
    for (const message of ['first', 'again, please']) {
      const current = turn(message);
      await finishTurn(current, await agent.run({ requestContext: new mastra.RequestContext([['turn', current]]) }));
    }
    expect([made(), await paged()]).toEqual([['a', 'b', 'a'], 0]);
    const { operationId } = (await office.client.list({ tenant })).operations.at(-1)!;
    expect(await office.client.get({ tenant, operationId })).toMatchObject({ action: 'mail', toolCallId: first.id });
  });

  test("answers pass a toolset's outputSchema and toModelOutput, and results go through them once", async () => {
    const { turn, toolWith, made } = scene();
    const own = toolWith({
      outputSchema: z.object({ made: z.string().overwrite((text) => `${text}!`) }),
      toModelOutput: ({ made }: any) => ({ type: 'text', value: `Sent ${made}` }),
    });
    office.provider.script({}, faults.dropReply());
    const agent = agentWith({}, [...['a', 'a', 'b', 'b, reworded'].map((text) => [mail(text)]), 'Sent.'], method);
    await agent.run({ toolsets: { shop: protect(turn(), { mail: own }) } });
    const inWords = { ...refused, message: expect.stringContaining('may have happened') };
    expect(agent.shown()).toMatchObject(['Sent a!', repeat, doubt, inWords]);
    expect(made()).toEqual(['a', 'b']);
  });

  test('a result that fails its outputSchema is doubt, even after a write that is not seen', async () => {
    const { turn, toolWith } = scene();
    const execute = jest.fn(async () => ({ id: 7 }));
    const tools = protect(turn(), { mail: toolWith({ execute, outputSchema: z.object({ id: z.string() }) }) });
    const agent = agentWith(tools, [[mail('Hi')], [mail('Hello')], 'Sent.'], method);
    await agent.run();
    expect(agent.shown()).toMatchObject([doubt, refused]);
    expect(execute).toHaveBeenCalledTimes(1);
  });

  test('an input is transformed once, on a resend too, and a bad one leaves no record', async () => {
    const { turn, toolWith, send, statuses } = scene();
    const sent: number[] = [];
    const pay = toolWith({
      inputSchema: z.object({ amount: z.number().transform((dollars) => dollars * 100) }),
      async execute({ amount }: any) {
        sent.push(amount);
        return (await send(amount, { headers: { 'idempotency-key': currentAttempt()!.idempotencyKey } })).status;
      },
    });
    office.provider.script(faults.dropReply());
    const tools = protect(turn(), { pay }, { pay: { contract: { keyRetention: '24h' } } });
    await agentWith(tools, [[call('pay', { amount: 'all' })], [call('pay', { amount: 5 })], 'Paid.'], method).run();
    expect([sent, await statuses()]).toEqual([[500, 500], ['succeeded']]);
  });

  describe.each([
    ['with', { suspendSchema: z.object({}), resumeSchema: z.object({ yes: z.boolean() }) }],
    ['without', {}],
  ])('a tool that suspends, %s schemas for that', (_, schemas) => {
    test.each(['the same turn', 'a new turn'])('runs when it is resumed with %s', async (which) => {
      const { turn, toolWith, post, made, paged } = scene();
      const execute = ({ text }: any, { agent }: any) =>
        text === 'asks' && !agent.resumeData ? agent.suspend({}) : post(text);
      let current = turn();
      const tools = protect(() => current, { mail: toolWith({ execute, ...schemas }) });
      const agent = agentWith(tools, [[mail('before')], [mail('asks')], [mail('after')], 'Sent.'], method);
      const paused = await agent.run();
      expect([await paused.finishReason, made()]).toEqual(['suspended', ['before']]);
      if (which === 'a new turn') current = turn();
      await agent.resume(paused, { yes: true });
      expect([made(), await paged()]).toEqual([['before', 'asks', 'after'], 0]);
    });

    test('is in doubt if it wrote first, and does not write again', async () => {
      const { turn, toolWith, post, made } = scene();
      const execute = ({ text }: any, { agent }: any) => post(text).then(() => agent.resumeData ?? agent.suspend({}));
      const tools = protect(turn(), { mail: toolWith({ execute, ...schemas }) });
      const agent = agentWith(tools, [[mail('Hi')], 'Sent.'], method);
      await agent.resume(await agent.run(), { yes: true });
      expect([agent.shown(), made()]).toMatchObject([[doubt], ['Hi']]);
    });
  });

  test('the calls on either side of a suspended one, in its response, run once each', async () => {
    const { turn, toolWith, post, made } = scene();
    const execute = ({ text }: any, { agent }: any) =>
      text === 'asks' && !agent.resumeData ? agent.suspend({}) : post(text);
    const tools = protect(turn(), { mail: toolWith({ execute, suspendSchema: z.object({}) }) });
    const agent = agentWith(tools, [['before', 'asks', 'after'].map(mail), 'Sent.'], method);
    await agent.resume(await agent.run(), { yes: true });
    expect(made()).toEqual(['before', 'asks', 'after']);
  });

  test('a turn in the request context, which Mastra stores as JSON, is given again to resume', async () => {
    const { turn, toolWith, made } = scene();
    const own = { mail: toolWith({ requireApproval: true }) };
    const tools = protect(({ requestContext }) => requestContext.get('turn') as any, own);
    const withTurn = () => ({ requestContext: new mastra.RequestContext([['turn', turn()]]) });
    const agent = agentWith(tools, [[mail('Hi')], 'Sent.'], method);
    await agent.resume(await agent.run(withTurn()), { approved: true }, withTurn());
    expect([agent.shown(), made()]).toEqual([[{ made: 'Hi' }], ['Hi']]);
  });

  test("a second run of one turn is not taken for the rest of the first run's response", async () => {
    const { turn, toolWith, made } = scene();
    office.provider.script(faults.status(422));
    const agent = agentWith(protect(turn(), { mail: toolWith() }), [[mail('a')], 'No.', [mail('b')], 'Sent.'], method);
    await agent.run();
    await agent.run();
    expect(made()).toEqual(['b']);
  });

  test.each([
    [true, ['Hi']],
    [false, []],
  ])('with requireApproval, an answer of %s is followed', async (approved, expected) => {
    const { turn, toolWith, made } = scene();
    const tools = protect(turn(), { mail: toolWith({ requireApproval: () => true }) });
    const agent = agentWith(tools, [[mail('Hi')], 'Done.'], method);
    const paused = await agent.run();
    expect(made()).toEqual([]);
    await agent.resume(paused, { approved });
    expect(made()).toEqual(expected);
  });

  test('an abort reaches the tool, and a result that came after it cannot be reworded', async () => {
    const { turn, toolWith, post, made, statuses } = scene();
    const [current, stopping] = [turn(), new AbortController()];
    const aborted: boolean[] = [];
    async function execute({ text }: any, { abortSignal }: any) {
      await post(text);
      stopping.abort();
      aborted.push(abortSignal.aborted);
    }
    const tools = protect(current, { mail: toolWith({ execute }) });
    await agentWith(tools, [[mail('Hi')], 'Sent.'], method).run({ abortSignal: stopping.signal });
    await until(async () => (await statuses())[0] === 'succeeded');
    const agent = agentWith(tools, [[mail('Hello')], 'Sent.'], method);
    await agent.run();
    expect([aborted, agent.shown(), made()]).toMatchObject([[true], [refused], ['Hi']]);
  });

  test.each([
    ['runs out of steps', { maxSteps: 1 }, 'Sent.'],
    ['loses its model', {}, new Error('The model is down')],
    ['says nothing', {}, ''],
  ])('a run that %s is not finished, so "try again" is held', async (_, options, last) => {
    const { turn, toolWith, made } = scene();
    const first = turn();
    const running = agentWith(protect(first, { mail: toolWith() }), [[mail('Hi')], last], method).run(options);
    const result = await running.catch(() => undefined);
    if (result) await finishTurn(first, result);
    const agent = agentWith(protect(turn('try again'), { mail: toolWith() }), [[mail('Hi')], 'Sent.'], method);
    await agent.run();
    expect([agent.shown(), made()]).toMatchObject([[{ reason: 'held' }], ['Hi']]);
  });

  test('a tool of the AI SDK is protected by its own adapter', async () => {
    const { turn, post, made } = scene();
    const outputSchema = z.object({ made: z.unknown() });
    const own = aiTool({ description: 'Mails', inputSchema, outputSchema, execute: ({ text }) => post(text) });
    office.provider.script({}, faults.dropReply());
    const steps = ['a', 'a', 'b', 'b, reworded'].map((text) => [mail(text)]);
    const agent = agentWith(forAi.protect(turn(), { mail: own }), [...steps, 'Sent.'], method);
    await agent.run();
    expect(agent.shown()).toMatchObject([{ made: 'a' }, repeat, doubt, refused]);
    expect(made()).toEqual(['a', 'b']);
  });
});

test('a stream that breaks after its call has run, and a fallback model that asks again, send one email', async () => {
  const { turn, toolWith, made } = scene();
  const [, sdk, Model] = SDKS[0];
  const stream = new ReadableStream({
    async start(controller) {
      const input = JSON.stringify(mail('Hi').input);
      controller.enqueue({ type: 'tool-call', toolCallId: mail('Hi').id, toolName: 'mail', input });
      await until(() => made().length === 1);
      controller.error(new Error('Overloaded'));
    },
  });
  const fallback = mockModel(sdk, Model, [[mail('Hi')], 'Sent.']);
  const model = [{ model: new Model({ doStream: { stream } }) }, { model: fallback }];
  const tools = protect(turn(), { mail: toolWith() });
  const agent = new mastra.Agent({ id: 'clerk', name: 'Clerk', instructions: 'Send things', model, tools });
  new mastra.Mastra({ agents: { agent }, logger: false });
  await (await agent.stream('Send it')).consumeStream();
  expect([shownByAi(fallback), made()]).toMatchObject([[{ made: 'Hi' }, repeat], ['Hi']]);
});

test("a workflow's retries of a tool do not send it again", async () => {
  const { turn, toolWith, made } = scene();
  const outputSchema = z.object({ made: z.string() });
  const step = mastra.createStep(protect(turn(), { mail: toolWith({ outputSchema }) }).mail);
  const workflow = mastra.createWorkflow({ id: 'mailing', inputSchema, outputSchema, retryConfig: { attempts: 2 } });
  office.provider.script(faults.dropReply());
  const run = await workflow.then(step).commit().createRun();
  expect([await run.start({ inputData: mail('Hi').input }), made()]).toMatchObject([{ result: doubt }, ['Hi']]);
});

test('a subclass is protected, and a direct call is checked and transformed once', async () => {
  const { turn, post, made } = scene();
  class Pay extends mastra.Tool {
    constructor() {
      const inputSchema = z.object({ amount: z.number().transform((dollars) => dollars * 100) });
      super({ id: 'pay', description: 'Pays', inputSchema, execute: ({ amount }: any) => post(amount) });
    }
  }
  const { pay } = protect(turn(), { pay: new Pay() as any });
  const outputs = [await pay.execute({}), await pay.execute({ amount: 5 }), await pay.execute({ amount: 5 })];
  expect([outputs, made()]).toMatchObject([[{ error: true }, { made: 500 }, repeat], ['500']]);
});

test('a tool with readOnlyHint is left alone unless it has a rule', () => {
  const { turn, toolWith } = scene();
  const look = toolWith({ mcp: { annotations: { readOnlyHint: true } } });
  expect(protect(turn(), { look }).look).toBe(look);
  expect(protect(turn(), { look }, { look: {} }).look).not.toBe(look);
});

test('what cannot be protected gets one line', () => {
  const { turn, toolWith } = scene();
  expect(() => protect(turn(), { ask: toolWith({ execute: undefined }) })).toThrow(/^ask has no execute/);
  expect(() => protect(turn(), { mail: { ...toolWith() } })).toThrow(/^mail is not a Mastra tool.*not a copy/);
  expect(() => protect(turn(), { mail: { inputSchema, execute() {} } })).toThrow(/onceward\/ai\.$/);
  expect(() => protect(turn(), [toolWith()] as any)).toThrow(/expected an object/);
});
