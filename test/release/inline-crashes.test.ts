import { randomUUID } from 'node:crypto';
import { NoEffectError, protect } from 'onceward';
import { fakeAction, faults } from 'onceward/testing';
import { Workflows } from '../../src/client/temporal/workflows';
import { backUp } from '../support/backup';
import { startCommand } from '../support/command';
import { eventTypes, quickRetry, ref, request, until, useFixtures, workflowEnd } from '../support/core';
import type { InlineProcess } from '../support/inline-process';
import { waitForTemporal } from '../support/patient-callers';
import { useServers } from '../support/servers';
import { startService } from '../support/service';

const servers = useServers();
const start = useFixtures(servers);

const POINTS = ['before the send', 'after the send', 'before the record'];

test.each([
  ['with Temporal and a worker', undefined, true],
  ['with Temporal and no worker', undefined, false],
  ['without Temporal, beside a worker', false, true],
  ['with PostgreSQL alone', false, false],
] as const)('kill -9 of an inline caller %s never makes a second object', async (_name, temporal, hasWorker) => {
  const tenant = randomUUID();
  const plain = await start.provider({ keyRetention: 'none' });
  const keyed = await start.provider({ keyRetention: '24h' });
  const common = { timeout: '4s', retry: quickRetry };
  const options = [
    { ...common, name: 'plain', url: plain.url, contract: 'none' } as const,
    { ...common, name: 'keyed', url: keyed.url, contract: { keyRetention: '24h' } },
  ];
  const actions = options.map(fakeAction);
  for (const provider of [plain, keyed]) {
    provider.misbehave(({ body }) => (body.includes('after the send') ? faults.neverAnswer() : undefined));
  }
  if (hasWorker) await start.worker(actions);
  const client = await start.client({ inline: true, temporal: temporal ?? servers.settings.temporal });

  const settings: InlineProcess = { actions: options, targets: POINTS, tenant, temporal };
  const script = require.resolve('../support/inline-process');
  const doomed = startCommand([process.execPath, '--import', 'tsx', script, JSON.stringify(settings)], {
    env: { ...servers.env, ONCEWARD_TASK_QUEUE: start.settings().taskQueue },
  });
  start.defer(() => doomed.signal('SIGKILL'));
  await doomed.printed(/(stopped before.*){4}/s);
  await until(() => plain.count() + keyed.count() === 4);
  await doomed.signal('SIGKILL');
  for (const provider of [plain, keyed]) provider.misbehave();

  // A worker resends under the key. With none, whoever asks still finds the doubt.
  const { operations } = await client.list({ tenant });
  expect(operations).toHaveLength(6);
  for (const operation of operations) {
    const status = hasWorker && operation.action === 'keyed' ? 'succeeded' : 'unknown';
    await until(async () => (await client.get(operation)).status === status);
  }

  for (const target of POINTS) {
    const call = { tenant, key: target, input: { target }, wait: '60s' };
    expect(await Promise.all(actions.map((action) => client.run(action, call)))).toMatchObject([
      { status: 'unknown', needsOperator: true, attempts: 1, repeat: true },
      { status: 'succeeded', attempts: 2, repeat: true },
    ]);
  }
  expect(POINTS.map((target) => plain.count({ target }))).toEqual([0, 1, 1]);
  expect(POINTS.map((target) => keyed.count({ target }))).toEqual([1, 1, 1]);
});

const inDoubt = { status: 'unknown', needsOperator: true, error: { code: 'restored' } };

/** Runs a call inline, restores a dump from before it was sent, and runs it again. */
async function runAcrossRestore({ inDump, hasWorker }: { inDump: boolean; hasWorker: boolean }) {
  waitForTemporal(start);
  const provider = await start.provider({ keyRetention: 'none' });
  const action = fakeAction({ url: provider.url, contract: 'none', timeout: '3s' });
  const client = await start.client({ inline: true });
  const call = request();
  if (inDump) await client.submit(action, call);
  const restore = await backUp(servers.settings.databaseUrl);

  const first = await client.run(action, call);
  await workflowEnd(servers, first);
  await restore();
  if (hasWorker) await start.worker([action]);
  return { first: first.status, again: await client.run(action, call), objects: provider.count() };
}

const noticed = { first: 'succeeded', again: inDoubt, objects: 1 };

test.each([
  ['lacks the operation, with no worker', false, false],
  ['lacks the operation, with a worker', false, true],
  ['has the operation as unsent, with no worker', true, false],
  ['has the operation as unsent, with a worker', true, true],
])('an inline caller notices a restored ledger that %s', async (_name, inDump, hasWorker) => {
  expect(await runAcrossRestore({ inDump, hasWorker })).toMatchObject(noticed);
});

test('a worker that starts after a restore does not resend what a caller had sent inline', async () => {
  waitForTemporal(start);
  const provider = await start.provider({ keyRetention: 'none' });
  const action = fakeAction({ url: provider.url, contract: 'none', timeout: '3s' });
  const client = await start.client({ inline: true });
  const call = request();
  const { operationId } = await client.submit(action, call);
  const restore = await backUp(servers.settings.databaseUrl);
  await client.run(action, call);
  await restore();

  await start.worker([action]);
  expect(await client.wait({ tenant: call.tenant, operationId })).toMatchObject(inDoubt);
  expect(provider.count()).toBe(1);
});

test('a restore that forgets only the answer is noticed, so what the caller was told has failed is not sent', async () => {
  waitForTemporal(start);
  const provider = await start.provider({ keyRetention: '24h' });
  const options = { url: provider.url, contract: { keyRetention: '24h' }, timeout: '5s', retry: quickRetry };
  let restore!: () => Promise<unknown>;
  const declined = fakeAction({
    ...options,
    async execute() {
      restore = await backUp(servers.settings.databaseUrl);
      throw new NoEffectError('The card was declined');
    },
  });
  const client = await start.client({ inline: true });
  const first = await client.run(declined, request());
  await workflowEnd(servers, first);
  await restore();

  await start.worker([fakeAction(options)]);
  const after = await client.wait({ ...ref(first), wait: '60s' });
  expect({ first: first.status, after, objects: provider.count() }).toMatchObject({
    first: 'failed',
    after: inDoubt,
    objects: 0,
  });
});

test('a remote caller is not told to send what a restored ledger has forgotten', async () => {
  waitForTemporal(start);
  const service = await startService(await start.client(), []);
  start.defer(service.stop);
  const agent = await service.as('agent', 'bot');
  const ask = async (attemptId: string) =>
    (await agent.post('/v1/attempts', { attemptId, action: 'refund' }, { 'idempotency-key': 'return-1042' })).body;
  const restore = await backUp(servers.settings.databaseUrl);

  expect(await ask('first')).toMatchObject({ send: true });
  await agent.post('/v1/attempts/first/report', { answer: 'succeeded' });
  await restore();
  for (const attemptId of ['second', 'second', 'third']) {
    expect(await ask(attemptId)).toMatchObject({ send: false, ...inDoubt });
  }
});

test('a call that closes with no attempt leaves a running workflow to notice the restore', async () => {
  waitForTemporal(start);
  const client = await start.client();
  const service = await startService(client, []);
  start.defer(service.stop);
  const agent = await service.as('agent', 'bot');
  const ask = async (attemptId: string) => {
    const body = { attemptId, action: 'payout', timeout: '3s' };
    return (await agent.post('/v1/attempts', body, { 'idempotency-key': 'payout-7' })).body;
  };
  const restore = await backUp(servers.settings.databaseUrl);
  const permit = await ask('sent');
  await restore();

  await client.pause({ action: 'payout', by: 'ada', force: true });
  // As if Temporal did not answer this call in time.
  const reading = jest.spyOn(Workflows.prototype, 'lastSeen').mockRejectedValueOnce(new Error('No answer'));
  start.defer(() => reading.mockRestore());
  expect([permit, await ask('paused')]).toMatchObject([{ send: true }, { send: false, attempts: 0 }]);
  await start.worker([fakeAction({ url: 'unused', contract: 'none' })]);
  await until(async () => (await eventTypes(client, permit)).includes('restore_detected'), 30_000);
  expect(await client.get(ref(permit))).toMatchObject({ status: 'unknown', effect: 'possible', needsOperator: true });
});

test('a paused repeat of what a restored ledger has forgotten is not told that nothing happened', async () => {
  waitForTemporal(start);
  const client = await start.client();
  const service = await startService(client, []);
  start.defer(service.stop);
  const agent = await service.as('agent', 'bot');
  let sent = 0;
  const remote = async (attemptId = randomUUID()) => {
    const { body } = await agent.post('/v1/attempts', { attemptId, action: 'wire' }, { 'idempotency-key': 'wire-1' });
    if (!body.send) return body;
    sent++;
    return (await agent.post(`/v1/attempts/${attemptId}/report`, { answer: 'succeeded' })).body;
  };
  const wrapped = () => {
    const turn = client.turn({ tenant: 'acme', conversationId: 'chat', requestId: 'message' });
    return protect(turn, { mail: async (_input: object) => ++sent }).mail({});
  };
  const restore = await backUp(servers.settings.databaseUrl);
  await Promise.all([remote(), wrapped()]);
  await restore();

  const doubt = { status: 'unknown', effect: 'possible' };
  const scopes = ['wire', 'mail'].map((action) => ({ action, by: 'ada', force: true }));
  for (const scope of scopes) await client.pause(scope);
  const paused = [await remote(), await wrapped()];
  for (const scope of scopes) await client.resume(scope);
  const resumed = [await remote(), await wrapped()];
  expect({ paused, resumed, sent }).toMatchObject({ paused: [doubt, doubt], resumed: [doubt, doubt], sent: 2 });
});
