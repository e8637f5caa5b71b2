import type { Client, Outcome } from 'onceward';
import { fakeAction, faults } from 'onceward/testing';
import type { FakeActionOptions } from '../../src/testing/fake-action';
import { backUp } from '../support/backup';
import { eventTypes, quickRetry, ref, request, until, useFixtures } from '../support/core';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);
const signed = { by: 'ana', reason: "Read the provider's records" };
const inDoubt = { status: 'unknown', effect: 'possible', needsOperator: true, error: { code: 'restored' } };

const workflowOf = ({ operationId }: Outcome) => servers.temporal.client.workflow.getHandle(operationId);

/** The provider has no keys, so any second request makes a second object. */
async function setUp(options: Partial<FakeActionOptions> = {}) {
  const provider = await start.provider({ keyRetention: 'none' });
  const contract = { keyRetention: 'none', settleTime: 0 };
  const action = fakeAction({ url: provider.url, contract, retry: quickRetry, ...options });
  return { provider, action, client: await start.client() };
}

/** Waits until the operation needs an operator and its workflow, with nothing left to do, has been told so. */
async function handedOver(client: Client, outcome: Outcome) {
  await until(async () => (await client.get(ref(outcome))).needsOperator);
  await until(async () => {
    const { raw } = await workflowOf(outcome).describe();
    return !raw.pendingWorkflowTask && !raw.pendingActivities?.length;
  });
}

async function afterNoticing(client: Client, outcome: Outcome) {
  await until(async () => (await eventTypes(client, outcome)).includes('restore_detected'));
  return client.wait({ ...ref(outcome), wait: '60s' });
}

test('an operation that the dump has as unsent is not sent again, whatever became of its workflow', async () => {
  const { provider, action, client } = await setUp();
  const completed = await client.submit(action, request('completed'));
  const running = await client.submit(action, request('running'));
  const terminated = await client.submit(action, request('terminated'));
  const restore = await backUp(servers.settings.databaseUrl);

  provider.misbehave(({ operationId }) => (operationId === completed.operationId ? undefined : faults.dropReply()));
  const worker = await start.worker([action]);
  await Promise.all([workflowOf(completed).result(), handedOver(client, running), handedOver(client, terminated)]);
  await workflowOf(terminated).terminate();
  await worker.shutdown();
  await restore();
  expect(await client.get(ref(completed))).toMatchObject({ status: 'pending', attempts: 0 });

  await start.worker([action]);
  for (const outcome of [completed, running, terminated]) {
    expect(await afterNoticing(client, outcome)).toMatchObject(inDoubt);
    const objectId = provider.objects.find(({ operationId }) => operationId === outcome.operationId)!.id;
    const decided = await client.reconcile({ ...ref(outcome), attempt: 0, decision: 'executed', objectId, ...signed });
    expect(decided).toMatchObject({ status: 'succeeded', objectId });
  }
  expect(provider.requests).toHaveLength(3);
});

test('an operation missing from the dump and claimed again is looked up, from when it was first claimed', async () => {
  let searchable = false;
  const { provider, action, client } = await setUp({
    // As real lookups do, it searches no further back than it is told to.
    async lookup(_input, { operationId, firstSentAt }) {
      const object = provider.objects.find((made) => made.operationId === operationId);
      if (!searchable || !object || object.createdAt < firstSentAt.getTime()) return { found: false };
      return { found: true, objectId: object.id };
    },
  });
  const restore = await backUp(servers.settings.databaseUrl);

  const worker = await start.worker([action]);
  const calls = [request('completed'), request('running')];
  const completed = await client.run(action, calls[0]!);
  provider.script(faults.dropReply());
  await Promise.all([workflowOf(completed).result(), handedOver(client, await client.run(action, calls[1]!))]);
  await worker.shutdown();
  await restore();
  await expect(client.get(ref(completed))).rejects.toMatchObject({ code: 'not_found' });

  searchable = true;
  await start.worker([action]);
  const again = await Promise.all(calls.map((call) => client.run(action, call)));
  expect(again).toMatchObject(provider.objects.map(({ id }) => ({ status: 'succeeded', objectId: id })));
  expect(provider.requests).toHaveLength(2);
});

test('an approval made again sends nothing, and a denial or cancellation does not answer "none"', async () => {
  const { provider, action, client } = await setUp({ needsApproval: () => true });
  const targets = ['approved again', 'approved again while running', 'denied', 'cancelled', 'untouched'];
  const all = await Promise.all(targets.map((target) => client.submit(action, request(target))));
  const [approved, running, denied, cancelled, untouched] = all as [Outcome, Outcome, Outcome, Outcome, Outcome];
  const restore = await backUp(servers.settings.databaseUrl);

  provider.misbehave(({ body }) => (/running|cancelled/.test(body) ? faults.dropReply() : undefined));
  const worker = await start.worker([action]);
  for (const outcome of [approved, running, denied, cancelled]) await client.approve({ ...ref(outcome), by: 'ana' });
  await Promise.all([approved, denied].map((outcome) => workflowOf(outcome).result()));
  await Promise.all([running, cancelled].map((outcome) => handedOver(client, outcome)));
  await worker.shutdown();
  await restore();

  expect(await client.deny({ ...ref(denied), by: 'ana' })).toMatchObject(inDoubt);
  expect(await client.cancel(ref(cancelled))).toMatchObject(inDoubt);
  for (const outcome of [approved, running, untouched]) await client.approve({ ...ref(outcome), by: 'ana' });
  await start.worker([action]);
  for (const outcome of [approved, running]) expect(await afterNoticing(client, outcome)).toMatchObject(inDoubt);

  // It lost nothing, so it is in no doubt.
  expect(await client.wait({ ...ref(untouched), wait: '60s' })).toMatchObject({ status: 'succeeded' });
  expect(provider.requests).toHaveLength(5);
  expect(targets.map((target) => provider.count({ target }))).toEqual([1, 1, 1, 1, 1]);
});

test('"it did not happen", decided again after the resend that it led to was lost, does not take effect', async () => {
  const { provider, action, client } = await setUp({ timeout: '5s' });
  provider.misbehave(() => faults.loseRequest());
  const worker = await start.worker([action]);
  const all = await Promise.all(['resend', 'not_executed'].map((target) => client.run(action, request(target))));
  const restore = await backUp(servers.settings.databaseUrl);

  provider.misbehave();
  const decide = (outcome: Outcome, decision: 'resend' | 'not_executed') =>
    client.reconcile({ ...ref(outcome), attempt: 1, decision, ...signed, wait: '60s' });
  for (const outcome of all) {
    await until(async () => !(await client.explain(ref(outcome))).refusedDecisions.resend);
    expect(await decide(outcome, 'resend')).toMatchObject({ status: 'succeeded', attempts: 2 });
    await workflowOf(outcome).result();
  }
  await worker.shutdown();
  await restore();

  await start.worker([action]);
  await expect(decide(all[0]!, 'resend')).rejects.toMatchObject({ code: 'conflict' });
  await expect(decide(all[1]!, 'not_executed')).rejects.toMatchObject({ code: 'conflict' });
  for (const outcome of all) expect(await afterNoticing(client, outcome)).toMatchObject(inDoubt);
  expect(provider.objects).toHaveLength(2);
});
