import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { z } from 'zod';
import { createClient, defineAction, type TurnResult } from 'onceward';
import { fakeAction, faults } from 'onceward/testing';
import { toTools } from '../../src/agents/tools/actions';
import { WORKFLOW_TYPE } from '../../src/workflows/protocol';
import { useStage } from '../support/agents/stage';
import { ref, silent, sql, tenant, until } from '../support/core';
import { useServers } from '../support/servers';

const servers = useServers();
const gate = faults.holdBeforeCommit();
let prepared = 0;
let closingTime = false;

const stage = useStage(servers, (url) => {
  const plain = fakeAction({ url, contract: 'none', name: 'keyless' });
  return [
    plain,
    fakeAction({ url, contract: 'none', name: 'keyed', key: ({ target }) => target }),
    fakeAction({ url, contract: 'none', name: 'shared', sharedTarget: true }),
    fakeAction({ url, contract: 'none', name: 'guarded', authorize: ({ actor }) => actor === 'ada' }),
    fakeAction({
      url,
      contract: 'none',
      name: 'slow_start',
      prepare: () => (prepared++ ? undefined : gate.beforeCommit!()),
    }),
    fakeAction({
      url,
      contract: 'none',
      name: 'resending_sdk',
      execute: (input, context) => plain.execute(input, context).catch(() => plain.execute(input, context)),
    }),
    defineAction({
      name: 'in_cents',
      input: z.object({
        target: z.string().refine(() => !closingTime, 'is too late'),
        amount: z.number().transform((n) => n * 100),
      }),
      target: ({ target }) => target,
      contract: 'none',
      execute: (input, context) => plain.execute(input, context),
    }),
  ];
});

const id = (result: TurnResult) => (result as { operationId: string }).operationId;
const settled = (result: TurnResult) => stage.client.wait(ref({ operationId: id(result) }));
const done = { status: 'succeeded', repeat: false, message: 'Done.' };
const repeated = { status: 'succeeded', repeat: true, message: 'This was already done, and was not done again.' };
const refused = (reason: string, earlier?: object) => ({
  status: 'refused',
  effect: 'none',
  reason,
  ...(earlier && { earlier }),
});
const by = { by: 'ada', reason: 'checked' };

function holdNext() {
  const hold = faults.holdBeforeCommit();
  stage.provider.script(hold);
  return hold;
}

describe('identity', () => {
  test("an action's key is the identity in every request, and another conversation sees only its state", async () => {
    const { target, turn, made } = stage.chat();
    const keyed = stage.named.keyed!;
    const first = turn();
    const made1 = await first.call(keyed, { target, note: 'secret' });
    await first.finish();

    expect(await turn('again').call(keyed, { target, note: 'secret' })).toEqual({ ...made1, ...repeated });
    const stranger = stage.chat({ onExtra: 'ask' }).turn();
    const seen = [await stranger.call(keyed, { target, note: 'secret' }), await stranger.call(keyed, { target })];
    expect(seen).toMatchObject([repeated, refused('conflict', { status: 'succeeded' })]);
    expect(JSON.stringify(seen)).not.toMatch(new RegExp(`secret|${target}|objectId`));
    expect(made()).toBe(1);
  });

  test('three identical calls in one request make one object, and the next message makes another', async () => {
    const { target, turn, made } = stage.chat();
    const first = turn();
    const results = [];
    for (const toolCallId of ['a', 'b', 'c']) results.push(await first.call(stage.action, { target }, { toolCallId }));
    expect(results).toMatchObject([done, repeated, repeated]);
    expect(made()).toBe(1);

    await first.finish();
    expect(await turn('one more').call(stage.action, { target })).toMatchObject(done);
    expect(made()).toBe(2);
  });

  test('a caller that submits one event three times gets one success and two repeats', async () => {
    const { target, turn, made } = stage.chat();
    const events = turn();
    const results = await Promise.all([1, 2, 3].map(() => events.call(stage.action, { target })));
    expect(results).toMatchObject([done, repeated, repeated]);
    expect(made()).toBe(1);
  });

  test('rewording is a conflict that shows what was sent, unless every earlier call failed', async () => {
    const { target, turn, made } = stage.chat();
    stage.provider.script(faults.status(400));
    expect(await turn().call(stage.action, { target, note: 'bad' })).toMatchObject({
      status: 'failed',
      effect: 'none',
    });
    expect(await turn().call(stage.action, { target, note: 'good' })).toMatchObject(done);

    const sent = { target, note: 'good' };
    expect(await turn().call(stage.action, { target, note: 'better' })).toMatchObject(refused('conflict', { sent }));
    expect(await turn().call(stage.action, { target, note: 'bad' })).toMatchObject({ status: 'failed', repeat: true });
    expect(made()).toBe(1);
  });

  test('arguments as models send them are one operation, transformed once, and a repeat outlives the schema', async () => {
    const { target, turn } = stage.chat();
    const action = stage.named.in_cents!;
    expect(await turn().call(action, `{"amount": 5, "target": "${target}"}`)).toMatchObject(done);
    closingTime = true;
    const late = [await turn().call(action, { target, amount: 5 }), await turn().call(action, { target, amount: 6 })];
    closingTime = false;
    expect(late).toMatchObject([
      repeated,
      { ...refused('invalid_input'), message: expect.stringContaining('target: is too late') },
    ]);
    expect(stage.provider.objects.filter((object) => object.target === target)).toMatchObject([{ amount: 500 }]);
  });

  test('a repeat is authorized like a first call', async () => {
    const { target, conversationId, made } = stage.chat();
    const as = (actor: string) => stage.client.turn({ tenant, conversationId, requestId: conversationId, actor });
    expect(await as('ada').call(stage.named.guarded!, { target })).toMatchObject(done);
    expect(await as('bob').call(stage.named.guarded!, { target })).toMatchObject(refused('not_authorized'));
    expect(made()).toBe(1);
  });

  test('of requests that race from two processes, one per target is sent', async () => {
    const chats = Array.from({ length: 9 }, () => stage.chat());
    const racers = ['a', 'b'].map((side) => {
      // In turn: the same call, the same request reworded, and two requests.
      const calls = chats.map(({ conversationId, target }, n) => [
        { tenant, conversationId, requestId: conversationId + (n % 3 === 2 ? side : '') },
        { target, note: n % 3 === 1 ? side : 'same' },
      ]);
      return fork(require.resolve('../support/agents/racer'), [JSON.stringify({ url: stage.provider.url, calls })], {
        execArgv: ['--import', 'tsx'],
        env: { ...process.env, ...servers.env },
      });
    });
    const heard = () => Promise.all(racers.map(async (racer) => (await once(racer, 'message'))[0]));
    await heard();
    for (const racer of racers) racer.send('go');
    const answers = await heard();

    for (const [n, { made }] of chats.entries()) {
      const kinds = answers.map((results) => results[n].reason ?? (results[n].repeat ? 'repeat' : 'new'));
      expect(new Set(kinds)).toEqual(new Set(['new', ['repeat', 'conflict', 'held'][n % 3]]));
      expect(made()).toBe(1);
    }
  });
});

describe('holds', () => {
  test('an open operation holds its target however it was made, and the held request never runs by itself', async () => {
    const { target, turn, made } = stage.chat();
    const hold = holdNext();
    const open = await stage.client.submit(stage.action, {
      tenant,
      key: randomUUID(),
      input: { target, note: 'secret' },
    });
    const held = await turn().call(stage.action, { target });
    expect(held).toMatchObject(refused('held'));
    expect(held.earlier).toEqual({ operationId: open.operationId, status: 'pending', effect: 'possible' });

    hold.release();
    await stage.client.wait(ref(open));
    expect(await turn().call(stage.action, { target, note: 'reworded' })).toMatchObject(
      refused('held', { status: 'succeeded' }),
    );
    expect(made()).toBe(1);
    expect(await turn('a new wish').call(stage.action, { target })).toMatchObject(done);
  });

  test('a hold does not say "failed" of an operation whose retry succeeded', async () => {
    const { target, turn, made } = stage.chat();
    const hold = faults.holdBeforeCommit();
    stage.provider.script({ ...hold, ...faults.status(400) });
    const open = await stage.client.submit(stage.action, { tenant, key: randomUUID(), input: { target } });
    await turn().call(stage.action, { target });
    hold.release();
    expect(await stage.client.wait(ref(open))).toMatchObject({ status: 'failed' });
    await stage.client.wait(ref(await stage.client.retry(ref(open))));

    expect(await turn().call(stage.action, { target })).toMatchObject(refused('held', { effect: 'happened' }));
    expect(made()).toBe(1);
  });

  test('on a shared target only this conversation holds, and one extra write waits', async () => {
    const [ours, theirs] = [stage.chat({ onExtra: 'ask' }), stage.chat({ onExtra: 'ask' })];
    const [shared, input] = [stage.named.shared!, { target: ours.target }];
    const hold = holdNext();
    const first = await ours.turn().call(shared, input, { wait: 0 });
    await hold.reached;
    expect(await ours.turn('2').call(shared, input)).toMatchObject(refused('held'));
    expect(await stage.chat().turn().call(shared, input)).toMatchObject(done);
    hold.release();
    await settled(first);

    const extra = await ours.turn('3').call(shared, input);
    expect(extra).toMatchObject({ status: 'awaiting_approval' });
    expect(await theirs.turn().call(shared, input)).toMatchObject(done);
    expect(await theirs.turn('2').call(shared, input)).toMatchObject(refused('held', { operationId: id(extra) }));
    expect(ours.made()).toBe(3);
  });

  test('"try again" is held until a reply has reported the success', async () => {
    const { target, turn, made } = stage.chat();
    const lost = await turn().call(stage.action, { target });
    const again = turn('try again');
    expect(await again.call(stage.action, { target })).toMatchObject(
      refused('held', { operationId: id(lost), result: { target } }),
    );
    await again.finish();

    expect(await turn('try again').call(stage.action, { target })).toMatchObject(refused('held'));
    expect(made()).toBe(1);
    expect(await turn('one more').call(stage.action, { target })).toMatchObject(done);
  });

  test('a message typed before the reply arrived is held, in whichever process it runs', async () => {
    const { target, turn, made } = stage.chat();
    const first = turn();
    await first.call(stage.action, { target });
    await turn('impatient').seen();
    await first.finish();
    expect(await turn('impatient').call(stage.action, { target })).toMatchObject(refused('held'));
    expect(made()).toBe(1);
  });

  test('a reply that said "pending" reports nothing, and an unreported success holds for 24 hours', async () => {
    const { target, turn, made } = stage.chat();
    const hold = holdNext();
    const first = turn();
    const pending = await first.call(stage.action, { target }, { wait: 0 });
    expect(pending.message).toMatch(/may have happened\. Do not repeat it or work around it/);
    hold.release();
    await settled(pending);
    await first.finish();

    const age = (hours: number) =>
      sql(
        servers.settings.databaseUrl,
        `update onceward.operations set closed_at = now() - $2 * interval '1h' where id = $1`,
        [id(pending), hours],
      );
    await age(23.9);
    expect(await turn('2').call(stage.action, { target })).toMatchObject(refused('held'));
    await age(24.1);
    expect(await turn('3').call(stage.action, { target })).toMatchObject(done);
    expect(made()).toBe(2);
  });

  test('when every reply is lost, redelivery and a new call make one charge, and no message invites a retry', async () => {
    const { target, turn, made } = stage.chat();
    const keyless = stage.named.keyless!;
    stage.provider.script(faults.dropReply());
    const results = [];
    for (const toolCallId of ['c1', 'c1', 'c1', 'c2'])
      results.push(await turn().call(keyless, { target }, { toolCallId }));
    results.push(await turn('try again').call(keyless, { target }));
    expect(results.map(({ status }) => status)).toEqual(['unknown', 'unknown', 'unknown', 'unknown', 'refused']);
    for (const { message } of results) expect(message).toMatch(/may have happened\..* not repeat it or work around it/);
    expect(JSON.stringify(results)).not.toMatch(/try again|retry/i);

    await stage.client.reconcile({ ...ref({ operationId: id(results[0]!) }), attempt: 1, decision: 'abandon', ...by });
    expect(await turn('and again').call(keyless, { target })).toMatchObject(refused('held', { status: 'abandoned' }));
    expect(made()).toBe(1);
  });

  test("with onExtra: 'ask', one extra write waits for a person, beside the earlier one", async () => {
    const { target, turn, made } = stage.chat({ onExtra: 'ask' });
    const first = await turn().call(stage.action, { target });
    const extra = await turn().call(stage.action, { target, note: 'second' });
    expect(extra).toMatchObject({
      status: 'awaiting_approval',
      earlier: { operationId: id(first) },
      message: expect.stringContaining('was already done'),
    });
    expect(await turn('2').call(stage.action, { target })).toMatchObject(refused('held', { operationId: id(extra) }));
    expect(await stage.client.get(ref({ operationId: id(extra) }))).toMatchObject({ follows: id(first) });
    expect(made()).toBe(1);

    await stage.client.approve({ ...ref({ operationId: id(extra) }), ...by });
    await settled(extra);
    expect(made()).toBe(2);
  });
});

describe('a turn', () => {
  test('runs writes in call order, skips new ones behind a failure, and still answers repeats', async () => {
    const { turn, made } = stage.chat();
    const [a, b, c] = [randomUUID(), randomUUID(), randomUUID()];
    const hold = holdNext();
    stage.provider.script(faults.status(400));
    const one = turn();
    const inputs = [a, b, a, c].map((target: string) => ({ target }));
    const results = Promise.all(inputs.map((input) => one.call(stage.action, input)));
    inputs[1]!.target = 'changed while queued';
    await hold.reached;
    expect(await one.status()).toHaveLength(1);
    hold.release();

    expect(await results).toMatchObject([done, { status: 'failed' }, repeated, refused('skipped')]);
    expect(stage.provider.requests.at(-1)!.body).toContain(b);
    expect([a, b, c].map((target) => made(target))).toEqual([1, 0, 0]);
    expect(await one.call(stage.action, { target: c })).toMatchObject(done);
  });

  test('shows the status of its own tenant and conversation only', async () => {
    const { target, conversationId, turn } = stage.chat();
    const operationId = id(await turn().call(stage.action, { target }));
    const { run } = toTools([]).at(-1)!;
    const found = { operations: [{ operationId, action: 'create_object', status: 'succeeded' }] };
    expect(await run(turn('2'), '{"operationId": null}', {})).toMatchObject(found);
    expect(await run(turn('2'), { operationId: ` ${operationId} ` }, {})).toMatchObject(found);
    for (const other of [stage.chat().turn(), stage.client.turn({ tenant: 'other', conversationId, requestId: 'r' })]) {
      expect(await run(other, { operationId }, {})).toMatchObject({ operations: [] });
    }
  });

  test('answers "unknown" and never throws when the ledger is gone', async () => {
    const client = await createClient({ ...servers.settings, logger: silent });
    await client.close();
    const turn = client.turn({ tenant, conversationId: 'c', requestId: 'r' });
    expect(await turn.call(stage.action, { target: 'x' })).toMatchObject({ status: 'unknown', effect: 'possible' });
    expect(await toTools([])[0]!.run(turn, {}, {})).toEqual({ message: expect.stringContaining('may have happened') });
    await turn.finish([{ operationId: 'op_1', status: 'succeeded' }]);
    expect(() => client.turn({ tenant, conversationId: 'c', requestId: `${undefined}` })).toThrow(/requestId/);
  });
});

describe('explain', () => {
  const findings = async (result: TurnResult) =>
    (await stage.client.explain(ref({ operationId: id(result) }))).findings;
  const layer = (name: string, next: RegExp, more: object) => ({
    layer: name,
    next: expect.stringMatching(next),
    ...more,
  });

  test('transport: an SDK resends inside one attempt', async () => {
    const { target, turn, made } = stage.chat();
    stage.provider.script(faults.dropReply());
    const result = await turn().call(stage.named.resending_sdk!, { target }, { toolCallId: 'c1' });
    expect(await findings(result)).toMatchObject([layer('transport', /SDK/, { attempt: 1 })]);
    expect(stage.provider.requests.filter(({ body }) => body.includes(target))).toHaveLength(2);
    expect(made()).toBe(1);
  });

  test('agent_loop: the model calls again, then rewords', async () => {
    const { target, turn } = stage.chat();
    const result = await turn().call(stage.action, { target }, { toolCallId: 'c1' });
    expect(await findings(result)).toEqual([]);
    await turn().call(stage.action, { target }, { toolCallId: 'c2' });
    await turn().call(stage.action, { target, note: 'again' }, { toolCallId: 'c3' });
    expect(await findings(result)).toMatchObject([
      layer('agent_loop', /transcript/, { toolCallIds: ['c1', 'c2'] }),
      layer('agent_loop', /transcript/, { toolCallIds: ['c3'] }),
    ]);
  });

  test('delivery: Temporal runs the attempt again while its first execution lives', async () => {
    const { target, turn, made } = stage.chat();
    const result = await turn().call(stage.named.slow_start!, { target }, { toolCallId: 'c1', wait: 0 });
    await gate.reached;
    await servers.temporal.client.workflow.start(WORKFLOW_TYPE, {
      workflowId: id(result),
      args: [{ operationId: id(result) }],
      taskQueue: servers.settings.taskQueue,
      workflowIdConflictPolicy: 'TERMINATE_EXISTING',
    });
    await settled(result);
    gate.release();
    await until(async () => (await findings(result)).length);
    expect(await findings(result)).toMatchObject([layer('delivery', /Temporal/, { attempt: 1 })]);
    expect(made()).toBe(1);
  });

  test('replay: one tool call is delivered again', async () => {
    const { target, turn } = stage.chat();
    await turn().call(stage.action, { target }, { toolCallId: 'c1' });
    const result = await turn().call(stage.action, { target }, { toolCallId: 'c1' });
    expect(await findings(result)).toMatchObject([layer('replay', /resumed/, { toolCallIds: ['c1'] })]);
  });
});
