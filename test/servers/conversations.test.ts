import { randomUUID } from 'node:crypto';
import { Agent, run, RunState, tool as agentsTool } from '@openai/agents';
import { z } from 'zod';
import type { Turn } from 'onceward';
import * as forAi from 'onceward/ai';
import * as forAnthropic from 'onceward/anthropic';
import * as forLangChain from 'onceward/langchain';
import * as forOpenAi from 'onceward/openai';
import * as forAgents from 'onceward/openai-agents';
import { faults } from 'onceward/testing';
import { callOf, useDesk } from '../support/agents/desk';
import { agentsModel, mockModel, SDKS } from '../support/agents/models';
import { useFixtures } from '../support/core';
import { useServers } from '../support/servers';
import { startService } from '../support/service';
import { startSmtp } from '../support/stand-ins/smtp';

const servers = useServers();
const start = useFixtures(servers);
const desk = useDesk(servers);

const throughJson = (value: unknown) => JSON.parse(JSON.stringify(value));
const done = { status: 'succeeded', repeat: false };

describe('a saved turn', () => {
  test('resumes in another process with what it has seen and returned, and holds no content', async () => {
    const { target, turn, made } = desk.chat();
    const file = desk.action('file', { perRequest: 3 });
    const first = turn();
    await first.call(file, { target, amount: 1, note: 'secret' });
    await first.call(file, { target: `${target}/other`, amount: 1 });
    const saved = throughJson(first);
    expect(JSON.stringify(saved)).not.toMatch(new RegExp(`secret|${target}|postgres`));

    expect(await turn().call(file, { target, amount: 2 })).toMatchObject({ reason: 'conflict' });
    const resumed = desk.other.turn(saved);
    expect(await resumed.call(file, { target, amount: 2 })).toMatchObject(done);
    await desk.client.turn(throughJson(resumed)).finish();

    expect(await turn('next').call(file, { target: `${target}/other`, amount: 1 })).toMatchObject(done);
    expect(made()).toEqual([1, 2]);
  });

  test('cannot be carried over to another request', () => {
    const saved = throughJson(desk.chat().turn());
    for (const changed of [{ requestId: 'next' }, { conversationId: 'other' }, { tenant: 'other' }]) {
      expect(() => desk.client.turn({ ...saved, ...changed })).toThrow('A new request needs a new turn');
    }
  });

  test('that is used as a live one is told how to resume, by every adapter', () => {
    const saved = throughJson(desk.chat().turn());
    const uses = [
      () => forAi.oncewardTools(saved, []),
      () => forAgents.oncewardTools(saved, []),
      () => forLangChain.oncewardTools(saved, []),
      () => forAi.protect(saved, {}),
      () => forAgents.protect(saved, []),
      () => forLangChain.protect(saved, []),
      () => forOpenAi.protect(saved, {}),
      () => forOpenAi.responsesTools(saved, []),
      () => forOpenAi.chatTools(saved, []),
      () => forAnthropic.messagesTools(saved, []),
    ];
    for (const use of uses) expect(use).toThrow('Resume it with client.turn(saved)');
    expect(() => forAi.oncewardTools(undefined as never, [])).toThrow('expected the result of client.turn');
  });

  test('survives in the context of an OpenAI Agents run that is saved as text', async () => {
    const { target, turn, made } = desk.chat();
    const file = desk.action('file', { perRequest: 2 });
    const pause = agentsTool({
      name: 'pause',
      description: '',
      parameters: z.object({}),
      needsApproval: true,
      execute: () => 'ok',
    });
    const second = () => [[callOf('file', { target, amount: 2 })], 'Filed.'];
    type Context = { turn: Turn };
    const agentWith = (find: (run: { context: Context }) => Turn, steps: Parameters<typeof agentsModel>[0]) =>
      new Agent<Context>({
        name: 'clerk',
        model: agentsModel(steps),
        tools: [...forAgents.oncewardTools(find, [file]), pause],
      });
    const opening = agentWith(
      ({ context }) => context.turn,
      [[callOf('file', { target, amount: 1 })], [callOf('pause', {})]],
    );
    const text = (await run(opening, 'File two', { context: { turn: turn() } })).state.toString();
    async function resume(agent: Agent<Context>) {
      const state = await RunState.fromString<Context, Agent<Context>>(agent, text);
      state.approve(state.getInterruptions()[0]!);
      return run(agent, state);
    }

    await expect(resume(agentWith(({ context }) => context.turn, second()))).rejects.toThrow('client.turn(saved)');
    const resumed = await resume(agentWith(({ context }) => (context.turn = desk.other.turn(context.turn)), second()));
    expect(resumed.finalOutput).toBe('Filed.');
    expect(made()).toEqual([1, 2]);
  });

  test('over HTTP carries what a run has seen and returned, for its own request and tenant only', async () => {
    const { target, conversationId, made } = desk.chat();
    const service = await startService(desk.client, [desk.action('file', { perRequest: 2 })]);
    start.defer(service.stop);
    const [agent, stranger] = [await service.as('agent', 'bot'), await service.as('agent', 'bot', 'other')];
    const position = { conversationId, requestId: conversationId };
    const file = (amount: number, more = {}, as = agent) =>
      as.post('/v1/turns/calls', { ...position, calls: [{ action: 'file', input: { target, amount } }], ...more });

    const { saved } = (await file(1)).body;
    expect((await file(2)).body.results).toMatchObject([{ reason: 'conflict' }]);
    expect((await file(2, { saved, requestId: 'next' })).status).toBe(400);
    expect((await file(2, { saved }, stranger)).status).toBe(400);
    const { body } = await file(2, { saved });
    expect(body.results).toMatchObject([done]);

    expect((await agent.post('/v1/turns/finish', position)).status).toBe(400);
    expect((await agent.post('/v1/turns/finish', { ...position, saved: body.saved })).status).toBe(200);
    expect((await file(3, { requestId: randomUUID() })).body.results).toMatchObject([done]);
    expect(made()).toEqual([1, 2, 3]);
  });
});

describe("a sub-agent shares its parent's turn", () => {
  test.each(SDKS)(
    "%s: inside a protected tool its writes keep their order, and meet the parent's",
    async (_, sdk, Model) => {
      const { target, turn, made } = desk.chat();
      const shared = turn();
      const tools = forAi.oncewardTools(shared, [desk.refund()]);
      const refund = (of: string) => callOf('refund', { target: of, amount: 5 });
      const runWith = (steps: Parameters<typeof mockModel>[2], more = {}) =>
        sdk.generateText({
          model: mockModel(sdk, Model, steps),
          prompt: 'Go',
          tools: { ...tools, ...more },
          stopWhen: sdk.stepCountIs(5),
        });
      const delegate = sdk.tool({
        inputSchema: z.object({}),
        execute: async () =>
          (await runWith([[refund(target), refund(`${target}/a`), refund(`${target}/b`)], 'Done'])).text,
      });
      desk.provider.misbehave(({ body }) => (body.includes(`${target}/a`) ? faults.status(400) : undefined));
      start.defer(() => desk.provider.misbehave());

      const { steps } = await runWith(
        [[callOf('delegate', {}), refund(target)], 'Done'],
        forAi.protect(shared, { delegate }),
      );
      expect(steps[0]!.toolResults).toMatchObject([
        { output: 'Done' },
        { output: { status: 'succeeded', repeat: true } },
      ]);
      expect([made(), made(`${target}/b`)]).toEqual([[5], []]);
    },
  );

  test('OpenAI Agents: an agent as a protected tool, and then a hand-off, make one refund', async () => {
    const { target, turn, made } = desk.chat();
    const shared = turn();
    const refunding = (name: string) =>
      new Agent({
        name,
        model: agentsModel([[callOf('refund', { target, amount: 5, note: name })], 'Refunded.']),
        tools: forAgents.oncewardTools(shared, [desk.refund()]),
      });
    const triage = new Agent({
      name: 'triage',
      model: agentsModel([[callOf('billing', { input: 'Refund it' })], [callOf('transfer_to_manager', {})]]),
      tools: forAgents.protect(shared, [refunding('billing').asTool({ toolName: 'billing' })]),
      handoffs: [refunding('manager')],
    });
    expect((await run(triage, 'Refund it')).lastAgent?.name).toBe('manager');
    expect(made()).toEqual([5]);
  });
});

describe('the model is told', () => {
  test('that a second finding was not filed, unless perRequest allows it', async () => {
    for (const [perRequest, filed] of [
      [1, [1]],
      [2, [1, 2]],
    ] as const) {
      const { target, turn, made } = desk.chat();
      const [one, file] = [turn(), desk.action('file', { perRequest })];
      await one.call(file, { target, amount: 1 });
      const { message } = await one.call(file, { target, amount: 2 });
      expect(message).toMatch(perRequest === 1 ? /this one was NOT done/ : /^Done/);
      expect(message).not.toContain('already done');
      expect(made()).toEqual(filed);
    }
  });

  test('that a repeated deploy was done before the change of a setting, also after a resume', async () => {
    const { target, turn, made } = desk.chat();
    const [deploy, set] = [desk.action('deploy'), desk.action('set_config')];
    const one = turn();
    await one.call(deploy, { target, amount: 1 });
    const changed = await one.call(set, { target, amount: 2 });
    for (const going of [one, desk.other.turn(throughJson(one))]) {
      const { message } = await going.call(deploy, { target, amount: 1 });
      expect(message).toContain(
        `before set_config (${'operationId' in changed && changed.operationId}), and was NOT done`,
      );
      expect((await going.call(set, { target, amount: 2 })).message).not.toContain('before');
    }
    expect(made()).toEqual([1, 2]);
  });

  test('whom the mail server refused, and again when the user asks for the same', async () => {
    const smtp = await startSmtp();
    start.defer(() => smtp.close());
    const { turn } = desk.chat();
    const email = { to: ['ada@example.com', 'nobody@example.com'], subject: 'Hello', text: 'Hello' };
    for (const _ of ['first', 'repeat']) {
      expect((await turn().call(smtp.action(smtp.url), email)).message).toContain('not sent to nobody@example.com');
    }
    expect((await turn('again').call(smtp.action(smtp.url), email)).message).toContain('only in part');
  });

  test("that a wrapped tool's number was rounded, and the tool does not run", async () => {
    const remove = jest.fn();
    const tools = forOpenAi.protect(desk.chat().turn(), { remove });
    expect(await tools.remove(JSON.parse('{"messageIds":[1234567890123456789]}'))).toMatchObject({
      reason: 'invalid_input',
      message: expect.stringMatching(/messageIds: .*as a string/),
    });
    expect(remove).not.toHaveBeenCalled();
  });
});

test('a conversation that is held by a turn that was never finished is logged, once', async () => {
  const client = await desk.connect();
  start.defer(() => client.close());
  const action = desk.action('notify', { cooldown: '1h' });
  const advice = () => desk.logged.filter(({ msg }) => msg.includes('turn.finish()'));
  desk.logged.length = 0;

  for (const finishes of [true, false, false]) {
    const { target, turn } = desk.chat();
    const first = turn('first', client);
    await first.call(action, { target });
    if (finishes) await first.finish();
    expect(await turn('again', client).call(action, { target })).toMatchObject({ reason: 'held' });
    expect(advice()).toHaveLength(finishes ? 0 : 1);
  }
});
