import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { createClient, defineAction, type Outcome, type TurnResult } from 'onceward';
import { oncewardTools as aiTools } from 'onceward/ai';
import { oncewardTools as langChainTools } from 'onceward/langchain';
import { fakeAction, faults } from 'onceward/testing';
import type { FakeActionOptions } from '../../src/testing/fake-action';
import { useStage } from '../support/agents/stage';
import { ref, request, sql, tenant, until } from '../support/core';
import { useServers } from '../support/servers';
import { startService } from '../support/service';

const servers = useServers();
const stage = useStage(servers, (url) => [
  fakeAction({ url, contract: { keyRetention: 'none', settleTime: 0 }, name: 'keyless' }),
  fakeAction({ url, contract: 'none', name: 'keyed', key: ({ target }) => target }),
  defineAction({
    ...fakeAction({ url, contract: 'none', name: 'typed' }),
    output: z.object({ id: z.string(), target: z.string().trim() }),
  }),
]);

/** A caller's version of an action that the worker has. */
const version = (options: Partial<FakeActionOptions>) =>
  fakeAction({ url: stage.provider.url, contract: { keyRetention: '24h' }, ...options });

const refOf = (result: TurnResult | Outcome) => ref(result as Outcome);
const settled = (result: TurnResult | Outcome) => stage.client.wait(refOf(result));
const done = { status: 'succeeded', repeat: false };
const refused = (reason: string, earlier: object = {}) => ({ status: 'refused', reason, earlier });
const signed = { by: 'ada', reason: 'checked' };

async function serve() {
  const service = await startService(stage.client, Object.values(stage.named));
  stops.push(() => service.stop());
  return service;
}
const stops: (() => unknown)[] = [];
afterEach(() => Promise.all(stops.splice(0).map((stop) => stop())));

async function fail(call = request(), action = stage.action) {
  stage.provider.script(faults.status(400));
  const failed = await stage.client.run(action, call);
  expect(failed.status).toBe('failed');
  return failed;
}

describe('retry', () => {
  test('awaits approval if the user has asked again, and that succeeded', async () => {
    const { target, turn, made } = stage.chat();
    stage.provider.script(faults.status(400));
    const failed = await turn().call(stage.action, { target });
    const again = await turn('try again').call(stage.action, { target, note: 'in other words' });

    const retried = await settled(await stage.client.retry({ ...refOf(failed), by: 'ada' }));
    expect(retried).toMatchObject({ status: 'awaiting_approval' });
    expect(made()).toBe(1);
    expect(await stage.client.get(ref(retried))).toMatchObject({ follows: refOf(again).operationId });
    expect((await stage.client.events(ref(retried)))[0]).toMatchObject({
      by: 'ada',
      retryOf: refOf(failed).operationId,
    });

    await stage.client.approve({ ...ref(retried), ...signed });
    await settled(retried);
    expect(made()).toBe(2);
  });

  test('awaits approval while another operation on its target is unknown', async () => {
    const { target, made } = stage.chat();
    const keyless = stage.named.keyless as typeof stage.action;
    const failed = await fail(request(target), keyless);
    stage.provider.script(faults.dropReply());
    expect(await stage.client.run(keyless, request(target))).toMatchObject({ status: 'unknown' });

    expect(await settled(await stage.client.retry(ref(failed)))).toMatchObject({ status: 'awaiting_approval' });
    expect(made()).toBe(1);
  });

  test('of two failures of one wish, both retried at once, one is sent', async () => {
    const { target, made } = stage.chat();
    const failures = [await fail(request(target)), await fail(request(target))];
    const retried = await Promise.all(failures.map(async (failed) => settled(await stage.client.retry(ref(failed)))));
    expect(retried.map(({ status }) => status).sort()).toEqual(['awaiting_approval', 'succeeded']);
    expect(made()).toBe(1);
  });

  test('is sent unasked if the only other success came before it', async () => {
    const { target, made } = stage.chat();
    await stage.client.run(stage.action, request(target));
    const failed = await fail(request(target));
    expect(await settled(await stage.client.retry(ref(failed)))).toMatchObject({ status: 'succeeded' });
    expect(made()).toBe(2);
  });

  test('is stopped by cancelling the first ID', async () => {
    const { target, made } = stage.chat();
    const failed = await fail(request(target));
    const scope = { action: stage.action.name, by: 'ada' };
    await stage.client.pause(scope);
    const retried = await stage.client.retry(ref(failed));
    const cancelled = await stage.client.cancel(ref(failed));
    await stage.client.resume(scope);

    expect(await settled(retried)).toMatchObject({ status: 'cancelled' });
    expect(cancelled).toMatchObject({ operationId: retried.operationId, status: 'cancelled', effect: 'none' });
    expect(made()).toBe(0);
  });

  test('is named wherever the first ID is shown', async () => {
    const { target, turn } = stage.chat();
    stage.provider.script(faults.status(400));
    const failed = refOf(await turn().call(stage.action, { target }));
    const { operationId: retriedAs } = await settled(await stage.client.retry(failed));

    const shown = [
      await stage.client.get(failed),
      await stage.client.wait(failed),
      (await stage.client.list({ identifier: failed.operationId })).operations[0],
      (await turn('status').status(failed.operationId))[0],
    ];
    expect(shown).toMatchObject(shown.map(() => ({ status: 'failed', retriedAs })));
    expect(shown[3]).toMatchObject({ message: expect.stringContaining(`retried as ${retriedAs}`) });
    expect(await stage.client.cancel(failed)).toMatchObject({ operationId: retriedAs, effect: 'happened' });
  });

  test('takes over a wish to have the request erased, and a subject is found however its address was typed', async () => {
    const failed = await fail({ ...request(), subjects: ['Grace@Example.com'] } as never);
    const { databaseUrl } = servers.settings;
    // A notice that no hook takes keeps the first from being erased.
    await sql(databaseUrl, `insert into onceward.notices values ($1, 1, 'settled', 'nobody', 0, now())`, [
      failed.operationId,
    ]);
    expect(await stage.client.erase({ tenant, subject: 'grace@example.com' })).toMatchObject({
      left: [{ scheduled: true }],
    });

    const retried = await settled(await stage.client.retry(ref(failed)));
    await until(async () => (await stage.client.get(ref(retried))).erased);
    expect(retried.status).toBe('succeeded');
  });

  test("is refused to an agent for another's operation, and for one that a person closed", async () => {
    const service = await serve();
    const [owner, other, operator] = await Promise.all([
      service.as('agent', 'owner'),
      service.as('agent', 'other'),
      service.as('operator', 'ada'),
    ]);
    const retry = ({ operationId }: Outcome, as: typeof owner) => as.post(`/v1/operations/${operationId}/retry`);
    const rejected = await fail({ ...request(), actor: 'owner' } as never);
    expect(await retry(rejected, other)).toMatchObject({ status: 403 });
    const own = await retry(rejected, owner);
    expect(own).toMatchObject({ status: 200 });
    await settled(own.body);

    stage.provider.script(faults.loseRequest());
    const brief = version({ name: 'keyless', contract: { keyRetention: 'none', settleTime: 0 } });
    const lost = await stage.client.run(brief, { ...request(), actor: 'owner' });
    await sql(
      servers.settings.databaseUrl,
      `create or replace function onceward.now() returns timestamptz language sql as $$select clock_timestamp() + '1min'$$`,
    );
    await stage.client.reconcile({ ...ref(lost), attempt: 1, decision: 'not_executed', ...signed });
    expect(await retry(lost, owner)).toMatchObject({
      status: 403,
      body: { detail: expect.stringMatching(/person closed/) },
    });
    const allowed = await retry(lost, operator);
    expect(await settled(allowed.body)).toMatchObject({ status: 'succeeded' });
  });
});

describe('a deploy of the caller', () => {
  const lowerCased = () => version({ target: ({ target }) => target.toLowerCase() });
  const keyed = () => version({ key: ({ target }) => target });

  test.each([
    ['lower-cases the target', lowerCased],
    ['adds a key', keyed],
  ])('that %s leaves the same request a repeat, and "try again" held', async (_, deployed) => {
    const { turn, made } = stage.chat();
    const target = `Ada-${randomUUID()}`;
    const first = await turn().call(stage.action, { target });

    expect(await turn().call(deployed(), { target })).toMatchObject({
      operationId: refOf(first).operationId,
      repeat: true,
    });
    expect(await turn('try again').call(deployed(), { target })).not.toMatchObject(done);
    expect(made(target)).toBe(1);
  });

  test('that adds a key does not free a reworded call, and nor does one that removes it', async () => {
    for (const [before, after] of [
      [stage.action, keyed()],
      [keyed(), stage.action],
    ]) {
      const { target, turn, made } = stage.chat();
      await turn().call(before!, { target });
      expect(await turn().call(after!, { target, note: 'reworded' })).toMatchObject(refused('conflict'));
      expect(made()).toBe(1);
    }
  });

  test('that changes the key leaves the same payload a repeat, even after it was reported', async () => {
    const { target, turn, made } = stage.chat();
    const first = turn();
    await first.call(keyed(), { target });
    await first.finish();
    const prefixed = version({ key: (input) => `return/${input.target}` });
    expect(await turn('next week').call(prefixed, { target })).toMatchObject({ repeat: true });
    expect(await stage.client.run(prefixed, { tenant, input: { target } })).toMatchObject({ repeat: true });
    expect(made()).toBe(1);
  });

  test('of two versions that race with one request, one is sent', async () => {
    const chats = Array.from({ length: 5 }, () => stage.chat());
    const race = ({ target, turn }: (typeof chats)[0]) =>
      Promise.all([stage.action, lowerCased()].map((action) => turn().call(action, { target: `Ada-${target}` })));
    await Promise.all(chats.map(race));
    expect(chats.map(({ target, made }) => made(`Ada-${target}`))).toEqual([1, 1, 1, 1, 1]);
  });
});

describe("an action's key", () => {
  test('holds for an agent and for run alike', async () => {
    const { target, turn, made } = stage.chat();
    const action = stage.named.keyed!;
    const first = refOf(await turn().call(action, { target }));

    for (const key of ['job-7', target, undefined]) {
      const outcome = await stage.client.run(action, { tenant, key, input: { target } });
      expect(outcome).toMatchObject({ operationId: first.operationId, repeat: true });
    }
    expect(made()).toBe(1);
  });

  test('refuses another key for a new operation, in the client and over HTTP', async () => {
    const { target, made } = stage.chat();
    await expect(stage.client.run(stage.named.keyed!, request(target))).rejects.toMatchObject({
      code: 'invalid_input',
      message: expect.stringMatching(/key.*Leave yours out/),
    });
    const agent = await (await serve()).as('agent', 'bot');
    const post = (headers = {}) => agent.post('/v1/operations', { action: 'keyed', input: { target } }, headers);
    expect(await post({ 'idempotency-key': 'job-8' })).toMatchObject({ status: 400 });
    expect(await post({ prefer: 'wait=30' })).toMatchObject({ status: 200, body: done });
    expect(made()).toBe(1);
  });

  test('still answers for an operation stored under another, whether or not that key is given', async () => {
    const { target, turn, made } = stage.chat();
    const call = request(target);
    const { operationId } = await stage.client.run(stage.action, call);
    const keyed = version({ key: (input) => input.target });

    const answers = [
      await stage.client.run(keyed, call),
      await stage.client.run(keyed, { ...call, key: undefined }),
      await turn().call(keyed, call.input),
    ];
    expect(answers).toMatchObject(answers.map(() => ({ operationId, repeat: true })));
    expect(made()).toBe(1);
  });
});

describe('a success that nobody has reported', () => {
  test('holds the same wish in a new conversation, which sees only its state, until that one has been told', async () => {
    const [lost, reloaded, third] = [stage.chat(), stage.chat(), stage.chat()];
    const input = { target: lost.target, note: 'secret' };
    const first = refOf(await lost.turn().call(stage.action, input));

    const again = reloaded.turn();
    const held = await again.call(stage.action, { target: lost.target });
    expect(held).toMatchObject(refused('held', { operationId: first.operationId, effect: 'happened' }));
    expect(JSON.stringify(held)).not.toMatch(/secret|objectId/);
    expect(lost.made()).toBe(1);

    await again.finish();
    expect(await third.turn().call(stage.action, input)).toMatchObject(refused('held'));
    expect(await reloaded.turn('one more').call(stage.action, input)).toMatchObject(done);
    expect(lost.made()).toBe(2);
  });

  test('holds nobody once its own conversation has been told', async () => {
    const { target, turn, made } = stage.chat();
    const first = turn();
    await first.call(stage.action, { target });
    await first.finish();
    expect(await stage.chat().turn().call(stage.action, { target })).toMatchObject(done);
    expect(made()).toBe(2);
  });
});

describe('a refusal', () => {
  test('tells a resumed run that its call happened, though authorize now says no', async () => {
    const { target, turn, made } = stage.chat({ actor: { user: 7 } });
    const first = refOf(await turn().call(stage.action, { target }));
    const alreadyRefunded = version({ authorize: () => false });

    for (const message of ['first', 'try again']) {
      expect(await turn(message).call(alreadyRefunded, { target })).toMatchObject({
        ...refused('not_authorized', { operationId: first.operationId, status: 'succeeded', effect: 'happened' }),
        message: expect.stringContaining('was already done'),
      });
    }
    const stranger = await stage
      .chat({ actor: { user: 8 } })
      .turn()
      .call(alreadyRefunded, { target });
    expect(stranger).toEqual(expect.not.objectContaining({ earlier: expect.anything() }));
    expect(made()).toBe(1);
  });

  test('says the same to run and over HTTP, and when it is the schema that says no', async () => {
    const call = { ...request(), actor: 'bot' };
    const { operationId } = await stage.client.run(stage.action, call);
    const earlier = { operationId, status: 'succeeded', effect: 'happened' };
    const forbidding = version({ authorize: () => false });
    const rejecting = version({ input: stage.action.input.refine(() => false) });

    await expect(stage.client.run(forbidding, call)).rejects.toMatchObject({ code: 'not_authorized', earlier });
    await expect(stage.client.run(rejecting, { ...call, key: 'other' })).rejects.toMatchObject({
      code: 'invalid_input',
      message: expect.stringContaining(operationId),
    });
    const service = await startService(stage.client, [forbidding]);
    stops.push(() => service.stop());
    const body = { action: forbidding.name, input: call.input };
    const answer = await (
      await service.as('agent', 'bot')
    ).post('/v1/operations', body, { 'idempotency-key': call.key });
    expect(answer).toMatchObject({ status: 403, body: { earlier } });
  });
});

describe('perRequest', () => {
  const filing = () => version({ perRequest: 3 });

  test('lets a run file three findings, and no regenerated run file them again in new words', async () => {
    const { target, turn, made } = stage.chat();
    const run = turn();
    const file = (by: typeof run, note: string) => by.call(filing(), { target, note });
    expect(await Promise.all([file(run, 'one'), file(run, 'two')])).toMatchObject([done, done]);

    const regenerated = turn();
    for (const note of ['One!', 'Two!', 'Two!'])
      expect(await file(regenerated, note)).toMatchObject(refused('conflict'));
    await regenerated.status();
    expect(await file(regenerated, 'three')).toMatchObject(refused('conflict'));
    expect(made()).toBe(2);

    for (const note of ['one', 'two']) expect(await file(regenerated, note)).toMatchObject({ repeat: true });
    expect(await file(regenerated, 'three')).toMatchObject(done);
    expect(await file(regenerated, 'four')).toMatchObject(refused('conflict'));
    expect(made()).toBe(3);

    // One reply reports all three, so the user is not refused three times.
    const again = turn('try again');
    expect(await file(again, 'one')).toMatchObject({ ...refused('held'), alsoEarlier: [{}, {}] });
    await again.finish();
    expect(await file(turn('another'), 'five')).toMatchObject(done);
  });

  test("counts the calls and results in a resumed run's history, through each way in", async () => {
    const action = filing();
    const service = await startService(stage.client, [action]);
    stops.push(() => service.stop());
    const agent = await service.as('agent', 'bot');

    type Resume = (chat: ReturnType<typeof stage.chat>, input: object, result: unknown) => Promise<unknown>;
    const ways: Resume[] = [
      ({ turn }, input, value) => {
        const messages = [{ role: 'tool', content: [{ type: 'tool-result', output: { type: 'json', value } }] }];
        return aiTools(turn(), [action]).create_object!.execute(input, { toolCallId: 'c2', messages });
      },
      async ({ turn }, input, result) => {
        const state = { messages: [{ type: 'tool', content: JSON.stringify(result) }] };
        return JSON.parse(await langChainTools(turn(), [action])[0]!.invoke(input, { state } as never));
      },
      ({ turn }, input, result) => {
        const resumed = turn();
        resumed.recall([{ type: 'function_call_output', output: JSON.stringify(result) }]);
        return resumed.call(action, input);
      },
      async ({ conversationId }, input, result) => {
        const calls = [{ action: action.name, input }];
        const body = { conversationId, requestId: `${conversationId}/first`, calls, history: [result] };
        return (await agent.post('/v1/turns/calls', body)).body.results[0];
      },
    ];
    await Promise.all(
      ways.map(async (resume) => {
        const chat = stage.chat();
        const input = { target: chat.target, note: 'two' };
        const first = await chat.turn().call(action, { ...input, note: 'one' });
        const refusal = await chat.turn().call(action, input);
        expect(await resume(chat, input, refusal)).toMatchObject(refused('conflict'));
        expect(await resume(chat, input, first)).toMatchObject(done);
        expect(chat.made()).toBe(2);
      }),
    );
  });
});

test('a cooldown holds an identical payload in its conversation after it was reported, and for no longer', async () => {
  const { target, turn, made } = stage.chat();
  const action = version({ cooldown: '48h' });
  const first = turn();
  const { operationId } = refOf(await first.call(action, { target }));
  await first.finish();
  const age = (hours: number) =>
    sql(
      servers.settings.databaseUrl,
      `update onceward.operations set closed_at = onceward.now() - $2 * interval '1h' where id = $1`,
      [operationId, hours],
    );

  await age(47);
  expect(await turn('after compaction').call(action, { target })).toMatchObject(refused('held', { operationId }));
  const other = turn('other words');
  expect(await other.call(action, { target, note: 'new' })).toMatchObject(done);
  await other.finish();
  await age(49);
  expect(await turn('later').call(action, { target })).toMatchObject(done);
  expect(made()).toBe(3);
});

describe("a check of the action's that hangs", () => {
  const hang = () => new Promise<never>(() => {});
  const hanging = () => [
    version({ authorize: hang }),
    version({ needsApproval: hang }),
    version({ input: stage.action.input.refine(hang) }),
  ];

  test('makes the call unavailable, and lets its turn go on', async () => {
    const { target, turn, made } = stage.chat();
    await Promise.all(
      hanging().flatMap((action, n) => [
        expect(stage.client.run(action, { ...request(target), wait: '1s' })).rejects.toMatchObject({
          code: 'unavailable',
          message: expect.stringMatching(/(authorize|needsApproval|schema) did not answer/),
        }),
        expect(turn(String(n)).call(action, { target }, { wait: '1s' })).resolves.toMatchObject({ status: 'unknown' }),
      ]),
    );
    expect(made()).toBe(0);
  }, 20_000);
});

describe('a result from a person or a webhook', () => {
  async function inDoubt() {
    const call = request();
    stage.provider.script(faults.dropReply());
    return { call, unknown: ref(await stage.client.run(stage.named.typed!, call)) };
  }
  const invalid = { status: 'succeeded', resultProblem: 'invalid' };

  test('is marked invalid if it fails the output schema, whoever recorded it', async () => {
    const operator = await createClient(servers.settings);
    stops.push(() => operator.close());
    const word = { objectId: 'object', result: { id: 5 } };

    for (const client of [stage.client, operator]) {
      const [confirmed, decided] = [await inDoubt(), await inDoubt()];
      await client.confirm({ ...confirmed.unknown, ...word, source: 'webhook' });
      await client.reconcile({ ...decided.unknown, ...word, attempt: 1, decision: 'executed', ...signed });
      for (const { call, unknown } of [confirmed, decided]) {
        for (const outcome of [await operator.run(stage.named.typed!, call), await stage.client.get(unknown)]) {
          expect(outcome).toMatchObject(invalid);
          expect(outcome.result).toBeUndefined();
        }
      }
    }

    const { call, unknown } = await inDoubt();
    await operator.confirm({ ...unknown, objectId: 'object', result: { id: 'a', target: ' b ' }, source: 'webhook' });
    expect(await operator.run(stage.named.typed!, call)).toMatchObject({ result: { id: 'a', target: 'b' } });
  });

  test("is marked so when it comes as Temporal's signal", async () => {
    const { unknown } = await inDoubt();
    const decision = { attempt: 1, decision: 'executed', result: 'wrong', ...signed };
    await servers.temporal.client.workflow.getHandle(unknown.operationId).signal('reconcile', decision);
    await until(async () => (await stage.client.get(unknown)).status === 'succeeded');
    expect((await stage.client.list({ identifier: unknown.operationId })).operations).toMatchObject([invalid]);
  });
});
