// Today's code on a ledger that release 0.2 made. The tests share it, and each carries on operations of its own.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { NoEffectError, protect, type Client, type Operation } from 'onceward';
import { fakeAction, startFakeProvider, type FakeProvider } from 'onceward/testing';
import { createWorker, type Worker } from 'onceward/worker';
import { McpProxy } from '../../src/agents/mcp/proxy/proxy';
import { createDatabase, type Database } from '../../src/local/database';
import type { ProviderObject } from '../../src/testing/fake-store';
import { actionsAt, launchProxy, MADE_AT, PROVIDERS, requestFor, setClock } from '../fixtures/ledger-0.2/setting';
import { toolsIn, turnOf, type Providers } from '../fixtures/ledger-0.2/setting';
import { silent, sql, tenant, until } from '../support/core';
import { createNamespace } from '../support/namespace';
import { useServers } from '../support/servers';

const readFixture = (file: string) => readFileSync(join(__dirname, '../fixtures/ledger-0.2', file), 'utf8');

/** What the application and the providers had when the ledger was saved. */
const outside = JSON.parse(readFixture('outside.json')) as {
  operations: Record<string, string>;
  secrets: Record<'live' | 'revoked' | 'session', string>;
  objects: Providers<ProviderObject[]>;
};

const servers = useServers();
const by = 'grace';
const seen = { attempt: 1, by, reason: 'Looked at the provider', wait: 0 };
const stored = (name: string) => ({ tenant, operationId: outside.operations[name]! });
const repeatOf = (name: string) => ({ operationId: outside.operations[name], repeat: true });

async function refill(name: keyof typeof PROVIDERS) {
  const provider = await startFakeProvider(PROVIDERS[name]);
  for (const { key, operationId, ...input } of outside.objects[name]) {
    const headers = { ...(key && { 'idempotency-key': key }), ...(operationId && { 'operation-id': operationId }) };
    await fetch(`${provider.url}/objects`, { method: 'POST', headers, body: JSON.stringify(input) });
  }
  return provider;
}

describe.each(['with Temporal', 'without Temporal'])('%s', (mode) => {
  const settled: Operation[] = [];
  let database: Database;
  let providers: Providers<FakeProvider>;
  let actions: ReturnType<typeof actionsAt>;
  let worker: Worker;
  let client: Client;

  const made = (target: string) => Object.values(providers).reduce((sum, one) => sum + one.count({ target }), 0);
  const toolsFor = (name: string, message: string) =>
    toolsIn({ protect, NoEffectError }, client.turn(turnOf(name, message)), providers.keyless.url);

  /** A Temporal here has none of 0.2's workflows. The sweeper starts them, and is spared its few seconds of patience. */
  async function finished(name: string) {
    const ref = stored(name);
    const makeDue = 'update onceward.operations set due_at = onceward.now() where id = $1 and closed_at is null';
    await sql(database.url, makeDue, [ref.operationId]);
    await until(async () => !['pending', 'unknown'].includes((await client.get(ref)).status));
    return client.get(ref);
  }

  beforeAll(async () => {
    database = await createDatabase(servers.settings.databaseUrl);
    await sql(database.url, readFixture('ledger.sql'));
    await sql(database.url, setClock(MADE_AT + 10 * 60_000));
    providers = { keyless: await refill('keyless'), keeping: await refill('keeping'), later: await refill('later') };
    actions = actionsAt(fakeAction, providers);
    worker = await createWorker({
      databaseUrl: database.url,
      temporal: mode === 'with Temporal' && (await createNamespace(servers)),
      logger: silent,
      actions: Object.values(actions),
      onSettled: (operation) => settled.push(operation),
    });
    client = worker.client;
  });

  afterAll(async () => {
    await worker.shutdown();
    await Promise.all([...Object.values(providers).map((provider) => provider.stop()), database.drop()]);
  });

  test('it migrates with every operation as 0.2 left it', async () => {
    expect(await client.verify()).toMatchObject({ checked: Object.keys(outside.operations).length, mismatched: 0 });
    const statuses: Record<string, string> = {};
    for (const name of Object.keys(outside.operations).sort()) {
      const { status } = await client.get(stored(name));
      statuses[status] = statuses[status] ? `${statuses[status]} ${name}` : name;
    }
    expect(statuses).toEqual({
      awaiting_approval: 'awaiting toolAwaiting',
      pending: 'backingOff dependent limited paused',
      processing: 'processing',
      unknown: 'holding inlineLanded landed lost proxyLanded resending toolLanded unnamed',
      succeeded:
        'erased flagged found inline keyed personal proxyDone reported succeeded successor toolDone toolTwice unheard unreported withinLimit',
      failed: 'bounced failed retried toolFailed',
      cancelled: 'denied',
      abandoned: 'abandoned proxyLocalError',
    });
  });

  describe('with a worker running', () => {
    beforeAll(() => void worker.run());

    test('a back-off, a resend and a wait for a limit each end in one object', async () => {
      const ends = await Promise.all(['backingOff', 'resending', 'limited'].map(finished));
      expect(ends).toMatchObject([2, 2, 1].map((attempts) => ({ status: 'succeeded', attempts })));
      expect(['backingOff', 'resending', 'limited'].map(made)).toEqual([1, 1, 1]);
    });

    test('an approval sends the operation, and then the one that comes after it', async () => {
      expect([made('awaiting'), made('dependent')]).toEqual([0, 0]);
      await client.approve({ ...stored('awaiting'), by });
      expect(await finished('awaiting')).toMatchObject({ status: 'succeeded' });
      expect(await finished('dependent')).toMatchObject({ status: 'succeeded' });
      expect([made('awaiting'), made('dependent')]).toEqual([1, 1]);
    });

    test('a pause holds until it is lifted', async () => {
      expect(await client.pauses()).toMatchObject([{ action: 'paused' }]);
      expect(made('paused')).toBe(0);
      await client.resume({ action: 'paused' });
      expect(await finished('paused')).toMatchObject({ status: 'succeeded' });
      expect(made('paused')).toBe(1);
    });

    test('an operator decides the unknown operations, and an erasure that had to wait then follows', async () => {
      expect(await client.get(stored('landed'))).toMatchObject({ metadata: { chat: 9 } });
      for (const name of ['landed', 'inlineLanded'])
        await client.reconcile({ ...stored(name), ...seen, decision: 'executed' });
      await client.reconcile({ ...stored('lost'), ...seen, decision: 'resend' });
      const ends = await Promise.all(['landed', 'inlineLanded', 'lost'].map(finished));
      expect(ends).toMatchObject([1, 1, 2].map((attempts) => ({ status: 'succeeded', attempts })));
      expect(['landed', 'inlineLanded', 'lost'].map(made)).toEqual([1, 1, 1]);
      await until(async () => (await client.get(stored('landed'))).metadata === undefined);
    });

    test('a webhook finds a processing operation by its object', async () => {
      const { id: objectId } = providers.later.objects.find(({ target }) => target === 'processing')!;
      await client.confirm({ tenant, objectId, action: 'later', source: 'webhook' });
      expect(await client.get(stored('processing'))).toMatchObject({ status: 'succeeded', objectId });
    });

    test('a failure that 0.2 kept is applied once its object is named', async () => {
      const { id: objectId } = providers.later.objects.find(({ target }) => target === 'unnamed')!;
      await client.reconcile({ ...stored('unnamed'), ...seen, decision: 'executed', objectId });
      expect(await client.get(stored('unnamed'))).toMatchObject({ status: 'failed', objectId });
    });

    test('a flag is cleared, a failure is retried, and one that 0.2 retried keeps its successor', async () => {
      await client.clearFlag({ ...stored('flagged'), flagNumber: 1, by, reason: 'Removed one' });
      expect(await client.get(stored('flagged'))).toMatchObject({ status: 'succeeded', needsOperator: false });
      const { operationId } = await client.retry(stored('failed'));
      expect(await client.wait({ tenant, operationId })).toMatchObject({ status: 'succeeded' });
      expect(await client.retry(stored('retried'))).toMatchObject(repeatOf('successor'));
      expect([made('failed'), made('retried')]).toEqual([1, 1]);
    });

    test.each([
      ['succeeded', 'plain', 100, { status: 'succeeded', result: { id: 'obj_1', target: 'succeeded' } }, 1],
      ['inline', 'plain', 100, { status: 'succeeded', result: { target: 'inline' } }, 1],
      ['found', 'searching', 100, { status: 'succeeded', result: { target: 'found' } }, 1],
      ['erased', 'plain', 100, { status: 'succeeded', objectId: 'obj_4' }, 1],
      ['bounced', 'later', 100, { status: 'failed' }, 1],
      ['abandoned', 'plain', 100, { status: 'abandoned' }, 1],
      ['denied', 'plain', 5000, { status: 'cancelled' }, 0],
    ] as const)(
      'the key of the %s operation answers a repeat and refuses a change',
      async (name, of, amount, outcome, objects) => {
        expect(await client.run(actions[of], requestFor(name, amount))).toMatchObject({
          ...outcome,
          ...repeatOf(name),
        });
        await expect(client.run(actions[of], requestFor(name, 1))).rejects.toMatchObject({ code: 'conflict' });
        expect(made(name)).toBe(objects);
      },
    );

    test("a turn's write is a repeat for its request, and holds the next until it is reported", async () => {
      const call = (name: string, message: string, note?: string) =>
        client
          .turn(turnOf(name, message))
          .call(name === 'keyed' ? actions.keyed : actions.plain, { target: name, ...(note && { note }) });
      expect(await call('unreported', 'first')).toMatchObject(repeatOf('unreported'));
      expect(await call('keyed', 'second')).toMatchObject(repeatOf('keyed'));
      expect(await call('unreported', 'second', 'another')).toMatchObject({ status: 'refused', reason: 'held' });
      expect(await call('reported', 'second', 'another')).toMatchObject({ status: 'succeeded', repeat: false });
      expect(['unreported', 'keyed', 'reported'].map(made)).toEqual([1, 1, 2]);
    });

    test('a request that was held stays held once its operation is settled and reported', async () => {
      await client.reconcile({ ...stored('holding'), ...seen, decision: 'executed' });
      const teller = client.turn(turnOf('holding', 'first'));
      expect(await teller.call(actions.plain, { target: 'holding' })).toMatchObject({ status: 'succeeded' });
      await teller.finish();
      const resumed = client.turn(turnOf('held', 'first')).call(actions.plain, { target: 'holding', note: 'again' });
      expect(await resumed).toMatchObject({ status: 'refused', reason: 'held' });
      expect(made('holding')).toBe(1);
    });

    test("a wrapped tool's success is repeated, its doubt holds, and its failure may be asked for again", async () => {
      const again = await toolsFor('toolDone', 'first').refund({ orderId: 'toolDone' });
      expect(again).toMatchObject({ ...repeatOf('toolDone'), result: { refunded: 'toolDone' } });
      const reworded = await toolsFor('toolLanded', 'second').refund({ orderId: 'toolLanded', reason: 'Again' });
      expect(reworded).toMatchObject({ status: 'refused', reason: 'held' });
      await client.reconcile({ ...stored('toolLanded'), ...seen, decision: 'executed' });
      expect(await client.get(stored('toolLanded'))).toMatchObject({ status: 'succeeded' });
      expect(await toolsFor('toolFailed', 'second').refund({ orderId: 'toolFailed' })).toEqual({
        refunded: 'toolFailed',
      });
      expect(['toolDone', 'toolLanded', 'toolFailed'].map(made)).toEqual([1, 1, 1]);
    });

    test('a wrapped tool that is approved runs at its next call, as the same operation', async () => {
      await client.approve({ ...stored('toolAwaiting'), by, wait: 0 });
      const output = await toolsFor('toolTwice', 'third').refund({ orderId: 'toolTwice' });
      expect(output).toEqual({ refunded: 'toolTwice' });
      expect(await client.get(stored('toolAwaiting'))).toMatchObject({ status: 'succeeded', attempts: 1 });
      expect(made('toolTwice')).toBe(2);
    });

    test('the proxy sends neither a success nor a doubt again, but does an error that was local', async () => {
      const sent: string[] = [];
      const proxy = await launchProxy(McpProxy, client, (item) => sent.push(item));
      expect(JSON.stringify(await proxy.call('order', 'proxyDone'))).toContain(outside.operations.proxyDone);
      expect(JSON.stringify(await proxy.call('invoice', 'proxyLanded'))).toContain(outside.operations.proxyLanded);
      await proxy.call('note', 'proxyLocalError');
      await proxy.close();
      expect(sent).toEqual(['proxyLocalError']);
      await client.reconcile({ ...stored('proxyLanded'), ...seen, decision: 'executed' });
    });

    test('the notice that 0.2 could not deliver reaches the hook', async () => {
      const heard = await until(() => settled.find(({ target }) => target === 'unheard'));
      expect(heard).toMatchObject({ status: 'succeeded', metadata: { chat: 8 } });
    });

    test('a subject is erased, and tokens and their sessions still count', async () => {
      expect(await client.erase({ tenant, subject: 'Ada@Example.com' })).toMatchObject({ erased: 1, left: [] });
      const ada = { name: 'ada', role: 'operator', tenant };
      expect(await client.tokens.check(outside.secrets.live)).toMatchObject(ada);
      expect(await client.tokens.checkSession(outside.secrets.session)).toMatchObject(ada);
      expect(await client.tokens.check(outside.secrets.revoked)).toBeUndefined();
    });

    test('nothing is left open, and histories that both versions wrote agree with their state', async () => {
      expect(await sql(database.url, 'select id, status from onceward.operations where closed_at is null')).toEqual([]);
      expect((await client.verify()).mismatches).toEqual([]);
    });
  });
});
