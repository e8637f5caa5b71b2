import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { defineAction, type Client, type Outcome } from 'onceward';
import type { ActionDefinition } from '../../src/domain/action/definition';
import { fakeAction, faults } from 'onceward/testing';
import { eventTypes, quickRetry, ref, request, tenant, until, useFixtures } from '../support/core';
import { ledgerWithClock } from '../support/ledger';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);
const signed = { by: 'ada', reason: 'checked' };

/** Versions of one action. `sent` has each request that any of them made. */
function refunds() {
  const sent: unknown[] = [];
  const name = `refund_${randomUUID()}`;
  const version = (input: z.ZodType, more: Partial<ActionDefinition> = {}) =>
    defineAction({
      name,
      input,
      target: () => 'payment',
      contract: 'none',
      execute: async (payload) => ({ objectId: String(sent.push(payload)) }),
      ...more,
    });
  const submit = (client: Client, action: ReturnType<typeof version>, input: object) =>
    client.submit(action, { tenant, key: randomUUID(), input });
  return { sent, version, submit };
}

/** Waits until the operation is at rest or held up, whichever comes. */
function stopped(client: Client, outcome: Outcome) {
  return until(async () => {
    const now = await client.get(ref(outcome));
    return now.status !== 'pending' || now.error ? now : undefined;
  });
}

describe("a worker of another version than the caller's", () => {
  test('does not send cents that it would take for dollars', async () => {
    const { sent, version, submit } = refunds();
    const v1 = version(z.object({ amount: z.number() }), {
      execute: async (input) => ({ objectId: String(sent.push((input as { amount: number }).amount * 100)) }),
    });
    const v2 = version(z.object({ amount: z.number().transform((dollars) => dollars * 100) }));
    const { client } = await start.worker([v1]);

    const outcome = await stopped(client, await submit(client, v2, { amount: 5 }));
    expect(sent).toEqual([]);
    expect(outcome).toMatchObject({ status: 'pending', attempts: 0, error: { code: 'schema_mismatch' } });
  });

  test("leaves a field that it does not know to a worker of the caller's version", async () => {
    const { sent, version, submit } = refunds();
    const base = z.object({ payment: z.string() });
    const v1 = version(base, { execute: async () => ({ objectId: String(sent.push('the full refund')) }) });
    const v2 = version(base.extend({ partialCents: z.int().optional() }));
    const { client } = await start.worker([v1]);

    const partial = await stopped(client, await submit(client, v2, { payment: 'p', partialCents: 100 }));
    expect(sent).toEqual([]);
    expect(await client.wait(ref(await submit(client, v2, { payment: 'q' })))).toMatchObject({ status: 'succeeded' });

    await start.worker([v2]);
    expect(await client.wait(ref(partial))).toMatchObject({ status: 'succeeded', attempts: 1 });
    expect(sent).toEqual(['the full refund', { payment: 'p', partialCents: 100 }]);
  });

  test('freezes its new default, and keeps the one that was frozen', async () => {
    const { sent, version } = refunds();
    let stamp = 0;
    const base = z.object({ amount: z.int(), stamp: z.int().default(() => ++stamp) });
    const v1 = version(base, { needsApproval: () => true });
    const v2 = version(base.extend({ fee: z.int().default(30) }));
    const { client } = await start.worker([v2]);

    const call = { tenant, key: randomUUID(), input: { amount: 500 } };
    const waiting = ref(await client.submit(v1, call));
    await client.approve({ ...waiting, ...signed });
    await client.wait(waiting);

    const payload = { amount: 500, stamp: 1, fee: 30 };
    expect(sent).toEqual([payload]);
    expect(await client.get(waiting)).toMatchObject({ input: call.input, payload });
    expect(await eventTypes(client, waiting)).toContain('defaults_frozen');
    for (const action of [v1, v2]) expect(await client.run(action, call)).toMatchObject({ repeat: true });
    expect(await client.verify()).toMatchObject({ mismatched: 0 });
  });

  test('asks for the approval that an older caller did not, and tells the hook', async () => {
    const { sent, version, submit } = refunds();
    const input = z.object({ amount: z.int() });
    const v2 = version(input, { needsApproval: (caller) => (caller.input as { amount: number }).amount > 100 });
    const paged: string[] = [];
    const { client } = await start.worker([v2], { onNeedsPerson: ({ operationId }) => paged.push(operationId) });

    const large = await client.run(version(input), { tenant, key: randomUUID(), input: { amount: 99_999 } });
    expect(large).toMatchObject({ status: 'awaiting_approval', effect: 'none' });
    await client.wait(ref(await submit(client, version(input), { amount: 5 })));
    expect(sent).toEqual([{ amount: 5 }]);

    await until(() => paged.includes(large.operationId));
    await client.approve({ ...ref(large), ...signed });
    expect(await client.wait(ref(large))).toMatchObject({ status: 'succeeded' });
    expect(sent).toHaveLength(2);
  });

  test("whose needsApproval throws goes by the caller's answer, if the caller had a rule", async () => {
    const { sent, version, submit } = refunds();
    const input = z.object({ amount: z.int() });
    const { client } = await start.worker([
      version(input, { needsApproval: () => Promise.reject(new Error('No graph')) }),
    ]);

    const asked = await submit(client, version(input, { needsApproval: () => false }), { amount: 1 });
    const unasked = await submit(client, version(input), { amount: 2 });
    expect(await stopped(client, unasked)).toMatchObject({ error: { code: 'needs_approval_failed' } });
    expect(await client.wait(ref(asked))).toMatchObject({ status: 'succeeded' });
    expect(sent).toEqual([{ amount: 1 }]);
  });

  test('does not take a lookup that cannot read the payload for proof', async () => {
    const provider = await start.provider({ keyRetention: 'none' });
    const contract = { keyRetention: 'none', absenceProvenAfter: 0 };
    const options = { url: provider.url, contract, timeout: '2s', retry: { ...quickRetry, maxAttempts: 2 } };
    const v1 = fakeAction({ ...options, lookup: () => Promise.reject(new Error('Down')) });
    const first = await start.worker([v1]);
    provider.script(faults.dropReply());
    const unknown = ref(await first.client.run(v1, request()));
    await first.shutdown();

    const input = v1.input.transform(({ target, ...rest }) => ({ ...rest, target: `customer/${target}` }));
    const { client } = await start.worker([
      fakeAction({ ...options, input: input as never, lookup: async () => ({ found: false }) }),
    ]);
    await client.recheck({ ...unknown, by: 'ada' });
    expect(await client.wait(unknown)).toMatchObject({ status: 'unknown', needsOperator: true });
    expect(provider.count()).toBe(1);
  });
});

describe('an operation that waits for an operator across a deploy', () => {
  test("is decided under today's settleTime", async () => {
    const ledger = await ledgerWithClock(start);
    const provider = await start.provider({ keyRetention: 'none' });
    const version = (settleTime: string) =>
      fakeAction({ url: provider.url, contract: { keyRetention: 'none', settleTime } });
    const late = faults.lateCommit();
    provider.script(late);
    const first = await start.worker([version('1s')], ledger.settings);
    const unknown = ref(await first.client.run(version('1s'), request()));
    await first.shutdown();

    await start.worker([version('1h')], ledger.settings);
    await ledger.moveClock(60_000);
    const operator = await start.client(ledger.settings);
    const explained = await operator.explain(unknown);
    const answer = await operator
      .reconcile({ ...unknown, attempt: 1, decision: 'resend', ...signed })
      .catch((error) => error);
    late.release();
    await until(() => provider.count() > 0);

    expect(answer).toMatchObject({ code: 'conflict', message: expect.stringContaining('may still land') });
    expect(explained.refusedDecisions.resend).toMatch('may still land');
    expect(provider.count()).toBe(1);
  });

  test('stays in view, and can be closed, when its action has been removed', async () => {
    const ledger = await ledgerWithClock(start);
    const provider = await start.provider({ keyRetention: 'none' });
    const action = fakeAction({ url: provider.url, contract: 'none', lookup: true, retry: quickRetry });
    provider.script(faults.loseRequest());
    const first = await start.worker([action], ledger.settings);
    const unknown = ref(await first.client.run(action, request()));
    await first.shutdown();

    const { client } = await start.worker([], ledger.settings);
    await ledger.moveClock(120_000);
    const decision = { ...unknown, attempt: 1, ...signed };
    await client.reconcile({ ...decision, decision: 'not_executed' });
    expect((await client.list({ needsPerson: true })).operations).toMatchObject([{ operationId: unknown.operationId }]);
    expect(await client.reconcile({ ...decision, decision: 'abandon' })).toMatchObject({ status: 'abandoned' });
    expect(provider.requests).toHaveLength(1);
  });
});

test("a retry goes to today's task queue, even from an operator who names none", async () => {
  const provider = await start.provider();
  const action = fakeAction({ url: provider.url, contract: 'none', name: 'moved' });
  provider.script(faults.status(400), faults.status(400));
  const old = await start.worker([action], { taskQueue: `old-${randomUUID()}` });
  const failures = [await old.client.run(action, request()), await old.client.run(action, request())];
  await old.shutdown();

  const { client } = await start.worker([action]);
  const operator = await start.client({ taskQueue: undefined });
  const retried = [await client.retry(ref(failures[0]!)), await operator.retry(ref(failures[1]!))];
  for (const outcome of retried) {
    expect(await client.wait({ ...ref(outcome), wait: '15s' })).toMatchObject({ status: 'succeeded' });
  }
  expect(provider.count()).toBe(2);
});

test('a renamed action keeps its keys, holds, pauses and open operations, for callers of both versions', async () => {
  const provider = await start.provider();
  const old = fakeAction({ url: provider.url, contract: 'none', name: 'old_name' });
  const renamed = fakeAction({ url: provider.url, contract: 'none', name: 'new_name', formerly: ['old_name'] });
  const caller = await start.client();
  const turn = (requestId: string) => caller.turn({ tenant, conversationId: 'chat', requestId });
  const [before, after] = [request('before'), request('after')];
  const open = await caller.submit(old, before);
  const inTurn = await turn('first').call(old, { target: 'in a turn' }, { wait: 0 });

  const pause = { action: 'new_name', by: 'ada', force: true };
  await caller.pause(pause);
  await start.worker([renamed]);
  expect(await stopped(caller, open)).toMatchObject({ error: { code: 'paused' } });
  await caller.resume(pause);

  expect(await caller.run(renamed, before)).toMatchObject({ operationId: open.operationId, status: 'succeeded' });
  // A turn does not wait for an operation that was last seen paused, and the two are woken one by one.
  await caller.wait(ref(inTurn as Outcome));
  expect(await turn('first').call(renamed, { target: 'in a turn' })).toMatchObject({
    status: 'succeeded',
    repeat: true,
  });
  expect(await turn('again').call(renamed, { target: 'in a turn', note: 'b' })).toMatchObject({ reason: 'held' });
  const { operationId } = await caller.run(renamed, after);
  expect(await caller.run(old, after)).toMatchObject({ operationId, repeat: true });
  expect(provider.objects.map(({ target }) => target).sort()).toEqual(['after', 'before', 'in a turn']);
});
