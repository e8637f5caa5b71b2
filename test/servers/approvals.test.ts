import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client as Host, InMemoryTransport, type ElicitResult } from '@modelcontextprotocol/client';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { Agent, run, RunState } from '@openai/agents';
import type { Turn } from 'onceward';
import type { TurnOptions } from '../../src/agents/turns/turn-state';
import * as forAi from 'onceward/ai';
import * as forAgents from 'onceward/openai-agents';
import { faults } from 'onceward/testing';
import { createMcpServer } from '../../src/agents/mcp/server';
import { agentsChat, AI_CHATS, aiChat, CHATS, langChainChat, type Chat, type Setup } from '../support/agents/chats';
import { callOf, useDesk } from '../support/agents/desk';
import { agentsModel, SDKS } from '../support/agents/models';
import { withClocksStopped } from '../support/clocks';
import { ref, tenant, useFixtures } from '../support/core';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);
const desk = useDesk(servers);

const done = { status: 'succeeded', repeat: false };

/** A conversation with `refund`, which needs approval above 50, `notify`, which never does, and the wrapped `send`. */
function conversation(chat: Chat, turnOptions: Partial<TurnOptions> = {}, changes: Partial<Setup> = {}) {
  const { target, turn, made } = desk.chat(turnOptions);
  const setup: Setup = {
    actions: [desk.refund(), desk.action('notify')],
    options: { approval: 'chat' },
    async send(input) {
      await (await fetch(`${desk.provider.url}/objects`, { method: 'POST', body: JSON.stringify(input) })).text();
      return 'Sent';
    },
    ...changes,
  };
  return {
    target,
    turn,
    made,
    call: (amount: number, name = 'refund', of: string = target) => callOf(name, { target: of, amount }),
    begin: (steps: Parameters<Chat>[2], first: Turn = turn()) => chat(setup, first, steps),
    /** The same request, in another process. */
    resumed: (message?: string) => turn(message, desk.other),
    latest: async () => ref((await turn().status())[0]!),
  };
}

async function answersTo(operation: ReturnType<typeof ref>) {
  const events = await desk.client.events(operation);
  return events.flatMap((event) => ('by' in event && event.by ? [`${event.type} by ${event.by}`] : []));
}

describe.each(CHATS)('%s', (_, chat) => {
  test("a yes is recorded as the user's, sends once, and sends nothing when it is replayed", async () => {
    const { call, begin, turn, resumed, made, target, latest } = conversation(chat);
    const first = turn();
    const paused = await begin([[call(90)]], first);
    expect([paused.asked, made()]).toEqual([1, []]);
    expect(first.questions).toMatchObject([{ action: 'refund', payload: { target, amount: 90 } }]);

    expect(await paused.answer(resumed(), true)).toMatchObject({ asked: 0, shown: [{ ...done, message: 'Done.' }] });
    expect((await paused.answer(resumed(), true)).shown).toMatchObject([{ status: 'succeeded', repeat: true }]);
    expect(made()).toEqual([90]);
    expect(await answersTo(await latest())).toEqual(['approved by ada']);
  });

  test("a no is recorded as the user's, and a later yes cannot undo it", async () => {
    const { call, begin, resumed, made, latest } = conversation(chat);
    const paused = await begin([[call(90)]]);
    await paused.answer(resumed(), false);
    expect(await desk.client.get(await latest())).toMatchObject({ status: 'cancelled', error: { code: 'denied' } });
    expect((await paused.answer(resumed(), true)).shown).toMatchObject([{ status: 'cancelled' }]);
    expect([made(), await answersTo(await latest())]).toEqual([[], ['barred by ada']]);
  });

  test('nobody is asked about what needs no approval, nor in the chat unless that is set', async () => {
    const small = conversation(chat);
    expect(await small.begin([[small.call(5)], 'Done.'])).toMatchObject({ asked: 0, shown: [done] });
    const unset = conversation(chat, {}, { options: undefined });
    const ran = await unset.begin([[unset.call(90)], 'It waits.']);
    expect(ran).toMatchObject({ asked: 0, shown: [{ status: 'awaiting_approval' }] });
    expect([small.made(), unset.made()]).toEqual([[5], []]);
  });

  test('a write before the question goes out, and one behind it does not', async () => {
    const { call, begin, resumed, made, target } = conversation(chat);
    const [before, behind] = [`${target}/before`, `${target}/behind`];
    const paused = await begin([[call(1, 'notify', before), call(90), call(2, 'send', behind)]]);
    expect([paused.asked, made(before), made(behind)]).toEqual([1, [1], []]);
    await paused.answer(resumed(), false);
    expect([made(before), made(), made(behind)]).toEqual([[1], [], []]);
  });

  test.each([true, false])(
    'the reply after the answer %s reports the writes from before the question',
    async (approved) => {
      const { call, begin, turn, resumed, made, target } = conversation(chat);
      const [mail, note] = [`${target}/mail`, `${target}/note`];
      const writes = () => [[call(1, 'notify', mail)], [call(1, 'send', note)]];
      const paused = await begin([...writes(), [call(90)]]);
      const going = resumed();
      await paused.answer(going, approved);
      await going.finish();
      await begin([...writes(), 'Done.'], turn('next'));
      expect([made(mail), made(note)]).toEqual([
        [1, 1],
        [1, 1],
      ]);
    },
  );

  test('a regenerated run does not report a write that it never saw', async () => {
    const { call, begin, turn, resumed, made, target } = conversation(chat);
    const note = () => [call(1, 'send', `${target}/note`)];
    await begin([note(), [call(90)]]);
    const going = resumed();
    await (await begin([[call(90)]])).answer(going, true);
    await going.finish();
    await begin([note(), 'Done.'], turn('try again'));
    expect(made(`${target}/note`)).toEqual([1]);
  });

  test('the model hears the truth when an operator has decided first', async () => {
    const denied = conversation(chat);
    const first = await denied.begin([[denied.call(90)]]);
    await desk.client.deny({ ...(await denied.latest()), by: 'grace' });
    expect((await first.answer(denied.resumed(), true)).shown).toMatchObject([{ status: 'cancelled' }]);

    const approved = conversation(chat);
    const second = await approved.begin([[approved.call(90)]]);
    await desk.client.approve({ ...(await approved.latest()), by: 'grace' });
    await approved.turn().call(desk.refund(), { target: approved.target, amount: 90 });
    expect((await second.answer(approved.resumed(), false)).shown).toMatchObject([{ effect: 'happened' }]);
    expect([denied.made(), approved.made()]).toEqual([[], [90]]);
    expect(await answersTo(await approved.latest())).toEqual(['approved by grace']);
  });

  test.each(['notify', 'send'])("with onExtra: 'ask', the user can say yes to a second %s, once", async (name) => {
    const { call, begin, turn, resumed, made, target } = conversation(chat, { onExtra: 'ask' });
    await begin([[call(5, name)], 'Lost.']);
    const again = turn('again');
    const paused = await begin([[call(5, name)]], again);
    const sent = `${name} with ${JSON.stringify({ target, amount: 5 })}`;
    expect(again.questions).toMatchObject([{ message: `${sent} was already done. Run ${sent} as well?` }]);
    expect(made()).toEqual([5]);

    await paused.answer(resumed('again'), true);
    await paused.answer(resumed('again'), true);
    expect(made()).toEqual([5, 5]);
  });

  test('a no stops a wrapped tool that an operator has approved meanwhile', async () => {
    const { call, begin, turn, resumed, made, latest } = conversation(chat, { onExtra: 'ask' });
    await begin([[call(5, 'send')], 'Lost.']);
    const paused = await begin([[call(5, 'send')]], turn('again'));
    await desk.client.approve({ ...(await latest()), by: 'grace' });
    await paused.answer(resumed('again'), false);
    expect([made(), (await desk.client.get(await latest())).status]).toEqual([[5], 'cancelled']);
  });

  test('a regenerated run asks about the same operation, and its answer counts', async () => {
    const { call, begin, resumed, latest, turn } = conversation(chat);
    await begin([[call(90)]]);
    await (await begin([[call(90)]])).answer(resumed(), false);
    expect([(await turn().status()).length, await answersTo(await latest())]).toEqual([1, ['barred by ada']]);
  });

  test('a user who types "make it 70" in place of an answer is asked about 70, and gets only that', async () => {
    const { call, begin, turn, resumed, made, latest } = conversation(chat);
    const old = await begin([[call(90)]]);
    const { operationId } = await latest();
    const paused = await begin([[call(70)], [callOf('cancel_action', { operationId })], [call(70)]], turn('70'));
    expect(paused.asked).toBe(1);
    const { shown } = await paused.answer(resumed('70'), true);
    expect(shown).toMatchObject([
      { reason: 'held', message: expect.stringContaining('cancel_action') },
      { cancelled: true },
      done,
    ]);
    await old.answer(resumed(), true);
    expect(made()).toEqual([70]);
  });

  test("a replayed yes does not approve an operator's retry", async () => {
    const { call, begin, resumed, made, latest } = conversation(chat);
    desk.provider.script(faults.status(400));
    const paused = await begin([[call(90)]]);
    await paused.answer(resumed(), true);
    const retry = await desk.client.retry(await latest());
    expect(retry.status).toBe('awaiting_approval');
    await paused.answer(resumed(), true);
    expect([made(), await answersTo(ref(retry))]).toEqual([[], []]);
  });
});

describe.each([...AI_CHATS, ['OpenAI Agents', agentsChat()] as [string, Chat]])(
  '%s: an approval in stored text',
  (_, chat) => {
    test('approves no other payload, however often it comes', async () => {
      const { call, begin, resumed, made, target, turn } = conversation(chat);
      const paused = await begin([[call(90)]]);
      const edits = [
        (text: string) => text.replace(/(amount\\*":)90/g, '$1900'),
        (text: string) => text.replaceAll(target, `${target}/other`),
        (text: string) => text.replaceAll(target, `${target}/other`).replace(/(amount\\*":)90/g, '$19'),
      ];
      for (const edit of [...edits, ...edits]) {
        expect((await paused.answer(resumed(), true, ['Sorry.'], edit)).shown).toMatchObject([{ status: 'refused' }]);
      }
      expect([made(), made(`${target}/other`)]).toEqual([[], []]);
      expect(await turn().status()).toMatchObject([{ status: 'awaiting_approval' }]);
    });

    test("neither approves nor denies another conversation's operation, even under one key", async () => {
      const keyed = { actions: [desk.refund({ key: ({ target }) => target })] };
      const [ours, theirs] = [conversation(chat, {}, keyed), conversation(chat, {}, keyed)];
      const paused = await ours.begin([[ours.call(90)]]);
      for (const approved of [true, false]) await paused.answer(theirs.resumed(), approved);
      expect([ours.made(), await answersTo(await ours.latest())]).toEqual([[], []]);
    });

    test("serves a wrapped tool's own approval too", async () => {
      const { call, begin, turn, resumed, made, latest } = conversation(chat, { onExtra: 'ask' }, { sendAsks: true });
      for (const message of ['first', 'again']) {
        const paused = await begin([[call(5, 'send')]], turn(message));
        expect(await paused.answer(resumed(message), true)).toMatchObject({ asked: 0, shown: ['Sent'] });
      }
      expect([made(), await answersTo(await latest())]).toEqual([[5, 5], ['approved by ada']]);
    });
  },
);

const asking = (tools: Record<string, object>) => ({
  tools: { ...tools, refund: { ...tools.refund, needsApproval: true } },
});
test.each([
  ...[false, true].flatMap((streams): [string, Chat][] => [
    [`AI SDK 6, needsApproval, streaming ${streams}`, aiChat(SDKS[0], streams, asking)],
    [
      `AI SDK 7, toolApproval, streaming ${streams}`,
      aiChat(SDKS[1], streams, () => ({ toolApproval: { refund: 'user-approval' } })),
    ],
  ]),
  ['OpenAI Agents', agentsChat({ change: (tool) => ({ ...tool, needsApproval: async () => true }) })] as [string, Chat],
])('%s: when the action and the framework both ask, one approval serves both', async (_, chat) => {
  for (const [amount, recorded] of [
    [90, ['approved by ada']],
    [5, []],
  ] as const) {
    const { call, begin, resumed, made, latest } = conversation(chat);
    const paused = await begin([[call(amount)]]);
    expect(await paused.answer(resumed(), true)).toMatchObject({ asked: 0, shown: [done] });
    expect([made(), await answersTo(await latest())]).toEqual([[amount], recorded]);
  }
});

test("AI SDK 7: a toolApproval that approves by itself is not the user's yes", async () => {
  const { call, begin, made } = conversation(aiChat(SDKS[1], false, () => ({ toolApproval: { refund: 'approved' } })));
  const { shown } = await begin([[call(90)], 'It waits.']);
  expect(shown).toMatchObject([{ status: 'awaiting_approval', message: expect.stringContaining('Do not repeat it') }]);
  expect(made()).toEqual([]);
});

test('OpenAI Agents: alwaysApprove approves only the call that the user saw', async () => {
  const { call, begin, resumed, made, target } = conversation(agentsChat({ alwaysApprove: true }));
  const paused = await begin([[call(90)]]);
  const unseen = () => [call(900, 'refund', `${target}/other`)];
  const { shown } = await paused.answer(resumed(), true, [unseen(), unseen(), 'Done.']);
  expect(shown).toMatchObject([done, { status: 'awaiting_approval' }, { status: 'awaiting_approval' }]);
  expect([made(), made(`${target}/other`)]).toEqual([[90], []]);
});

test.each([true, false])(
  "OpenAI Agents: a sub-agent's question is answered %s in its parent's run",
  async (approved) => {
    const { target, turn, made } = desk.chat();
    type Context = { turn: Turn };
    const find = ({ context }: { context: Context }) => (context.turn = desk.other.turn(context.turn));
    const tools = forAgents.oncewardTools<Context>(find, [desk.refund()], { approval: 'chat' });
    const billing = new Agent<Context>({
      name: 'billing',
      tools,
      model: agentsModel([[callOf('refund', { target, amount: 90 })], 'Over.']),
    });
    const model = agentsModel([[callOf('billing', { input: 'Refund it' })], 'Over.']);
    const triage = new Agent<Context>({ name: 'triage', model, tools: [billing.asTool({ toolName: 'billing' })] });

    const paused = await run(triage, 'Refund it', { context: { turn: turn() } });
    const state = await RunState.fromString<Context, typeof triage>(triage, paused.state.toString());
    state[approved ? 'approve' : 'reject'](state.getInterruptions()[0]!);
    await forAgents.recordDenials(state);
    await run(triage, state);
    expect(await turn().status()).toMatchObject([{ status: approved ? 'succeeded' : 'cancelled' }]);
    expect(made()).toEqual(approved ? [90] : []);
  },
);

test('LangGraph: a yes counts only for the operation that it names', async () => {
  const { call, begin, resumed, made, target } = conversation(langChainChat('v1'));
  const other = `${target}/other`;
  const paused = await begin([[call(90), call(80, 'refund', other)]]);
  const unnamed = await paused.answer(resumed(), true, [], () => 'true');
  expect([unnamed.asked, made()]).toEqual([1, []]);
  expect(desk.logged.at(-1)!.msg).toContain('{ operationId, approved }');

  const second = await unnamed.answer(resumed(), true);
  expect([second.asked, made(), made(other)]).toEqual([1, [90], []]);
  await second.answer(resumed(), false);
  expect(made(other)).toEqual([]);
});

test("an object's ID is the author, and a misspelt option is refused", async () => {
  const { call, begin, resumed, latest, turn } = conversation(CHATS[0]![1], {
    actor: { id: 7, email: 'ada@example.com' },
  });
  await (await begin([[call(90)]])).answer(resumed(), true);
  expect(await answersTo(await latest())).toEqual(['approved by 7']);
  expect(() => forAi.oncewardTools(turn(), [], { approval: 'Chat' as never })).toThrow('approval');
  expect(() => forAi.protect(turn(), {}, {}, { aproval: 'chat' } as never)).toThrow('aproval');
});

describe.each(['legacy', 'auto'] as const)('MCP, with a host that negotiates as %s', (mode) => {
  type Reply = ElicitResult | (() => Promise<ElicitResult>);
  async function connect(replies: Reply[] | undefined, approval: 'chat' | null = 'chat') {
    const [near, far] = InMemoryTransport.createLinkedPair();
    const options = { client: desk.client, actions: [desk.refund()], tenant, actor: 'ada', credential: randomUUID() };
    serveStdio(() => createMcpServer({ ...options, approval: approval ?? undefined }), { transport: far });
    const host = new Host(
      { name: 'test', version: '1' },
      { capabilities: replies ? { elicitation: {} } : {}, versionNegotiation: { mode } },
    );
    const asked: string[] = [];
    if (replies) {
      host.setRequestHandler('elicitation/create', ({ params }) => {
        asked.push(params.message);
        const reply = replies.shift()!;
        return typeof reply === 'function' ? reply() : reply;
      });
    }
    await host.connect(near);
    start.defer(() => host.close());
    expect(host.getProtocolEra()).toBe(mode === 'auto' ? 'modern' : 'legacy');
    await host.listTools();
    const call = async (name: string, input: Record<string, unknown>, _meta?: Record<string, unknown>) =>
      (await host.callTool({ name, arguments: input, _meta })).structuredContent as { operationId: string };
    return { asked, call, far };
  }
  const say = (answer: string): ElicitResult => ({ action: 'accept', content: { answer } });
  const readsAndDeclines = (): Promise<ElicitResult> => sleep(1100, { action: 'decline' });

  test('a host that declines by itself leaves the refund for someone who can approve it', async () => {
    const { target, made } = desk.chat();
    const { call } = await connect([{ action: 'decline' }]);
    const waiting = await withClocksStopped(() => call('refund', { target, amount: 90 }));
    expect([waiting, await answersTo(ref(waiting)), made()]).toMatchObject([{ status: 'awaiting_approval' }, [], []]);
    await desk.client.approve({ ...ref(waiting), by: 'sam' });
    await desk.client.wait(ref(waiting), desk.refund());
    expect(made()).toEqual([90]);
  });

  test('a no stands if 0.2 asked the question', async () => {
    const { target, made } = desk.chat();
    const { asked, call, far } = await connect([say('no'), say('yes')]);
    const send = far.send.bind(far);
    far.send = (message) => {
      const { result } = message as { result?: { requestState?: string } };
      if (result?.requestState) {
        // Its state has no time.
        result.requestState = JSON.stringify(JSON.parse(result.requestState).slice(0, 2));
        far.send = send;
      }
      return send(message);
    };
    expect(await call('refund', { target, amount: 90 })).toMatchObject({ status: 'cancelled' });
    expect([asked.length, made()]).toEqual([1, []]);
  });

  test('the user approves a refund, declines a second and approves a third', async () => {
    const { target, made } = desk.chat();
    const { asked, call } = await connect([say('yes'), readsAndDeclines, say('yes')]);
    const refund = () => call('refund', { target, amount: 90, note: 'a\u202eb' });
    const results = [await refund(), await refund(), await refund()];
    expect(results).toMatchObject([done, { status: 'cancelled' }, done]);
    expect(asked).toEqual([
      expect.stringMatching(/^Run refund .*a\\u202eb/),
      ...[1, 2].map(() => expect.stringContaining('already done')),
    ]);
    expect(await Promise.all(results.map((one) => answersTo(ref(one))))).toEqual([
      ['approved by ada'],
      ['barred by ada'],
      ['approved by ada'],
    ]);
    expect(made()).toEqual([90, 90]);
  });

  test("a long call leaves room for our words, where Claude's host would hide them", async () => {
    const { target, made } = desk.chat();
    const { call } = await connect(undefined);
    await call('refund', { target, amount: 1, note: 'long '.repeat(20_000) });
    const second = await call('refund', { target, amount: 2 }, { 'claudecode/toolUseId': 'call_2' });
    expect(second).toMatchObject({ effect: 'none', earlier: { status: 'succeeded' } });
    expect([JSON.stringify(second).length < 2000, made()]).toEqual([true, [1]]);
  });

  test('a form that is dismissed or empty, a host with no forms and a server without the option leave it waiting', async () => {
    const hosts = [
      connect([{ action: 'cancel' }]),
      connect([{ action: 'accept', content: {} }]),
      connect(undefined),
      connect([say('yes')], null),
    ];
    for (const { call } of await Promise.all(hosts)) {
      const { target, made } = desk.chat();
      expect(await call('refund', { target, amount: 90 })).toMatchObject({ status: 'awaiting_approval' });
      expect(made()).toEqual([]);
    }
  });

  test.each([undefined, { 'onceward/requestId': 'one' }])(
    '"make it 40" ends with one refund, with _meta %j',
    async (meta) => {
      const { target, made } = desk.chat();
      const { call } = await connect(undefined, null);
      const { operationId } = await call('refund', { target, amount: 90 });
      expect(await call('refund', { target, amount: 40 }, meta)).toMatchObject({ reason: 'held' });
      expect(await call('cancel_action', { operationId }, meta)).toMatchObject({ cancelled: true });
      expect(await call('refund', { target, amount: 40 }, meta)).toMatchObject(done);
      expect(made()).toEqual([40]);
    },
  );
});
