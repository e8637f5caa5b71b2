import { once } from 'node:events';
import { Client as PgClient } from 'pg';
import { fakeAction, faults } from 'onceward/testing';
import { eventTypes, quickRetry, ref, request, sql, until, useFixtures } from '../support/core';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);

test('one task reaches two worker processes at once: one object', async () => {
  const provider = await start.provider({ keyRetention: 'none' });
  const options = { url: provider.url, contract: 'none' } as const;
  const queues = ['left', 'right'].map((side) => `${start.settings().taskQueue}-${side}`);
  await Promise.all(queues.map((taskQueue) => start.workerProcess({ ...options, taskQueue })));
  const client = await start.client();
  const { operationId } = await client.submit(fakeAction(options), request());

  // Both workers decide to send, and are then held at their appends.
  const { databaseUrl } = servers.settings;
  const gate = new PgClient(databaseUrl);
  await gate.connect();
  await gate.query('begin');
  await gate.query('lock table onceward.events in share mode');
  for (const taskQueue of queues) {
    await servers.temporal.client.workflow.start('operation', {
      workflowId: taskQueue,
      taskQueue,
      args: [{ operationId }],
    });
  }
  const blocked = `select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`;
  await until(async () => (await sql(databaseUrl, blocked)).length === 2);
  await gate.end();

  expect(await client.wait(ref({ operationId }))).toMatchObject({ status: 'succeeded', attempts: 1 });
  await until(async () => (await client.explain(ref({ operationId }))).findings[0]?.layer === 'delivery');
  expect(provider.requests).toHaveLength(1);
});

test('SIGKILL before saving leads to a lookup, a keyed resend or a person, never a blind resend', async () => {
  const [plain, keyed] = await Promise.all([
    start.provider({ keyRetention: 'none' }),
    start.provider({ keyRetention: '24h' }),
  ]);
  const common = { timeout: '8s', retry: quickRetry };
  const searchable = { ...common, name: 'searchable', url: plain.url, contract: 'none', lookup: true } as const;
  const withdrawal = { ...common, name: 'withdrawal', url: plain.url, contract: 'none' } as const;
  const refund = { ...common, name: 'refund', url: keyed.url, contract: { keyRetention: '24h' } };
  const holds = [faults.holdAfterCommit(), faults.holdAfterCommit(), faults.holdAfterCommit()] as const;
  plain.script(holds[0], holds[1]);
  keyed.script(faults.dropReply(), holds[2]);

  const doomed = await start.workerProcess(searchable, withdrawal, { ...refund, sdkResends: true });
  const client = await start.client();
  const actions = [searchable, withdrawal, refund].map(fakeAction);
  const call = request();
  await Promise.all(actions.map((action) => client.submit(action, call)));
  await Promise.all(holds.map(({ reached }) => reached));
  doomed.kill('SIGKILL');
  await start.worker(actions);
  const [found, unknown, resent] = await Promise.all(actions.map((action) => client.run(action, call)));

  expect(await eventTypes(client, found!)).toEqual(['claimed', 'attempt_started', 'attempt_expired', 'lookup_found']);
  // The call comes again, and there is still no way to know.
  expect(unknown).toMatchObject({ status: 'unknown', needsOperator: true, repeat: true, error: { code: 'no_keys' } });
  expect(plain.requests).toHaveLength(2);
  expect(plain.count()).toBe(2);
  // The worker's request, its SDK's resend and the next worker's resend.
  expect(resent).toMatchObject({ status: 'succeeded', attempts: 2 });
  expect(keyed.requests.map(({ key }) => key)).toEqual(Array(3).fill(resent!.operationId));
  expect(keyed.count()).toBe(1);
});

test('SIGTERM lets requests in flight finish and be recorded, in local and regular activities', async () => {
  const provider = await start.provider({ keyRetention: 'none' });
  const options = { url: provider.url, contract: 'none', retry: quickRetry } as const;
  const worker = await start.workerProcess(options);
  const client = await start.client();
  const [second, first] = [faults.holdAfterCommit(), faults.holdAfterCommit()];
  provider.script(faults.status(429), second, first);

  const retried = await client.submit(fakeAction(options), request());
  await second.reached;
  const fresh = await client.submit(fakeAction(options), request());
  await first.reached;
  const exited = once(worker, 'exit');
  worker.kill('SIGTERM');
  setTimeout(() => [first, second].forEach((hold) => hold.release()), 1000);

  expect(await exited).toEqual([0, null]);
  expect(await client.get(ref(retried))).toMatchObject({ status: 'succeeded', attempts: 2 });
  expect(await client.get(ref(fresh))).toMatchObject({ status: 'succeeded', attempts: 1 });
  expect(provider.count()).toBe(2);
});

test('dropped database connections crash nothing and lose no success', async () => {
  const provider = await start.provider({ keyRetention: 'none' });
  const options = { url: provider.url, contract: 'none' } as const;
  const worker = await start.workerProcess(options);
  const client = await start.client();
  const hold = faults.holdAfterCommit();
  provider.script(hold);

  const running = client.run(fakeAction(options), request());
  await hold.reached;
  const dropped = await sql(
    servers.settings.databaseUrl,
    `select pg_terminate_backend(pid) from pg_stat_activity where datname = current_database() and application_name = 'onceward'`,
  );
  hold.release();

  expect(dropped.length).toBeGreaterThan(1);
  expect(await running).toMatchObject({ status: 'succeeded', attempts: 1 });
  expect(worker.exitCode).toBeNull();
  expect(provider.requests).toHaveLength(1);
});

test('the sweeper runs what was accepted with Temporal down, and what lost its workflow or its signal', async () => {
  const provider = await start.provider();
  const action = fakeAction({
    url: provider.url,
    contract: 'none',
    needsApproval: ({ input }) => input.target === 'signal',
  });
  const client = await start.client();
  // A port that this test held a moment ago stands for a Temporal that is down.
  const gone = await start.provider();
  gone.refuseConnections();
  const cutOff = await start.client({ temporal: { address: new URL(gone.url).host } });

  const unstarted = await cutOff.submit(action, request('down'));
  expect(unstarted).toMatchObject({ status: 'pending', effect: 'possible' });
  const terminated = await client.submit(action, request('terminated'));
  const workflow = (id: string) => servers.temporal.client.workflow.getHandle(id);
  await until(() =>
    workflow(terminated.operationId)
      .terminate()
      .catch(() => false),
  );
  const unsignalled = await client.submit(action, request('signal'));
  await start.worker([action]);
  await until(async () =>
    (await workflow(unsignalled.operationId).fetchHistory()).events!.some((e) => e.timerStartedEventAttributes),
  );
  await cutOff.approve({ ...ref(unsignalled), by: 'ada' });

  for (const outcome of [unstarted, terminated, unsignalled]) {
    expect(await client.wait({ ...ref(outcome), wait: '60s' })).toMatchObject({ status: 'succeeded', attempts: 1 });
  }
  expect(provider.count()).toBe(3);
});
