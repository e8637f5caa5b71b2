import { Client as PgClient, Pool } from 'pg';
import pino from 'pino';
import type { Action, Client } from 'onceward';
import { fakeAction } from 'onceward/testing';
import { ref, request, until, useFixtures } from '../support/core';
import { ownLedger } from '../support/ledger';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);

async function runAll(calls: [Client, Action][], wait: string) {
  const outcomes = await Promise.all(calls.map(([client, action]) => client.run(action, { ...request(), wait })));
  return outcomes.map(({ status }) => status);
}

async function connect(databaseUrl = servers.settings.databaseUrl) {
  const tx = new PgClient(databaseUrl);
  await tx.connect();
  start.defer(() => tx.end());
  return tx;
}

describe('one namespace', () => {
  test.each([
    ['the default queue', () => ({ taskQueue: undefined })],
    ['a queue that both name', () => ({})],
  ])('serves two deployments with a database each, on %s', async (_, queue) => {
    const provider = await start.provider();
    const action = fakeAction({ url: provider.url, contract: 'none' });
    const [ours, theirs] = [(await ownLedger(start)).settings, (await ownLedger(start)).settings];
    const client = await start.client({ ...ours, ...queue() });
    const other = await start.worker([action], { ...theirs, ...queue() });

    // Their worker is the only one up, so on a shared queue it gets all of our workflows.
    const waiting = await Promise.all([1, 2, 3].map(() => client.submit(action, request())));
    expect(await runAll([[other.client, action]], '30s')).toEqual(['succeeded']);
    await start.worker([action], { ...ours, ...queue() });

    const outcomes = await Promise.all(waiting.map((outcome) => client.wait({ ...ref(outcome), wait: '45s' })));
    expect(outcomes.map(({ status }) => status)).toEqual(['succeeded', 'succeeded', 'succeeded']);
    expect(provider.count()).toBe(4);
  });

  test('serves two services with different actions on one queue, each at its first stall', async () => {
    const provider = await start.provider();
    const [billing, mail] = ['billing', 'mail'].map((name) =>
      fakeAction({ url: provider.url, contract: 'none', name }),
    );
    const ledger = await ownLedger(start);
    const warnings: string[] = [];
    const logger = pino({ level: 'warn' }, { write: (line) => void warnings.push(line) });
    const { client } = await start.worker([billing!], { ...ledger.settings, logger });
    const waiting = await Promise.all([1, 2, 3, 4].map(() => client.submit(mail!, request())));
    await until(() => warnings.filter((line) => line.includes('unknown_action')).length === 4);

    // After a long stall the workflow's own next try is minutes away, and may go to the same worker again.
    await ledger.query(`create or replace function onceward.now() returns timestamptz language sql
      as $$select clock_timestamp() + '20min'$$`);
    for (const { operationId } of waiting) {
      await until(async () => {
        const { events } = await servers.temporal.client.workflow.getHandle(operationId).fetchHistory();
        return Number(events!.at(-1)!.timerStartedEventAttributes?.startToFireTimeout?.seconds) > 100;
      });
    }

    await start.worker([mail!], ledger.settings);
    const outcomes = await Promise.all(waiting.map((outcome) => client.wait(ref(outcome))));
    expect(outcomes).toMatchObject(waiting.map(() => ({ status: 'succeeded', attempts: 1 })));
    expect(
      await runAll(
        [billing!, mail!].map((action) => [client, action]),
        '30s',
      ),
    ).toEqual(['succeeded', 'succeeded']);
    expect(provider.count()).toBe(6);
    await servers.temporal.client.workflow.getHandle(waiting[0]!.operationId).result();
  });
});

describe("a caller's transaction", () => {
  test('cannot be a pool, whose claim would outlive the rollback', async () => {
    const provider = await start.provider();
    const action = fakeAction({ url: provider.url, contract: 'none', name: 'pooled' });
    const client = await start.client();
    const pool = new Pool({ connectionString: servers.settings.databaseUrl });
    start.defer(() => pool.end());

    await expect(client.submit(action, { ...request(), tx: pool as never })).rejects.toMatchObject({
      code: 'invalid_input',
      message: expect.stringMatching(/tx: .*not a pool/),
    });
    expect((await client.list({ action: 'pooled' })).operations).toEqual([]);

    const tx = await pool.connect();
    expect(await client.submit(action, { ...request(), tx }).finally(() => tx.release())).toMatchObject({
      repeat: false,
    });
  });

  test.each(['commit', 'rollback'])('keeps only the repeats of its key waiting, until its %s', async (end) => {
    const provider = await start.provider();
    const action = fakeAction({ url: provider.url, contract: 'none' });
    const { client } = await start.worker([action]);
    const tx = await connect();
    const call = request();
    await tx.query('begin');
    await client.submit(action, { ...call, tx });

    let answered = 0;
    const repeats = Array.from({ length: 30 }, () =>
      client
        .run(action, call)
        .catch((error) => error)
        .finally(() => answered++),
    );
    const others = await client.run(action, { ...request(), tenant: 'other' }).catch((error) => error);
    const waited = answered === 0;
    await tx.query(end);

    expect([others.status, waited]).toEqual(['succeeded', true]);
    const outcomes = await Promise.all(repeats);
    expect(outcomes).toMatchObject(outcomes.map(() => ({ status: 'succeeded' })));
    expect(provider.count({ target: call.input.target })).toBe(1);
  });

  test('is logged and counted only if it commits', async () => {
    const provider = await start.provider();
    const action = fakeAction({ url: provider.url, contract: 'none' });
    const lines: { msg: string; operationId: string }[] = [];
    const logger = pino({ level: 'info' }, { write: (line) => void lines.push(JSON.parse(line)) });
    const { client } = await start.worker([action], { logger });
    const tx = await connect();

    await tx.query('begin');
    await client.submit(action, { ...request(), tx });
    await tx.query('rollback; begin');
    const kept = await client.submit(action, { ...request(), tx });
    await tx.query('commit');
    await client.wait(ref(kept));

    await until(() => lines.some(({ msg }) => msg === 'attempt_succeeded'));
    expect(lines.filter(({ msg }) => msg === 'claimed')).toMatchObject([{ operationId: kept.operationId }]);
    expect(await client.metrics()).toContain('onceward_events_total{action="create_object",type="claimed"} 1\n');
  });
});

test('a ledger that turns read-only leaves no retry loop behind for each failed fence, and loses nothing', async () => {
  const ledger = await ownLedger(start);
  const provider = await start.provider();
  const database = new URL(ledger.settings.databaseUrl).pathname.slice(1);
  const admin = await connect(ledger.settings.databaseUrl);
  const setReadOnly = (on: boolean) =>
    admin.query(`alter database "${database}" set default_transaction_read_only = ${on};
      select pg_terminate_backend(pid) from pg_stat_activity where datname = '${database}' and pid <> pg_backend_pid()`);

  let fences = 0;
  const action = fakeAction({
    url: provider.url,
    contract: 'none',
    prepare: async () => void (++fences === 1 && (await setReadOnly(true))),
  });
  const warnings: string[] = [];
  const logger = pino({ level: 'warn' }, { write: (line) => void warnings.push(line) });
  const { client } = await start.worker([action], { ...ledger.settings, logger });
  const outcome = await client.submit(action, request());
  await until(() => fences >= 3);
  // Before the connections are ended again: a fence that is cut off may have committed, and is rightly recorded as unsent.
  expect(warnings.filter((line) => line.includes('Recording failed'))).toEqual([]);
  await setReadOnly(false);

  await until(() => provider.count() === 1);
  expect(await client.wait(ref(outcome))).toMatchObject({ status: 'succeeded', attempts: 1 });
});
