// Today's code on a ledger that release 0.1 made. The tests share it, and each carries on operations of its own.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Client, Operation } from 'onceward';
import { fakeAction, startFakeProvider, type FakeProvider } from 'onceward/testing';
import type { ProviderObject } from '../../src/testing/fake-store';
import { createWorker, type Worker } from 'onceward/worker';
import { actionsAt, MADE_AT, requestFor, setClock, turnOf } from '../fixtures/ledger-0.1/setting';
import { silent, sql, tenant, until } from '../support/core';
import { createNamespace } from '../support/namespace';
import { toAction } from '../support/release-0.1';
import { useServers } from '../support/servers';

const readFixture = (file: string) => readFileSync(join(__dirname, '../fixtures/ledger-0.1', file), 'utf8');

/** What the application and the providers had when the ledger was saved. */
const outside = JSON.parse(readFixture('outside.json')) as {
  operations: Record<string, string>;
  secrets: Record<'live' | 'revoked' | 'session', string>;
  keyless: ProviderObject[];
  keeping: ProviderObject[];
};

const servers = useServers();
const by = 'grace';
const settled: Operation[] = [];
let keyless: FakeProvider;
let keeping: FakeProvider;
let worker: Worker;
let client: Client;

const query = (text: string, values?: unknown[]) => sql(servers.settings.databaseUrl, text, values);
const specs = () => actionsAt({ keyless: keyless.url, keeping: keeping.url });
const action = (name: keyof ReturnType<typeof specs>) => toAction(fakeAction, specs()[name]);
const stored = (name: string) => ({ tenant, operationId: outside.operations[name]! });
const made = (target: string) => keyless.count({ target }) + keeping.count({ target });

async function providerWith(objects: ProviderObject[], keyRetention: string) {
  const provider = await startFakeProvider({ keyRetention });
  for (const { key, operationId, ...input } of objects) {
    const headers = { 'idempotency-key': key!, 'operation-id': operationId! };
    await fetch(`${provider.url}/objects`, { method: 'POST', headers, body: JSON.stringify(input) });
  }
  return provider;
}

/** This Temporal has none of 0.1's workflows. The sweeper starts them, and is spared its few seconds of patience. */
async function finished(name: string) {
  const ref = stored(name);
  await query('update onceward.operations set due_at = onceward.now() where id = $1', [ref.operationId]);
  await until(async () => !['pending', 'unknown'].includes((await client.get(ref)).status));
  return client.get(ref);
}

beforeAll(async () => {
  await query(readFixture('ledger.sql'));
  await query(setClock(MADE_AT + 10 * 60_000));
  keyless = await providerWith(outside.keyless, 'none');
  keeping = await providerWith(outside.keeping, '24h');
  worker = await createWorker({
    databaseUrl: servers.settings.databaseUrl,
    temporal: await createNamespace(servers),
    logger: silent,
    actions: Object.values(specs()).map((spec) => toAction(fakeAction, spec)),
    onSettled: (operation) => settled.push(operation),
  });
  client = worker.client;
});

afterAll(async () => {
  await worker.shutdown();
  await Promise.all([keyless.stop(), keeping.stop()]);
});

test('it migrates with every operation as 0.1 left it', async () => {
  expect(await client.verify()).toMatchObject({ checked: 21, mismatched: 0 });
  const statuses: Record<string, string[]> = {};
  for (const name of Object.keys(outside.operations).sort()) {
    (statuses[(await client.get(stored(name))).status] ??= []).push(name);
  }
  expect(statuses).toEqual({
    awaiting_approval: ['awaiting'],
    pending: ['dependent', 'paused'],
    unknown: ['holding', 'landed', 'lost', 'resending'],
    succeeded: 'confirmed erased flagged keyed personal reported succeeded successor unheard unreported'.split(' '),
    failed: ['failed', 'retried'],
    cancelled: ['cancelled'],
    abandoned: ['abandoned'],
  });
});

describe('with a worker running', () => {
  beforeAll(() => void worker.run());

  test('new operations stay on the task queue onceward', async () => {
    expect(await client.run(action('plain'), requestFor('new'))).toMatchObject({ status: 'succeeded' });
    expect(await query('select distinct task_queue from onceward.operations')).toEqual([{ task_queue: 'onceward' }]);
  });

  test('an approval sends the operation, and then the one that comes after it', async () => {
    expect([made('awaiting'), made('dependent')]).toEqual([0, 0]);
    await client.approve({ ...stored('awaiting'), by });
    expect(await finished('awaiting')).toMatchObject({ status: 'succeeded' });
    expect(await finished('dependent')).toMatchObject({ status: 'succeeded' });
    expect(keyless.objects.slice(-2)).toMatchObject([{ target: 'awaiting', amount: 5000 }, { target: 'dependent' }]);
  });

  test('a pause holds until it is lifted', async () => {
    expect(await client.pauses()).toMatchObject([{ action: 'paused' }]);
    expect(made('paused')).toBe(0);
    await client.resume({ action: 'paused' });
    expect(await finished('paused')).toMatchObject({ status: 'succeeded' });
    expect(made('paused')).toBe(1);
  });

  test('a resend that was due goes out under the key that 0.1 used', async () => {
    expect(await finished('resending')).toMatchObject({ status: 'succeeded', attempts: 2 });
    expect(made('resending')).toBe(1);
  });

  test('an operator decides the unknown operations', async () => {
    const decided = { attempt: 1, by, reason: 'Looked at the provider', wait: 0 };
    await client.reconcile({ ...stored('landed'), ...decided, decision: 'executed' });
    await client.reconcile({ ...stored('lost'), ...decided, decision: 'resend' });
    expect(await finished('landed')).toMatchObject({ status: 'succeeded', attempts: 1 });
    expect(await finished('lost')).toMatchObject({ status: 'succeeded', attempts: 2 });
    expect([made('landed'), made('lost')]).toEqual([1, 1]);
  });

  test('a flag stays until an operator clears it', async () => {
    expect(await client.get(stored('flagged'))).toMatchObject({ needsOperator: true });
    await client.clearFlag({ ...stored('flagged'), flagNumber: 1, by, reason: 'Removed one' });
    expect(await client.get(stored('flagged'))).toMatchObject({ status: 'succeeded', needsOperator: false });
  });

  test('a failure can be retried, and one that 0.1 retried keeps its one successor', async () => {
    const { operationId } = await client.retry(stored('failed'));
    expect(await client.wait({ tenant, operationId })).toMatchObject({ status: 'succeeded' });
    const successor = { operationId: outside.operations.successor, status: 'succeeded', repeat: true };
    expect(await client.retry(stored('retried'))).toMatchObject(successor);
    expect(await client.run(action('plain'), requestFor('retried'))).toMatchObject(successor);
    expect([made('failed'), made('retried')]).toEqual([1, 1]);
  });

  test.each([
    ['succeeded', 100, { status: 'succeeded', result: { id: 'obj_1', target: 'succeeded' } }, 1],
    ['confirmed', 100, { status: 'succeeded', result: { target: 'confirmed' } }, 1],
    ['erased', 100, { status: 'succeeded', objectId: 'obj_4' }, 1],
    ['abandoned', 100, { status: 'abandoned' }, 1],
    ['cancelled', 5000, { status: 'cancelled' }, 0],
  ])('the key of the %s operation answers a repeat and refuses a change', async (name, amount, outcome, objects) => {
    const repeat = await client.run(action('plain'), requestFor(name, amount));
    expect(repeat).toMatchObject({ ...outcome, operationId: outside.operations[name], repeat: true });
    await expect(client.run(action('plain'), requestFor(name, 1))).rejects.toMatchObject({ code: 'conflict' });
    expect(made(name)).toBe(objects);
  });

  test("a turn's write is a repeat for its request, and a keyed one for any request or client.run", async () => {
    const repeatOf = (name: string) => ({ operationId: outside.operations[name], status: 'succeeded', repeat: true });
    const resumed = client.turn(turnOf('unreported', 'first'));
    expect(await resumed.call(action('plain'), { target: 'unreported' })).toMatchObject(repeatOf('unreported'));
    const input = { target: 'keyed' };
    expect(await client.turn(turnOf('keyed', 'second')).call(action('keyed'), input)).toMatchObject(repeatOf('keyed'));
    expect(await client.run(action('keyed'), { tenant, key: 'keyed', input })).toMatchObject(repeatOf('keyed'));
    expect([made('unreported'), made('keyed')]).toEqual([1, 1]);
  });

  test('an unreported success holds the next request, and a reported one does not', async () => {
    const askAgain = (name: string) =>
      client.turn(turnOf(name, 'second')).call(action('plain'), { target: name, note: 'another' });
    expect(await askAgain('unreported')).toMatchObject({ status: 'refused', reason: 'held' });
    expect(await askAgain('reported')).toMatchObject({ status: 'succeeded', repeat: false });
    expect([made('unreported'), made('reported')]).toEqual([1, 2]);
  });

  test('a request that was held stays held once its operation is settled and reported', async () => {
    await client.reconcile({ ...stored('holding'), attempt: 1, decision: 'executed', by, reason: 'Seen', wait: 0 });
    const teller = client.turn(turnOf('holding', 'first'));
    expect(await teller.call(action('plain'), { target: 'holding' })).toMatchObject({ status: 'succeeded' });
    await teller.finish();

    const resumed = await client
      .turn(turnOf('held', 'first'))
      .call(action('plain'), { target: 'holding', note: 'again' });
    expect(resumed).toMatchObject({ status: 'refused', reason: 'held' });
    expect(made('holding')).toBe(1);
  });

  test('the notice that 0.1 could not deliver reaches the hook', async () => {
    const heard = await until(() => settled.find(({ target }) => target === 'unheard'));
    expect(heard).toMatchObject({ status: 'succeeded', metadata: { chat: 8 } });
  });

  test('a subject is erased under the spelling that 0.1 stored', async () => {
    expect(await client.get(stored('personal'))).toMatchObject({ actor: { id: 'ada' }, metadata: { chat: 7 } });
    expect(await client.erase({ tenant, subject: 'Ada@Example.com' })).toMatchObject({ erased: 1, left: [] });
  });

  test('a token and its session still sign in, and a revoked token does not', async () => {
    const ada = { name: 'ada', role: 'operator', tenant };
    expect(await client.tokens.check(outside.secrets.live)).toMatchObject(ada);
    expect(await client.tokens.checkSession(outside.secrets.session)).toMatchObject(ada);
    expect(await client.tokens.check(outside.secrets.revoked)).toBeUndefined();
  });

  test("histories that both versions wrote agree with their operations' state", async () => {
    expect((await client.verify()).mismatches).toEqual([]);
  });
});
