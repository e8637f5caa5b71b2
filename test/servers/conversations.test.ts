import { randomUUID } from 'node:crypto';
import { Agent, run, RunState, tool as agentsTool } from '@openai/agents';
import { z } from 'zod';
import type { Action, Turn, TurnResult } from 'onceward';
import * as forAi from 'onceward/ai';
import * as forAnthropic from 'onceward/anthropic';
import * as forLangChain from 'onceward/langchain';
import * as forOpenAi from 'onceward/openai';
import * as forAgents from 'onceward/openai-agents';
import { faults, startFakeProvider } from 'onceward/testing';
import { callOf, useDesk } from '../support/agents/desk';
import { agentsModel, mockModel, SDKS } from '../support/agents/models';
import { ref, tenant, useFixtures } from '../support/core';
import { useServers } from '../support/servers';
import { startService } from '../support/service';
import { startSmtp } from '../support/stand-ins/smtp';

const servers = useServers();
const start = useFixtures(servers);
const desk = useDesk(servers);

const throughJson = (value: unknown) => JSON.parse(JSON.stringify(value));
const id = (result: TurnResult) => (result as { operationId: string }).operationId;
const refOf = (result: TurnResult) => ref({ operationId: id(result) });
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
      await shared.finish();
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

describe('a change of mind', () => {
  const cancelled = { cancelled: true, operation: { status: 'cancelled' } };

  test.each([
    ['in the next message', {}, '40'],
    ['in the same message', {}, 'first'],
    ['under a key', { key: ({ target }: { target: string }) => target }, '40'],
  ])('"make it 40", %s, ends with one refund, however the runs are repeated', async (_, options, message) => {
    const { target, turn, made } = desk.chat();
    const refund = (on: Turn, amount: number) => on.call(desk.refund(options), { target, amount });
    const ninety = id(await refund(turn(), 90));
    await refund(turn('try again'), 90);

    expect(await refund(turn(message), 40)).toMatchObject({ status: 'refused', earlier: { operationId: ninety } });
    expect(await turn(message).cancel(` ${ninety}\n`)).toMatchObject(cancelled);
    expect(await refund(turn(message, desk.other), 40)).toMatchObject(done);

    expect(await turn(message).cancel(ninety)).toMatchObject({
      ...cancelled,
      message: expect.stringContaining('nothing left'),
    });
    for (const again of ['first', 'try again', message])
      for (const amount of [90, 41]) await refund(turn(again), amount);
    expect((await turn().status()).map(({ status }) => status)).toEqual(['succeeded', 'cancelled']);
    expect(made()).toEqual([40]);
    expect(await desk.client.events(ref({ operationId: ninety }))).toContainEqual(
      expect.objectContaining({ type: 'barred', by: 'ada' }),
    );
  });

  test('after "never mind", a "try again" that is regenerated stays held', async () => {
    const { target, turn, made } = desk.chat();
    const ninety = id(await turn().call(desk.refund(), { target, amount: 90 }));
    await turn('try again').call(desk.refund(), { target, amount: 90 });
    await turn('never mind').cancel(ninety);
    expect(await turn('try again').call(desk.refund(), { target, amount: 45 })).toMatchObject({ reason: 'held' });
    expect(made()).toEqual([]);
  });

  test('a repeated cancellation does not reach the wish that took its key', async () => {
    const { target, turn } = desk.chat();
    const [refund, next] = [desk.refund({ key: (input) => input.target }), turn('70')];
    const ninety = id(await turn().call(refund, { target, amount: 90 }));
    await next.cancel(ninety);
    const seventy = await next.call(refund, { target, amount: 70 });
    await next.cancel(ninety);
    expect(await desk.client.get(refOf(seventy))).toMatchObject({ status: 'awaiting_approval' });
  });

  test("is no way round an operator's denial, and no way into another conversation", async () => {
    const { target, turn, made } = desk.chat();
    const one = turn();
    const ninety = await one.call(desk.refund(), { target, amount: 90 });
    for (const operationId of [id(ninety), 'op_none', '', '\0']) {
      expect(await desk.chat().turn().cancel(operationId)).toEqual({
        cancelled: false,
        message: expect.stringContaining('has no operation'),
      });
    }
    await desk.client.deny({ ...refOf(ninety), by: 'grace' });
    expect((await one.cancel(id(ninety))).message).toContain('was denied');
    expect(await one.call(desk.refund(), { target, amount: 45 })).toMatchObject({ reason: 'conflict' });
    expect(made()).toEqual([]);
  });

  test('that comes too late says so, and the call queued in its place does not go out', async () => {
    const { target, turn, made } = desk.chat();
    const hold = faults.holdBeforeCommit();
    desk.provider.script(hold);
    const sending = turn().call(desk.refund(), { target, amount: 30 });
    await hold.reached;
    const next = turn('20');
    const { operationId } = (await next.status())[0]!;
    const answers = await Promise.all([
      next.cancel(operationId),
      next.call(desk.refund(), { target: `${target}/2`, amount: 20 }),
    ]);
    expect(answers).toMatchObject([
      { cancelled: false, message: expect.stringContaining('may have happened') },
      { reason: 'skipped' },
    ]);

    hold.release();
    await sending;
    expect(await next.cancel(operationId)).toMatchObject({
      cancelled: false,
      message: expect.stringContaining('too late'),
    });
    expect(await next.call(desk.refund(), { target, amount: 20 })).toMatchObject({ reason: 'held' });
    expect([made(), made(`${target}/2`)]).toEqual([[30], []]);
  });

  test('works in a plain loop, within one response, and over HTTP', async () => {
    const [looped, posted] = [desk.chat(), desk.chat()];
    const waiting = async ({ turn, target }: typeof looped) =>
      id(await turn().call(desk.refund(), { target, amount: 90 }));
    const calls = [
      callOf('cancel_action', {}),
      callOf('cancel_action', { operationId: await waiting(looped) }),
      callOf('refund', { target: looped.target, amount: 40 }),
    ];
    const content = calls.map((call) => ({ type: 'tool_use', ...call })) as never;
    const answers = await forAnthropic
      .messagesTools(looped.turn('40'), [desk.refund()])
      .answer({ content, stop_reason: 'tool_use' });
    expect(JSON.stringify(answers)).toMatch(/operationId.*Correct the arguments.*Cancelled in time.*Done/);

    const service = await startService(desk.client, [desk.refund()]);
    start.defer(service.stop);
    const [agent, stranger] = [await service.as('agent', 'desk'), await service.as('agent', 'desk', 'other')];
    const position = { conversationId: posted.conversationId, requestId: randomUUID() };
    const forty = async () =>
      (
        await agent.post('/v1/turns/calls', {
          ...position,
          calls: [{ action: 'refund', input: { target: posted.target, amount: 40 } }],
        })
      ).body.results;
    const cancel = { ...position, operationId: await waiting(posted) };
    expect((await stranger.post('/v1/turns/cancel', cancel)).body.result).toMatchObject({ cancelled: false });
    expect(await forty()).toMatchObject([{ reason: 'held' }]);
    expect((await agent.post('/v1/turns/cancel', cancel)).body.result).toMatchObject(cancelled);
    expect(await forty()).toMatchObject([done]);
    expect([looped.made(), posted.made()]).toEqual([[40], [40]]);
  });

  test("is offered where a call can wait, and never in place of the application's own tool of that name", () => {
    const [plain, turn] = [desk.action('plain'), desk.chat().turn()];
    const offered = (actions: Action[], options = {}, on = turn) =>
      'cancel_action' in forAi.oncewardTools(on, actions, options);
    expect([offered([plain]), offered([desk.refund()], { cancel: false })]).toEqual([false, false]);
    const asking = desk.chat({ onExtra: 'ask' }).turn();
    const waits = [
      offered([desk.refund()]),
      offered([], {}, asking),
      offered([plain], { approval: 'chat' }),
      offered([plain], { cancel: true }),
    ];
    expect(waits).toEqual([true, true, true, true]);

    const own = forAgents.oncewardTools(turn, [desk.refund(), desk.action('cancel_action')]);
    expect(own.map(({ name }) => name)).toEqual(['refund', 'cancel_action', 'action_status']);
    const reading = { name: 'cancel_action', description: 'Own', input: z.object({}), run: () => 'own' };
    expect(forOpenAi.responsesTools(turn, [desk.refund()], [reading]).definitions.at(-1)).toMatchObject({
      description: 'Own',
    });
  });
});

describe('the model is told', () => {
  test.each(['paused', 'a credential', 'could not take it'])(
    'at once that a write is not sent yet (%s), and can withdraw it',
    async (why) => {
      const { target, turn, made } = desk.chat();
      const name = `slow_${why.replaceAll(' ', '_')}`;
      const prepare = () => {
        if (why === 'a credential') throw new Error('No key');
      };
      if (why === 'paused') await desk.client.pause({ action: name, tenant, by: 'grace', force: true });
      if (why === 'could not take it') desk.provider.script(faults.status(429));
      const action = desk.action(name, { prepare, retry: { initialDelay: '2h', maxDelay: '2h' } });

      // A call that did wait would outlast the test.
      const result = await turn().call(action, { target }, { wait: '1h' });
      expect(result.message).toMatch(new RegExp(`^This has not been sent yet, because .*${why}.* it waits for one`));
      expect((await desk.chat().turn().call(action, { target })).message).toContain('has not been sent yet');
      expect(await turn('never mind').cancel(id(result))).toMatchObject({ cancelled: true });
      expect(made()).toEqual([]);
    },
  );

  test('that a refund is under way, sends no email behind it, and hears of its late failure', async () => {
    const later = await startFakeProvider({ answersLater: true });
    start.defer(() => later.stop());
    const { target, turn, made } = desk.chat();
    const refund = desk.refund({ url: later.url });
    const first = turn();
    const [taken, email] = await Promise.all([
      first.call(refund, { target }),
      first.call(desk.action('email'), { target }),
    ]);
    expect([taken, email]).toMatchObject([{ status: 'processing' }, { reason: 'skipped' }]);
    expect(await turn('too soon').call(refund, { target })).toMatchObject({ reason: 'held' });
    expect(await first.cancel(id(taken))).toMatchObject({ cancelled: false, operation: { status: 'processing' } });
    await first.finish();
    expect(await turn('one more').call(refund, { target })).toMatchObject({ status: 'processing', repeat: false });

    await desk.client.confirm({ ...refOf(taken), source: 'webhook' });
    await desk.client.reportFailure({ ...refOf(taken), source: 'webhook', reason: 'Card closed' });
    expect(await turn('and?').status(id(taken))).toMatchObject([
      { status: 'failed', message: expect.stringContaining('correct any earlier word') },
    ]);
    expect([later.count({ target }), made()]).toEqual([2, []]);
  });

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
      expect(message).toContain(`before set_config (${id(changed)}), and was NOT done`);
      expect((await going.call(set, { target, amount: 2 })).message).not.toContain('before');
    }
    expect(made()).toEqual([1, 2]);
  });

  test('whom the mail server refused, and again when the user asks for the same', async () => {
    const smtp = await startSmtp();
    start.defer(() => smtp.close());
    const { turn } = desk.chat();
    const email = { to: ['ada@example.com', 'nobody@example.com'], subject: 'Hello', text: 'Hello' };
    for (const repeat of [false, true]) {
      expect(await turn().call(smtp.action(smtp.url), email)).toMatchObject({
        repeat,
        message: expect.stringContaining('not sent to nobody@example.com'),
      });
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
