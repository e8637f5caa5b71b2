import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from 'onceward';
import type { ClientOptions } from '../../src/client/settings';
import { fakeAction, faults } from 'onceward/testing';
import type { FakeActionOptions } from '../../src/testing/fake-action';
import { callTool, defineTool } from '../support/call-tool';
import { applyMissedReports } from '../../src/engine/late';
import { clientWithContext } from '../support/context';
import { eventTypes, hasTemporal, quickRetry, ref, request, sql, tenant, until, useFixtures } from '../support/core';
import { ledgerWithClock, ownLedger } from '../support/ledger';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);
const alone = { inline: true, temporal: false } as const;
const source = 'webhook';
const DAY = 86_400_000;

/** Each test has a tenant of its own, because every fake provider calls its first object `obj_1`. */
async function setUp(options: Partial<FakeActionOptions> = {}, settings: ClientOptions = alone) {
  const provider = await start.provider({ answersLater: true });
  const action = fakeAction({ url: provider.url, contract: { keyRetention: '24h' }, retry: quickRetry, ...options });
  const { client, context } = await clientWithContext(start, settings);
  const tenant = randomUUID();
  return {
    ...{ provider, action, client, context, tenant },
    run: (what = action) => client.run(what, { ...request(), tenant }),
    get: ({ operationId }: { operationId: string }) => client.get({ tenant, operationId }),
    confirm: (objectId: string, more = {}) => client.confirm({ tenant, objectId, source, ...more }),
    fail: (objectId: string, more = {}) =>
      client.reportFailure({ tenant, objectId, source, reason: 'Card closed', ...more }),
  };
}

const expectTrueToEvents = async (client: Client) => expect((await client.verify()).mismatches).toEqual([]);
const failed = {
  status: 'failed',
  effect: 'none',
  error: { code: 'failed_at_provider', message: expect.stringMatching('Card closed') },
};

describe('on a worker', () => {
  test('lookups alone settle it, and what comes after it waits, then runs or is skipped', async () => {
    const [provider, mail] = [await start.provider({ answersLater: true }), await start.provider()];
    const refund = fakeAction({ url: provider.url, contract: 'none', lookup: true, retry: quickRetry });
    const email = fakeAction({ url: mail.url, contract: 'none', name: 'email' });
    const told: string[] = [];
    const { client } = await start.worker([refund, email], {
      onSettled: ({ action, status }) => told.push(`${action} ${status}`),
      onNeedsPerson: () => told.push('paged'),
    });

    const [good, bad] = [await client.run(refund, request()), await client.run(refund, request())];
    expect(good).toMatchObject({ status: 'processing', effect: 'possible', objectId: 'obj_1', needsOperator: false });
    const emails = await Promise.all(
      [good, bad].map(({ operationId }) => client.submit(email, { ...request(), after: [operationId] })),
    );
    await until(async () => (await client.get(ref(emails[1]!))).waiting?.why === 'prerequisites');
    expect([mail.count(), told]).toEqual([0, []]);

    provider.complete('obj_1');
    provider.fail('obj_2', 'Card closed');
    await Promise.all([good, bad].map((one) => client.recheck({ ...ref(one), by: 'ada' }).catch(() => {})));
    await until(() => told.length === 4);
    expect(told.sort()).toEqual(['create_object failed', 'create_object succeeded', 'email failed', 'email succeeded']);
    expect(await client.get(ref(bad))).toMatchObject(failed);
    expect([provider.requests.length, mail.count()]).toEqual([2, 1]);
  });

  test('a failure overturns a success, tells the hook, and is retried under a new key', async () => {
    const { provider, action, client, run, get, confirm, fail, tenant } = await setUp({}, {});
    const told: string[] = [];
    await start.worker([action], { onSettled: ({ status }) => told.push(status) });
    const outcome = await run();
    await expect(client.cancel({ tenant, operationId: outcome.operationId })).rejects.toMatchObject({
      code: 'conflict',
    });

    expect(await confirm('obj_1')).toMatchObject({ status: 'succeeded', change: 'recorded' });
    await until(() => told.length === 1);
    expect(await fail('obj_1')).toMatchObject({ ...failed, message: expect.stringContaining('overturns the success') });
    expect([await fail('obj_1'), await confirm('obj_1')]).toMatchObject([{ change: 'repeated' }, { change: 'none' }]);
    await until(() => told.length === 2);
    expect(told).toEqual(['succeeded', 'failed']);
    if (hasTemporal) await servers.temporal.client.workflow.getHandle(outcome.operationId).result();

    const { operationId } = await client.retry({ tenant, operationId: outcome.operationId });
    expect(await client.wait({ tenant, operationId })).toMatchObject({ status: 'processing', objectId: 'obj_2' });
    expect(await fail('obj_1')).toMatchObject({ change: 'repeated', retriedAs: operationId });
    expect((await get({ operationId })).status).toBe('processing');
    expect(new Set(provider.objects.map(({ key }) => key)).size).toBe(2);
    await expectTrueToEvents(client);
  });
});

describe('a report that names only the object, before the answer', () => {
  test('is kept, and the caller is never told that a failed object succeeded', async () => {
    const provider = await start.provider();
    const { client, run, fail, confirm, tenant } = await setUp({ url: provider.url });
    const hold = faults.holdAfterCommit();
    provider.script(hold);
    const running = run();
    await hold.reached;
    expect([await fail('obj_1'), await confirm('obj_1')]).toMatchObject(
      Array(2).fill({ kept: true, objectId: 'obj_1' }),
    );
    hold.release();

    const { operationId, ...outcome } = await running;
    expect(outcome).toMatchObject(failed);
    const [answered, reported] = (await client.events({ tenant, operationId })).slice(-2);
    expect([answered!.type, reported!.type, reported!.at]).toEqual([
      'attempt_succeeded',
      'failure_reported',
      answered!.at,
    ]);
    // The reason is now the operation's, and goes when that is erased.
    const kept = await sql(servers.settings.databaseUrl, 'select report from onceward.kept_reports where tenant = $1', [
      tenant,
    ]);
    expect(kept).toEqual([{ report: null }, { report: null }]);
  });

  test('applies when a lookup finds the object, and its result is checked', async () => {
    const { provider, run, confirm } = await setUp({ contract: 'none', lookup: true });
    provider.script({
      ...faults.dropReply(),
      afterCommit: async () => void (await confirm('obj_1', { result: { id: 7 } })),
    });
    expect(await run()).toMatchObject({ status: 'succeeded', objectId: 'obj_1', resultProblem: 'invalid' });
  });

  test('is not lost while the answer is being committed', async () => {
    const ledger = await ownLedger(start);
    await ledger.query(`create function slow() returns trigger language plpgsql as $$begin perform pg_sleep(0.4); return null; end$$;
      create constraint trigger slow after insert on onceward.identifiers initially deferred
      for each row when (new.value = 'obj_1') execute function slow()`);
    const { run, fail, get } = await setUp({}, { ...alone, ...ledger.settings });
    const running = run();
    await until(
      async () =>
        (
          await ledger.query(
            `select from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()`,
          )
        ).length,
    );
    expect(await fail('obj_1')).toMatchObject({ status: 'failed', change: 'recorded' });
    expect(await get(await running)).toMatchObject(failed);
  });

  test('is not lost in a race, with no worker to pick it up', async () => {
    const { provider, run, fail, get } = await setUp();
    const reports: Promise<unknown>[] = [];
    provider.misbehave(({ operationId }) => ({
      async afterCommit() {
        const { id } = provider.objects.find((object) => object.operationId === operationId)!;
        reports.push(sleep(reports.length % 8).then(() => fail(id)));
        await sleep(4);
      },
    }));
    const outcomes = [];
    for (let round = 0; round < 10; round++) outcomes.push(...(await Promise.all([run(), run(), run(), run()])));
    await Promise.all(reports);
    expect(await Promise.all(outcomes.map(get))).toMatchObject(Array(40).fill(failed));
    expect(provider.count()).toBe(40);
  });

  test("does not touch another tenant's object, another action's, or one that is asked for afterwards", async () => {
    const { provider, run, fail } = await setUp();
    await fail('obj_1');
    await sleep(300);
    expect((await run()).status).toBe('processing');

    const afterCommit = async () =>
      void (await Promise.all([fail('obj_2', { tenant: 'other' }), fail('obj_2', { action: 'other' })]));
    provider.script({ afterCommit });
    expect(await run()).toMatchObject({ status: 'processing', needsOperator: false });
    // A request's ID is not an object's.
    expect(await fail('req_1')).toMatchObject({ kept: true });
  });

  test('is applied by a worker if the write missed it, and is dropped after seven days', async () => {
    const ledger = await ledgerWithClock(start);
    const { provider, context, run, fail, get } = await setUp({}, { ...alone, ...ledger.settings });
    // As 0.1 does, the write goes ahead without looking.
    await ledger.query(
      `create or replace function onceward.kept_version(text, text) returns float8 language sql as 'select 0::float8'`,
    );
    provider.script({ afterCommit: async () => void (await Promise.all([fail('obj_1'), fail('of nobody')])) });
    const outcome = await run();
    expect(outcome.status).toBe('processing');

    await ledger.moveClock(3000);
    await applyMissedReports(context);
    expect(await get(outcome)).toMatchObject(failed);
    expect(await ledger.query('select object_id from onceward.kept_reports where report is not null')).toEqual([
      { object_id: 'of nobody' },
    ]);
    await ledger.moveClock(7 * DAY);
    await applyMissedReports(context);
    expect(await ledger.query('select from onceward.kept_reports')).toEqual([]);
  });
});

describe('two actions with one object ID', () => {
  async function twoActions() {
    const other = await start.provider();
    return { ...(await setUp()), other, second: fakeAction({ url: other.url, contract: 'none', name: 'second' }) };
  }

  test('are told apart by the action, and nothing is recorded without it', async () => {
    const { run, get, fail, second } = await twoActions();
    const [first, next] = [await run(), await run(second)];
    await expect(fail('obj_1')).rejects.toMatchObject({
      code: 'conflict',
      message: expect.stringMatching(next.operationId),
    });
    await expect(fail('obj_1', { operationId: first.operationId, action: 'second' })).rejects.toMatchObject({
      code: 'conflict',
    });
    expect(await fail(' obj_1 ', { action: 'second' })).toMatchObject({
      operationId: next.operationId,
      message: expect.stringContaining('overturns the success'),
    });
    expect((await get(first)).status).toBe('processing');
  });

  test('bring in an operator if the second was in flight when a failure was reported', async () => {
    const { run, fail, second, other } = await twoActions();
    await run();
    other.script({ afterCommit: async () => void (await fail('obj_1')) });
    expect(await run(second)).toMatchObject({ status: 'succeeded', flag: 'shared_object', needsOperator: true });
  });
});

test('an object that has failed by the time of the answer is known to a webhook', async () => {
  const { run, fail } = await setUp({ execute: async () => ({ objectId: 'obj_1', failed: 'Card closed' }) });
  expect(await run()).toMatchObject({ ...failed, objectId: 'obj_1' });
  expect(await fail('obj_1')).toMatchObject({ change: 'none' });
});

test('a report must name an object or an operation of its tenant', async () => {
  const { client, run, tenant } = await setUp();
  const { operationId } = await run();
  await expect(client.confirm({ tenant, source } as never)).rejects.toThrow('must name an object or an operation');
  await expect(client.confirm({ tenant: 'other', operationId, source })).rejects.toMatchObject({ code: 'not_found' });
  expect(await client.reportFailure({ tenant, operationId, source, reason: 'Card closed' })).toMatchObject(failed);
});

describe('with no worker', () => {
  test('a repeat makes the lookup that is due, and past completesWithin it goes to an operator', async () => {
    const ledger = await ledgerWithClock(start);
    const { provider, action, client } = await setUp({ lookup: true }, { ...alone, ...ledger.settings });
    const [asked, forgotten] = [request(), request()];
    await client.run(action, asked);
    const outcome = await client.run(action, forgotten);
    provider.complete('obj_1');
    await ledger.moveClock(DAY);
    expect(await client.run(action, asked)).toMatchObject({ status: 'succeeded', repeat: true });

    await ledger.moveClock(14 * DAY);
    expect(await client.get(ref(outcome))).toMatchObject({
      status: 'processing',
      needsOperator: true,
      error: { code: 'not_completed' },
    });
    expect(await client.metrics()).toContain('onceward_waiting_operations{action="create_object",need="decision"} 1');
    const decision = { attempt: 1, decision: 'executed', by: 'ada', reason: 'It is paid out' } as const;
    expect(await client.reconcile({ ...ref(outcome), ...decision })).toMatchObject({
      status: 'succeeded',
      needsOperator: false,
    });
    expect(provider.requests).toHaveLength(2);
    await expectTrueToEvents(client);
  });

  test("a wrapped tool's lookup may say processing, and the same call asks it again", async () => {
    const { client } = await setUp();
    const answers = [{ processing: true }, { failed: 'Card closed' }];
    const tool = defineTool('pay', { lookup: async () => ({ found: true, objectId: 'pay_1', ...answers.shift() }) });
    const run = jest.fn(() => Promise.reject(new Error('Socket closed')));
    const call = (requestId: string) =>
      callTool(client.turn({ tenant, conversationId: 'chat', requestId }), tool, { input: {}, run });
    expect((await call('first')).answer).toMatchObject({ status: 'processing', needsOperator: false });
    expect((await call('second')).answer).toMatchObject(failed);
    expect(run).toHaveBeenCalledTimes(1);
  });
});

test.each([false, true])(
  'it holds its target until it is reported, and not again when it succeeds (sharedTarget: %s)',
  async (sharedTarget) => {
    const { provider, action, client, confirm, tenant } = await setUp({ sharedTarget });
    const turn = () => client.turn({ tenant, conversationId: 'chat', requestId: randomUUID() });
    await turn().call(action, { target: 'order', amount: 1 });

    const again = turn();
    expect(await again.call(action, { target: 'order', amount: 2 })).toMatchObject({
      reason: 'held',
      earlier: { status: 'processing' },
    });
    await again.finish();
    await sleep(5);
    const second = turn();
    expect(await second.call(action, { target: 'order', amount: 3 })).toMatchObject({
      status: 'processing',
      objectId: 'obj_2',
    });
    await second.finish();

    await confirm('obj_1');
    expect(await turn().call(action, { target: 'order', amount: 4 })).toMatchObject({ objectId: 'obj_3' });
    expect(provider.count()).toBe(3);
  },
);

test('0.1 can neither add to a processing operation nor stop its timer', async () => {
  const { run } = await setUp();
  const { operationId } = await run();
  const update = (change: string) =>
    sql(servers.settings.databaseUrl, `update onceward.operations set ${change} where id = $1`, [operationId]);
  await expect(update('version = version + 1')).rejects.toThrow('needs_a_newer_onceward');
  await expect(update('due_at = null')).rejects.toThrow('needs_a_newer_onceward');
});

test.each([
  [400, { status: 'failed', needsOperator: false, error: { code: 'rejected' } }],
  [500, { status: 'unknown', needsOperator: true, error: { code: 'key_spent' } }],
])('a lost reply, then a replayed %i', async (status, expected) => {
  const { provider, action, client } = await setUp();
  provider.script({ ...faults.status(status, { stored: true }), hangUp: true });
  const outcome = await client.run(action, request());
  expect(outcome).toMatchObject({ ...expected, attempts: 2 });
  expect(await eventTypes(client, outcome)).toContain('attempt_uncertain');
  expect(provider.count()).toBe(0);
});
