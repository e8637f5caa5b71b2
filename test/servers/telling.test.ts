import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { trace } from '@opentelemetry/api';
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import { Client as PgClient } from 'pg';
import pino from 'pino';
import { Webhook } from 'standardwebhooks';
import type { Action, Operation } from 'onceward';
import { fakeAction, faults } from 'onceward/testing';
import { signedWebhook } from 'onceward/worker';
import type { Delivery } from '../../src/workers/hooks';
import { Database } from '../../src/ledger/connection/database';
import { leaseNotices, tenantsWithDueNotices } from '../../src/ledger/jobs/notices';
import { ROOT } from '../support/command';
import { quickRetry, ref, request, sql, tenant, until, useFixtures } from '../support/core';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);
const secret = `whsec_${randomBytes(32).toString('base64')}`;

const notices = () =>
  sql(servers.settings.databaseUrl, 'select * from onceward.notices where task_queue = $1', [
    start.settings().taskQueue,
  ]);
const delivered = () => until(async () => (await notices()).length === 0);

function recordingLogger() {
  const lines: Record<string, unknown>[] = [];
  return { lines, logger: pino({ level: 'info' }, { write: (line) => void lines.push(JSON.parse(line)) }) };
}

async function setUp() {
  const provider = await start.provider({ keyRetention: 'none' });
  const action = fakeAction({
    url: provider.url,
    contract: 'none',
    needsApproval: ({ input }) => input.note === 'ask',
  });
  return { provider, action };
}
const asking = () => ({ ...request(), input: { target: 'asked', note: 'ask' } });

describe('hooks', () => {
  test('a hook that fails is called again, one that hangs holds up no other, and neither changes an outcome', async () => {
    const { provider, action } = await setUp();
    const calls: [Operation, Delivery][] = [];
    const callsFor = (name: string) => calls.filter(([{ metadata }]) => metadata?.name === name);
    let release = () => {};
    const { lines, logger } = recordingLogger();
    const { client } = await start.worker([action], {
      logger,
      onSettled(operation, delivery) {
        calls.push([operation, delivery]);
        if (operation.metadata?.name === 'failing' && delivery.tries === 1) throw new TypeError('PLANTED');
        if (operation.metadata?.name === 'hanging') return new Promise<void>((resolve) => (release = resolve));
      },
    });
    const run = (name: string) => client.run(action, { ...request(), metadata: { name } });

    await run('hanging');
    await until(() => callsFor('hanging').length === 1);
    const failing = await run('failing');
    await until(() => callsFor('failing').length === 2);
    expect(callsFor('hanging')[0]![1].signal.aborted).toBe(false);
    release();
    await delivered();

    const [[operation, first], [, second]] = callsFor('failing') as [(typeof calls)[0], (typeof calls)[0]];
    expect(operation).toEqual(await client.get(ref(failing)));
    expect(operation.status).toBe('succeeded');
    expect(second).toMatchObject({ id: first.id, kind: 'settled', tries: 2 });
    expect([calls.length, provider.requests.length]).toEqual([3, 2]);
    expect(lines).toContainEqual(expect.objectContaining({ operationId: failing.operationId, error: 'TypeError' }));
    expect(JSON.stringify(lines)).not.toContain('PLANTED');
  });

  /** Queues `count` notices for each tenant while no worker runs. Copies are inserted by position, as 0.1 does. */
  async function queueBacklog(action: Action, tenants: string[], count: number) {
    await (await start.worker([action], { onNeedsPerson() {} })).shutdown();
    const client = await start.client();
    for (const tenant of tenants) await client.submit(action, { ...asking(), tenant });
    await sql(
      servers.settings.databaseUrl,
      `insert into onceward.notices select operation_id, copy, kind, task_queue, 0, due_at
       from onceward.notices, generate_series(2, $2) as copy where task_queue = $1`,
      [start.settings().taskQueue, count],
    );
    start.defer(() => client.unsubscribe({ kind: 'needs_person' }));
    return client;
  }

  test("tenants whose hook hangs on 250 notices get 50 calls each, and do not hold up another's page", async () => {
    const { action } = await setUp();
    const hanging = ['a', 'b', 'z'];
    const client = await queueBacklog(action, hanging, 250);
    const hung: { tenant: string; signal: AbortSignal }[] = [];
    let paged = false;
    let release = () => {};
    const released = new Promise<void>((resolve) => (release = resolve));
    await start.worker([action], {
      async onNeedsPerson(operation, { signal }) {
        if (operation.tenant === tenant) return (paged = true);
        hung.push({ tenant: operation.tenant, signal });
        await released;
      },
    });
    start.defer(release);
    const timedOut = () => hung.some(({ signal }) => signal.aborted);

    await until(() => hung.length >= 150 || timedOut());
    await client.submit(action, asking());
    await until(() => paged || timedOut());
    expect({ paged, timedOut: timedOut() }).toEqual({ paged: true, timedOut: false });
    expect(hanging.map((name) => hung.filter((call) => call.tenant === name).length)).toEqual([50, 50, 50]);

    release();
    await delivered();
    expect(hung).toHaveLength(750);
  });

  test("finding a tenant's notice reads none of another tenant's backlog", async () => {
    const { action } = await setUp();
    const client = await queueBacklog(action, ['a'], 10_000);
    await sql(servers.settings.databaseUrl, 'analyze onceward.notices');
    await client.submit(action, asking());
    const database = new Database(servers.settings.databaseUrl);
    start.defer(() => database.close());
    const subscription = { taskQueue: start.settings().taskQueue, kind: 'needs_person' } as const;

    await database.transaction(async (tx) => {
      expect(await tenantsWithDueNotices(tx, subscription, undefined, 50)).toEqual(['a', tenant]);
      expect(await tenantsWithDueNotices(tx, subscription, 'a', 50)).toEqual([tenant]);
      expect(await leaseNotices(tx, subscription, [{ tenant, count: 50 }], 1000)).toMatchObject([{ tenant }]);
      const [reads] = await tx.query<{ rows: number }>(
        `select (seq_tup_read + idx_tup_fetch)::int as rows from pg_stat_xact_user_tables where relname = 'notices'`,
      );
      expect(reads!.rows).toBeLessThan(100);
    });
  });

  test('a new hook hears of those who already wait, even from a transaction that was open', async () => {
    const { action } = await setUp();
    const client = await start.client();
    const earlier = await client.submit(action, asking());
    const tx = new PgClient(servers.settings.databaseUrl);
    await tx.connect();
    start.defer(() => tx.end());
    await tx.query('begin');
    const uncommitted = await client.submit(action, { ...asking(), tx });
    expect(await notices()).toEqual([]);

    const heard: string[] = [];
    const { lines, logger } = recordingLogger();
    const starting = start.worker([action], { logger, onNeedsPerson: ({ operationId }) => heard.push(operationId) });
    await until(() => lines.some(({ msg }) => /waits for a transaction/.test(String(msg))));
    await tx.query('commit');
    await starting;
    await delivered();
    expect(heard.sort()).toEqual([earlier.operationId, uncommitted.operationId].sort());
  });

  test('notices outlive the workers: a lease runs out, and what is dealt with meanwhile calls nobody', async () => {
    const { action } = await setUp();
    const heard: string[] = [];
    const hook = ({ operationId }: Operation, { kind }: Delivery) => heard.push(`${kind} ${operationId}`);
    const hooks = { onSettled: hook, onNeedsPerson: hook };
    await (await start.worker([action], hooks)).shutdown();

    const client = await start.client();
    const [waiting, denied] = [await client.submit(action, asking()), await client.submit(action, asking())];
    await client.deny({ ...ref(denied), by: 'ada' });
    expect(await client.metrics()).toContain('onceward_undelivered_notices{kind="needs_person"} 2');
    // As a worker leaves them that dies while it delivers.
    await sql(servers.settings.databaseUrl, `update onceward.notices set tries = 1, due_at = now() + interval '1s'`);

    const worker = await start.worker([action], hooks);
    await delivered();
    expect(heard.sort()).toEqual([`needs_person ${waiting.operationId}`, `settled ${denied.operationId}`]);

    await worker.shutdown();
    await client.submit(action, asking());
    expect(await client.unsubscribe({ kind: 'needs_person' })).toMatchObject({ dropped: 1 });
    await client.submit(action, asking());
    expect(await notices()).toEqual([]);
    await expect(client.unsubscribe({ kind: 'needs_person' })).rejects.toMatchObject({ code: 'not_found' });
  });

  test('the webhook verifies as a Standard Webhook, keeps its ID through a redirect, and carries no payload', async () => {
    const received: { body: string; headers: Record<string, string> }[] = [];
    const receiver = createServer(async (incoming, response) => {
      received.push({ body: await text(incoming), headers: incoming.headers as Record<string, string> });
      response.writeHead(received.length === 1 ? 302 : 204, { location: '/sign-in', connection: 'close' }).end();
    });
    await once(receiver.listen(0, '127.0.0.1'), 'listening');
    start.defer(() => receiver.close());
    const url = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}/hook`;
    const { provider, action } = await setUp();
    const { client } = await start.worker([action], { onSettled: signedWebhook({ url, secret: `${secret}\n` }) });

    const call = { ...request('PLANTED'), key: 'PLANTED', metadata: { chat: 'PLANTED' }, toolCallId: 'call_1' };
    const { operationId } = await client.run(action, call);
    await delivered();

    const state = { status: 'succeeded', effect: 'happened', attempts: 1, needsOperator: false };
    const ids = { operationId, tenant, action: action.name, toolCallId: 'call_1', objectId: provider.objects[0]!.id };
    const message = { type: 'operation.settled', timestamp: expect.stringMatching(/Z$/), data: { ...ids, ...state } };
    expect(received.map(({ body, headers }) => new Webhook(secret).verify(body, headers))).toEqual([message, message]);
    expect(new Set(received.map(({ headers }) => headers['webhook-id'])).size).toBe(1);
    expect(JSON.stringify(received)).not.toContain('PLANTED');

    for (const bad of [undefined, '', 'whsec_c2hvcnQ=', 'not base64, but long enough to pass for it']) {
      expect(() => signedWebhook({ url, secret: bad })).toThrow(/secret: expected whsec_/);
    }
    expect(() => signedWebhook({ url: 'hooks.test/path', secret })).toThrow(/url: expected an http/);
  });
});

test('logs, spans and metrics carry the three identifiers or bounded labels, and no payload', async () => {
  const exporter = new InMemorySpanExporter();
  new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
  start.defer(() => trace.disable());
  const provider = await start.provider();
  const options = { url: provider.url, retry: quickRetry };
  const action = fakeAction({ ...options, name: 'told', contract: { keyRetention: '24h' }, lookup: true });
  const keyless = fakeAction({ ...options, name: 'keyless', contract: 'none' });
  const { lines, logger } = recordingLogger();
  const worker = await start.worker([action, keyless], { logger });
  const { client } = worker;

  provider.script(faults.status(503));
  const call = { ...request('PLANTED'), key: 'PLANTED', toolCallId: 'call_1' };
  const { operationId, objectId } = await client.run(action, call);
  await client.run(action, { ...call, toolCallId: 'call_2' });
  await expect(client.run(action, { ...call, input: { target: 'PLANTED too' } })).rejects.toThrow();
  const requestId = provider.requests[1]!.id;
  provider.script(faults.dropReply());
  await client.run(keyless, request());

  const logged = (fields: object) => expect(lines).toContainEqual(expect.objectContaining({ operationId, ...fields }));
  logged({ level: 30, msg: 'attempt_returned', toolCallId: 'call_1', attempt: 2, requestId, objectId });
  logged({ msg: 'attempt_succeeded', status: 'succeeded', objectId });
  logged({ msg: 'repeat', toolCallId: 'call_2' });
  expect(lines).toContainEqual(expect.objectContaining({ level: 30, msg: 'operator_needed', why: 'no_keys' }));

  const spans = exporter
    .getFinishedSpans()
    .map(({ name, attributes, events, status }) => ({ name, attributes, events, status }));
  const named = (wanted: string) => spans.filter(({ name }) => name === wanted).map(({ attributes }) => attributes);
  const ids = { 'onceward.operation.id': operationId, 'gen_ai.tool.call.id': 'call_1' };
  expect(named('onceward.attempt').slice(0, 2)).toMatchObject([
    { ...ids, 'onceward.attempt': 1, 'error.type': 'uncertain' },
    { ...ids, 'onceward.provider.request.id': requestId, 'onceward.provider.object.id': objectId },
  ]);
  expect(named('onceward.lookup')).toMatchObject([{ ...ids, 'onceward.answer': 'absent' }]);
  expect(named('onceward.run').slice(0, 3)).toMatchObject([
    { ...ids, 'onceward.status': 'succeeded', 'onceward.repeat': false },
    { 'onceward.repeat': true },
    { 'error.type': 'conflict' },
  ]);

  const metrics = await client.metrics();
  expect(metrics.split('\n')).toEqual(
    expect.arrayContaining([
      'onceward_ledger_up 1',
      'onceward_closed_operations_total{action="told",status="succeeded"} 1',
      'onceward_stopped_calls_total{action="told",kind="repeat"} 1',
      'onceward_stopped_calls_total{action="told",kind="conflict"} 1',
      'onceward_attempt_duration_seconds_count{action="told",answer="success"} 1',
      'onceward_attempt_duration_seconds_count{action="told",answer="uncertain"} 1',
      'onceward_open_operations{action="keyless",status="unknown",cause="no_keys"} 1',
      expect.stringMatching(/^onceward_waiting_operations_oldest_seconds{action="keyless",need="decision"} \d/),
    ]),
  );
  expect(metrics).not.toMatch(/op_[0-9a-f]|acme/);
  expect(JSON.stringify([lines, spans, metrics])).not.toContain('PLANTED');
  const alerted = readFileSync(join(ROOT, 'deploy/alerts.yml'), 'utf8').match(/onceward_\w+/g)!;
  for (const name of alerted) expect(metrics).toContain(`# TYPE ${name} `);

  await worker.shutdown();
  const withoutLedger = await client.metrics();
  expect(withoutLedger).toContain('onceward_ledger_up 0');
  expect(withoutLedger).toContain('onceward_attempt_duration_seconds_count');
});
