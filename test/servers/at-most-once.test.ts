import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { TestWorkflowEnvironment } from '@temporalio/testing';
import { Client as PgClient } from 'pg';
import pino from 'pino';
import { z } from 'zod';
import { defineAction, NoEffectError } from 'onceward';
import { fakeAction, faults } from 'onceward/testing';
import { startTemporal } from '../../src/local/temporal';
import { eventTypes, hasTemporal, quickRetry, ref, request, sql, tenant, until, useFixtures } from '../support/core';
import { ledgerWithClock } from '../support/ledger';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);
const keyed = { contract: { keyRetention: '24h' }, retry: quickRetry };
const keyless = { contract: 'none', retry: quickRetry } as const;

async function setUp(options: Omit<Parameters<typeof fakeAction>[0], 'url'>) {
  const keyRetention = options.contract === 'none' ? 'none' : options.contract.keyRetention;
  const provider = await start.provider({ keyRetention });
  const action = fakeAction({ url: provider.url, ...options });
  const { client } = await start.worker([action]);
  return { provider, action, client };
}

describe('identity', () => {
  test('a success costs one local activity, and Temporal holds no payload', async () => {
    const { provider, action, client } = await setUp(keyed);
    const outcome = await client.run(action, request('planted-target'));
    expect(outcome).toEqual({
      operationId: expect.stringMatching(/^op_[0-9a-f]{32}$/),
      status: 'succeeded',
      effect: 'happened',
      repeat: false,
      attempts: 1,
      needsOperator: false,
      objectId: provider.objects[0]!.id,
      result: { id: provider.objects[0]!.id, target: 'planted-target' },
    });
    expect(await eventTypes(client, outcome)).toEqual(['claimed', 'attempt_started', 'attempt_succeeded']);

    if (!hasTemporal) return;
    const handle = servers.temporal.client.workflow.getHandle(outcome.operationId);
    await handle.result();
    const { events } = await handle.fetchHistory();
    expect(events).toHaveLength(6);
    const payloads = Object.values(events![4]!.markerRecordedEventAttributes!.details!).flatMap((d) => d.payloads!);
    payloads.push(...events![0]!.workflowExecutionStartedEventAttributes!.input!.payloads!);
    const held = payloads.map(({ data }) => Buffer.from(data!).toString()).join();
    expect(held).toContain(outcome.operationId);
    expect(held).not.toContain('planted-target');
  });

  test('the same key with changed arguments is rejected, and reordered ones are a repeat', async () => {
    const { provider, action, client } = await setUp(keyed);
    const first = request('a');
    const { operationId } = await client.run(action, first);

    const changed = client.run(action, { ...first, input: { target: 'a', amount: 101 } });
    await expect(changed).rejects.toMatchObject({ code: 'conflict', operationId });
    const reordered = await client.run(action, { ...first, input: { amount: 100, note: undefined, target: 'a' } });

    expect(reordered).toMatchObject({ operationId, repeat: true, status: 'succeeded' });
    expect(provider.requests).toHaveLength(1);
    const { evidence } = await client.explain({ tenant, operationId });
    expect(evidence.map(({ kind }) => kind)).toEqual(['conflict', 'repeat']);
  });

  test('two separately authorized, identical actions make two objects, and tenants do not share keys', async () => {
    const { provider, action, client } = await setUp(keyed);
    const first = request('same');
    const calls = [first, request('same'), { ...first, tenant: 'other' }];
    const outcomes = await Promise.all(calls.map((call) => client.run(action, call)));
    expect(new Set(outcomes.map(({ objectId }) => objectId)).size).toBe(3);
    expect(provider.count()).toBe(3);
    await expect(client.get(ref(outcomes[2]!))).rejects.toMatchObject({ code: 'not_found' });
  });

  test('a slow call that arrives at two instances makes one object, and both get its ID', async () => {
    const { provider, action, client } = await setUp(keyless);
    const other = await start.client();
    const slow = faults.holdBeforeCommit();
    provider.script(slow);
    const call = request();

    const racing = [client.run(action, call), other.run(action, call)];
    await slow.reached;
    expect(await other.submit(action, call)).toMatchObject({ status: 'pending', effect: 'possible', repeat: true });
    slow.release();

    const [a, b] = await Promise.all(racing);
    expect({ ...a, repeat: null }).toEqual({ ...b, repeat: null });
    expect([a!.repeat, b!.repeat].sort()).toEqual([false, true]);
    expect(a!.objectId).toBe(provider.objects[0]!.id);
    expect(provider.requests).toHaveLength(1);
  });

  test('a repeat after Temporal has forgotten the workflow starts none', async () => {
    const { provider, action, client } = await setUp(keyless);
    const call = request();
    const { operationId } = await client.run(action, call);
    const blank = await startTemporal();
    start.defer(() => blank.stop());
    const later = await start.client({ temporal: { address: blank.address } });

    expect(await later.submit(action, call)).toMatchObject({ operationId, status: 'succeeded', repeat: true });
    const fresh = await later.submit(action, request());
    await later.close();

    const environment = await TestWorkflowEnvironment.createFromExistingServer({ address: blank.address });
    start.defer(() => environment.teardown());
    const describe = (id: string) => environment.client.workflow.getHandle(id).describe();
    await expect(describe(fresh.operationId)).resolves.toMatchObject({ type: 'operation' });
    await expect(describe(operationId)).rejects.toMatchObject({ name: 'WorkflowNotFoundError' });
    expect(provider.count({ operationId })).toBe(1);
  });

  test('the payload is parsed once, and sent as frozen on every attempt', async () => {
    const sent: unknown[] = [];
    let stamp = 0;
    const action = defineAction({
      name: 'convert',
      input: z.object({
        dollars: z.number().transform((n) => n * 100),
        text: z.string(),
        at: z.number().default(() => ++stamp),
      }),
      target: () => 'x',
      ...keyed,
      async execute(input) {
        sent.push({ ...input });
        input.dollars = 0;
        if (sent.length === 1) throw new NoEffectError('busy \u0000', { retryable: true, requestId: 'req\u0000' });
        return { result: input.text };
      },
    });
    const { client } = await start.worker([action]);
    const call = { tenant, key: 'k', input: { dollars: 2, text: 'a\u0000b\ud800' }, metadata: { n: 1 } };

    const running = client.run(action, call);
    call.input.dollars = 9;
    const outcome = await running;
    call.input.dollars = 2;

    const payload = { dollars: 200, text: call.input.text, at: 1 };
    expect(sent).toEqual([payload, payload]);
    expect(outcome.result).toBe(call.input.text);
    expect(await client.run(action, call)).toMatchObject({ repeat: true });
    expect(await client.get(ref(outcome))).toMatchObject({ key: 'k', input: call.input, payload, metadata: { n: 1 } });
  });
});

describe('recovery', () => {
  test('a dropped reply is recovered under the same operation ID and key', async () => {
    const { provider, action, client } = await setUp(keyed);
    provider.script(faults.dropReply());
    const outcome = await client.run(action, request());
    expect(outcome).toMatchObject({ status: 'succeeded', attempts: 2, objectId: provider.objects[0]!.id });
    const { operationId } = outcome;
    expect(provider.requests).toMatchObject([
      { key: operationId, operationId },
      { key: operationId, operationId },
    ]);
    expect(provider.count()).toBe(1);
  });

  test("a retry that falls due after the key's retention is not sent", async () => {
    const provider = await start.provider({ keyRetention: '6s' });
    const action = fakeAction({
      url: provider.url,
      contract: { keyRetention: '6s' },
      timeout: '2s',
      retry: quickRetry,
      // The resend is planned in good time, and reaches the fence too late.
      prepare: async () => void (provider.requests.length > 0 && (await sleep(1900))),
      authorize: async () => provider.requests.length === 0 || sleep(1900, true),
    });
    const { client } = await start.worker([action]);
    provider.script(faults.dropReply());

    const outcome = await client.run(action, request());
    expect(outcome).toMatchObject({ status: 'unknown', needsOperator: true, error: { code: 'key_expired' } });
    expect(provider.requests).toHaveLength(1);
  });

  test('no answer is unknown, and a refused connection is retried', async () => {
    const { provider, action, client } = await setUp({ ...keyless, timeout: '2s' });
    provider.refuseConnections();
    const refused = await client.submit(action, request('refused'));
    await until(async () => (await eventTypes(client, refused)).includes('attempt_rejected'));
    await provider.acceptConnections();
    expect(await client.wait(ref(refused))).toMatchObject({ status: 'succeeded' });

    provider.script(faults.neverAnswer());
    const silent = await client.run(action, request('silent'));
    expect(silent).toMatchObject({ status: 'unknown', effect: 'possible', needsOperator: true, attempts: 1 });
    expect(provider.objects.map(({ target }) => target)).toEqual(['refused', 'silent']);
    expect(provider.requests).toHaveLength(2);
  });

  test('a write that was delivered, then redirected to a closed port, is in doubt and is not sent again', async () => {
    const gone = await start.provider();
    gone.refuseConnections();
    let delivered = 0;
    const server = createServer((_request, response) => {
      delivered++;
      response.writeHead(303, { location: gone.url, connection: 'close' }).end();
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    start.defer(() => server.close());
    const action = fakeAction({ url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, ...keyless });
    const { client } = await start.worker([action]);

    expect(await client.run(action, request())).toMatchObject({ status: 'unknown', effect: 'possible' });
    expect(delivered).toBe(1);
  });

  test('a lookup that lags settles the doubt once it has caught up, with no decision and no resend', async () => {
    const provider = await start.provider({ keyRetention: 'none', lookupLag: '1h' });
    const action = fakeAction({ url: provider.url, ...keyless, lookup: true });
    const { client } = await start.worker([action]);
    provider.script(faults.dropReply());

    const outcome = await client.run(action, request());
    expect(outcome).toMatchObject({ status: 'unknown', needsOperator: true });
    expect(await client.events(ref(outcome))).toContainEqual(
      expect.objectContaining({ type: 'lookup_missed', failed: false, clears: [] }),
    );

    provider.advance('1h');
    await until(async () => (await client.get(ref(outcome))).status === 'succeeded');
    expect(provider.requests).toHaveLength(1);
  });

  test('a lookup that fails at first settles the doubt with no page and no resend', async () => {
    const { provider, action, client } = await setUp({ ...keyless, lookup: true, retry: { initialDelay: 300 } });
    provider.script(faults.dropReply());
    provider.scriptLookups(faults.status(500), faults.status(500));
    const outcome = await client.submit(action, request());
    await until(async () => (await client.get(ref(outcome))).status === 'succeeded');
    expect(await eventTypes(client, outcome)).not.toContain('operator_needed');
    expect(provider.requests).toHaveLength(1);
  });

  test('a success is saved although saving fails three times', async () => {
    const { provider, action, client } = await setUp(keyless);
    const { databaseUrl } = servers.settings;
    await sql(
      databaseUrl,
      `create sequence saves;
       create function flaky() returns trigger language plpgsql as $$begin
         if new.status = 'succeeded' and nextval('saves') <= 3 then perform pg_terminate_backend(pg_backend_pid()); end if;
         return new; end$$;
       create trigger flaky before update on onceward.operations for each row execute function flaky()`,
    );
    start.defer(() => sql(databaseUrl, 'drop function flaky cascade'));

    expect(await client.run(action, request())).toMatchObject({ status: 'succeeded', attempts: 1 });
    expect(Number((await sql(databaseUrl, 'select last_value from saves'))[0].last_value)).toBeGreaterThan(3);
    expect(provider.requests).toHaveLength(1);
  });

  test('a refusal stored under the key is retried once, under a new key', async () => {
    const { provider, action, client } = await setUp(keyed);
    provider.script(faults.status(402, { stored: true }));
    const call = request();
    const failed = await client.run(action, call);
    expect(failed).toMatchObject({ status: 'failed', effect: 'none', error: { code: 'rejected' } });

    const successors = await Promise.all([client.retry(ref(failed)), client.retry(ref(failed))]);
    expect(successors[0].operationId).toBe(successors[1].operationId);
    const outcome = await client.run(action, call);
    expect(outcome).toMatchObject({ operationId: successors[0].operationId, status: 'succeeded', repeat: true });
    expect(provider.requests.map(({ key }) => key)).toEqual([failed.operationId, outcome.operationId]);
    expect(provider.count()).toBe(1);
    await expect(client.retry(ref(outcome))).rejects.toMatchObject({ code: 'conflict' });
  });

  test('an answer that comes after "it did not happen" is recorded and flagged', async () => {
    let answer!: () => void;
    const late = new Promise<void>((resolve) => (answer = resolve));
    const action = defineAction({
      name: 'deaf',
      input: z.object({}),
      output: z.object({ n: z.number() }),
      target: () => 'x',
      contract: { keyRetention: 'none', settleTime: 0 },
      timeout: '1s',
      execute: () => late.then(() => ({ objectId: 'late', result: { n: 'not a number' } as never })),
    });
    const ledger = await ledgerWithClock(start);
    const { client } = await start.worker([action], ledger.settings);
    const unknown = ref(await client.run(action, { ...request(), input: {} }));
    const decision = { ...unknown, attempt: 1, by: 'ada', reason: 'not on the dashboard' };
    // As if the worker were frozen: its word that the attempt still runs has lapsed.
    const decided = await until(async () => {
      await ledger.moveClock(3_600_000);
      return client.reconcile({ ...decision, decision: 'not_executed' }).catch(() => undefined);
    });
    expect(decided).toMatchObject({ status: 'failed' });

    answer();
    await until(async () => (await client.get(unknown)).status === 'succeeded');
    expect(await client.get(unknown)).toMatchObject({
      flag: 'contradiction',
      needsOperator: true,
      resultProblem: 'invalid',
    });
    expect(await client.clearFlag({ ...decision, flagNumber: 1 })).toMatchObject({ needsOperator: false });
  });

  test('confirm settles an unknown operation, and is safe to repeat', async () => {
    const { provider, action, client } = await setUp(keyless);
    provider.script(faults.dropReply());
    const unknown = await client.run(action, request());
    const word = { ...ref(unknown), objectId: provider.objects[0]!.id, source: 'webhook' };
    await client.confirm(word);
    expect(await client.confirm(word)).toMatchObject({
      status: 'succeeded',
      objectId: word.objectId,
      needsOperator: false,
    });
    expect((await eventTypes(client, unknown)).filter((type) => type === 'confirmed')).toHaveLength(1);
    if (hasTemporal) await servers.temporal.client.workflow.getHandle(unknown.operationId).result();
    expect((await client.list({ identifier: word.objectId })).operations.map((o) => o.operationId)).toContain(
      unknown.operationId,
    );
  });
});

describe('before the first attempt', () => {
  test('approve runs it; deny, cancel and a revoked permission send nothing', async () => {
    let allowed = true;
    const { provider, action, client } = await setUp({ ...keyed, needsApproval: () => true, authorize: () => allowed });
    const calls = [request('approved'), request(), request(), request()];
    const waiting = await Promise.all(calls.map((call) => client.run(action, call)));
    expect(waiting).toMatchObject(calls.map(() => ({ status: 'awaiting_approval', effect: 'none' })));
    const [approved, denied, cancelled, revoked] = waiting.map((outcome) => ({ ...ref(outcome), by: 'ada' }));

    await client.approve(approved!);
    expect(await client.wait(approved!)).toMatchObject({ status: 'succeeded' });
    expect(await client.deny({ ...denied!, reason: 'too much' })).toMatchObject({
      status: 'cancelled',
      error: { code: 'denied', message: expect.stringContaining('too much') },
    });
    await expect(client.approve(denied!)).rejects.toMatchObject({ code: 'conflict' });
    expect(await client.cancel(cancelled!)).toMatchObject({ status: 'cancelled', effect: 'none' });

    allowed = false;
    await client.approve(revoked!);
    expect(await client.wait(revoked!)).toMatchObject({ status: 'failed', error: { code: 'not_authorized' } });
    await expect(client.run(action, calls[0]!)).rejects.toMatchObject({ code: 'not_authorized' });
    expect(provider.objects.map(({ target }) => target)).toEqual(['approved']);
  });

  test("a claim in the caller's transaction runs after its commit, and not after a rollback", async () => {
    const { provider, action, client } = await setUp(keyed);
    const tx = new PgClient(servers.settings.databaseUrl);
    await tx.connect();
    start.defer(() => tx.end());

    await tx.query('begin');
    const dropped = await client.run(action, { ...request('dropped'), tx });
    await tx.query('rollback; begin');
    const first = await client.submit(action, { ...request('first'), tx });
    const second = await client.submit(action, { ...request('second'), tx, after: [first.operationId] });
    await tx.query('commit');

    expect(await client.wait({ ...ref(second), wait: '60s' })).toMatchObject({ status: 'succeeded' });
    await expect(client.get(ref(dropped))).rejects.toMatchObject({ code: 'not_found' });
    expect(provider.objects.map(({ target }) => target)).toEqual(['first', 'second']);
  });

  test('an operation fails with its prerequisite, and can be retried after it', async () => {
    const { provider, action, client } = await setUp(keyed);
    provider.script(faults.status(400));
    const first = await client.submit(action, request('first'));
    const second = await client.run(action, { ...request('second'), after: [first.operationId] });
    expect(second).toMatchObject({ status: 'failed', attempts: 0, error: { code: 'prerequisite_failed' } });

    await client.retry(ref(first));
    expect(await client.wait(ref(await client.retry(ref(second))))).toMatchObject({ status: 'succeeded' });
    expect(provider.objects.map(({ target }) => target)).toEqual(['first', 'second']);
  });

  test('a worker that cannot run the action spends no attempt, and shows why', async () => {
    const provider = await start.provider();
    const action = fakeAction({ url: provider.url, ...keyed });
    const client = await start.client();
    const outcome = await client.submit(action, request());

    const unable = {
      unknown_action: [],
      schema_mismatch: [fakeAction({ url: provider.url, ...keyed, input: action.input.refine(() => false) })],
      prepare_failed: [fakeAction({ url: provider.url, ...keyed, prepare: () => Promise.reject(new Error('s3cret')) })],
    };
    for (const [code, actions] of Object.entries(unable)) {
      const warnings: string[] = [];
      const logger = pino({ level: 'warn' }, { write: (line) => void warnings.push(line) });
      const worker = await start.worker(actions, { logger });
      await until(async () => (await client.get(ref(outcome))).error?.code === code);
      await worker.shutdown();
      expect(warnings.join()).toContain(`"why":"${code}"`);
    }
    expect(await client.get(ref(outcome))).toMatchObject({ status: 'pending', attempts: 0 });
    expect(JSON.stringify(await client.events(ref(outcome)))).not.toContain('s3cret');

    await start.worker([action]);
    expect(await client.wait({ ...ref(outcome), wait: '60s' })).toMatchObject({ status: 'succeeded', attempts: 1 });
    expect(provider.count()).toBe(1);
  });
});
