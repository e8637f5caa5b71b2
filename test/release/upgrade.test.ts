// A deploy from release 0.1 to today's code, with both versions at work on one ledger and one task queue.
import { rmSync } from 'node:fs';
import type { Client, Outcome } from 'onceward';
import { fakeAction, faults, type FakeProvider } from 'onceward/testing';
import { createDatabase } from '../../src/local/database';
import type { Fault } from '../../src/testing/faults';
import { quickRetry, ref, sql, tenant, until, useFixtures } from '../support/core';
import { createNamespace } from '../support/namespace';
import { buildRelease, startOldClient, startOldWorker, toAction } from '../support/release-0.1';
import type { ActionSpec, AnyClient } from '../support/release-0.1';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);
const by = 'ada';
let folder: string;

beforeAll(() => void (folder = buildRelease()));
afterAll(() => {
  if (folder) rmSync(folder, { recursive: true });
});

/** Starts a worker and a client of 0.1 on a new ledger. Like most users, they name no task queue. */
async function startOldVersion(actions: ActionSpec[]) {
  const database = await createDatabase(servers.settings.databaseUrl);
  start.defer(() => database.drop());
  const settings = { databaseUrl: database.url, temporal: await createNamespace(servers), taskQueue: undefined };
  const options = { folder, settings, actions };
  const [oldWorker, oldClient] = await Promise.all([startOldWorker(options), startOldClient(options)]);
  start.defer(() => Promise.all([oldWorker.stop('SIGKILL'), oldClient.stop('SIGKILL')]));
  return { settings, oldWorker, oldClient };
}

/** Chooses the fault of each write by its target, and by how many writes to that target came before it. */
function misbehave(provider: FakeProvider, choose: (target: string, earlier: number) => Fault | undefined) {
  const counts = new Map<string, number>();
  provider.misbehave(({ kind, body }) => {
    if (kind === 'lookup') return undefined;
    const { target } = JSON.parse(body) as { target: string };
    const earlier = counts.get(target) ?? 0;
    counts.set(target, earlier + 1);
    return choose(target, earlier);
  });
}

const requestFor = (target: string, amount = 100) => ({ tenant, key: target, input: { target, amount } });

async function untilSucceeded(client: Client, outcome: Outcome) {
  await until(async () => (await client.get(ref(outcome))).status === 'succeeded');
}

test('every operation makes one object while today joins 0.1 and takes over from it', async () => {
  // Any second request to `keyless` makes a second object. At `keeping`, a resend under another key does.
  const [keyless, keeping] = [await start.provider({ keyRetention: 'none' }), await start.provider()];
  const retry = { ...quickRetry, maxDelay: 1000, maxAttempts: 1000 };
  const specs: ActionSpec[] = [
    { name: 'blind', url: keyless.url, contract: 'none', approveAbove: 1000, timeout: '5m', retry },
    { name: 'searched', url: keyless.url, contract: 'none', lookup: true, retry },
    { name: 'resent', url: keeping.url, contract: { keyRetention: '24h' }, retry },
    { name: 'keyed', url: keeping.url, contract: { keyRetention: '24h' }, keyed: true, retry },
  ];
  const actions = specs.map((spec) => toAction(fakeAction, spec));
  const [blind, searched, resent, keyed] = [actions[0]!, actions[1]!, actions[2]!, actions[3]!];

  const inFlight = faults.holdBeforeCommit();
  let throttling = true;
  for (const provider of [keyless, keeping]) {
    misbehave(provider, (target, earlier) => {
      if (target === 'awaiting') return undefined;
      if (target === 'in flight') return inFlight;
      if (target === 'backing off') return throttling ? faults.status(429) : undefined;
      if (target.endsWith('retry')) return [faults.status(400), faults.dropReply()][earlier];
      return earlier === 0 ? faults.dropReply() : undefined;
    });
  }

  // 0.1 alone, with work open in every way.
  const { settings, oldWorker, oldClient } = await startOldVersion(specs);
  start.defer(() => inFlight.release());
  const awaiting = await oldClient.run(blind, requestFor('awaiting', 5000));
  const unknown = await oldClient.run(blind, requestFor('unknown'));
  const flying = await oldClient.submit(blind, requestFor('in flight'));
  const backingOff = await oldClient.submit(blind, requestFor('backing off'));
  const failures = new Map<string, Outcome>();
  const rounds = ['together', 'stopping', 'alone'];
  for (const round of rounds) failures.set(round, await oldClient.run(searched, requestFor(`${round} retry`)));
  await inFlight.reached;
  await until(async () => (await oldClient.get(ref(backingOff))).attempts > 1);
  expect([awaiting.status, unknown.status]).toEqual(['awaiting_approval', 'unknown']);
  expect([...failures.values()].map(({ status }) => status)).toEqual(['failed', 'failed', 'failed']);

  const { client } = await start.worker(actions, settings);
  expect((await sql(settings.databaseUrl, 'select from onceward.migrations')).length).toBeGreaterThan(1);

  const wished = ['awaiting', 'unknown', 'in flight', 'backing off'];
  /** Both versions make the same call: at once, and with either one first. */
  async function sendFromBoth(round: string) {
    const ways: Record<string, (from: AnyClient, target: string) => Promise<unknown>> = {
      'key, looked up': (from, target) => from.submit(searched, requestFor(target)),
      'key, resent': (from, target) => from.submit(resent, requestFor(target)),
      turn: (from, target) => turnFor(from, target).call(searched, { target }, { wait: 0 }),
      'keyed turn': (from, target) => turnFor(from, target).call(keyed, { target }, { wait: 0 }),
    };
    const turnFor = (from: AnyClient, id: string) => from.turn({ tenant, conversationId: id, requestId: id });
    const pairs: Promise<unknown[]>[] = [];
    for (const [way, send] of Object.entries(ways)) {
      const [atOnce, oldFirst, newFirst] = [`${round} ${way} 1`, `${round} ${way} 2`, `${round} ${way} 3`];
      wished.push(atOnce, oldFirst, newFirst);
      pairs.push(
        Promise.all([send(oldClient, atOnce), send(client, atOnce)]),
        send(oldClient, oldFirst).then(async (first) => [first, await send(client, oldFirst)]),
        send(client, newFirst).then(async (first) => [first, await send(oldClient, newFirst)]),
      );
    }
    const failed = ref(failures.get(round)!);
    wished.push(`${round} retry`);
    pairs.push(Promise.all([oldClient.retry(failed), client.retry(failed)]));

    const answers = (await Promise.all(pairs)) as [Outcome, Outcome][];
    for (const [one, other] of answers) {
      expect(one.operationId).toMatch(/^op_/);
      expect(other.operationId).toBe(one.operationId);
    }
    return answers.map(([one]) => one);
  }

  for (const outcome of await sendFromBoth('together')) await untilSucceeded(client, outcome);

  // The old worker is told to stop with a round under way, and with its first request still unanswered.
  const underWay = await sendFromBoth('stopping');
  const stopped = oldWorker.stop();
  inFlight.release();
  await stopped;

  // Today's worker alone finishes the workflows that 0.1 began, for a client of either version.
  throttling = false;
  await oldClient.approve({ ...ref(awaiting), by });
  await client.reconcile({ ...ref(unknown), attempt: 1, decision: 'executed', by, reason: 'Seen at the provider' });
  const rest = [...underWay, ...(await sendFromBoth('alone')), awaiting, unknown, flying, backingOff];
  for (const outcome of rest) await untilSucceeded(client, outcome);

  const targets = [...keyless.objects, ...keeping.objects].map(({ target }) => target);
  expect(targets.sort()).toEqual(wished.sort());
  expect((await client.list({ needsOperator: true })).operations).toEqual([]);
  expect(await client.inbox()).toMatchObject({ total: 0 });
  expect((await client.overview()).week.total.operations).toBe(wished.length + failures.size);
  for (const target of wished) {
    const { operations } = await client.list({ search: target.toUpperCase(), status: 'succeeded' });
    expect(operations).toMatchObject([{ target }]);
  }
  expect(await client.verify()).toEqual({ checked: wished.length + failures.size, mismatched: 0, mismatches: [] });
}, 240_000);

test("a 0.1 worker cannot send what today's worker has held for approval", async () => {
  const provider = await start.provider({ keyRetention: 'none' });
  const spec: ActionSpec = { name: 'pay', url: provider.url, contract: 'none' };
  const { settings, oldClient } = await startOldVersion([spec]);
  const action = toAction(fakeAction, spec);

  // Started eagerly, so that today's worker, with its new rule, is the first to see it.
  const today = await start.worker([toAction(fakeAction, { ...spec, approveAbove: 100 })], settings);
  const held = await today.client.run(action, requestFor('large', 99_999));
  expect(held.status).toBe('awaiting_approval');
  await today.shutdown();

  // 0.1 does not know the event that holds it. Whatever it tries to append is refused, and other work goes on.
  await expect(oldClient.cancel(ref(held))).rejects.toMatchObject({
    message: expect.stringContaining('newer_onceward'),
  });
  const client = await start.client(settings);
  await client.recheck({ ...ref(held), by });
  expect(await oldClient.run(action, requestFor('small'))).toMatchObject({ status: 'succeeded' });
  expect(await client.get(ref(held))).toMatchObject({ status: 'awaiting_approval', attempts: 0 });

  await start.worker([action], settings);
  await client.approve({ ...ref(held), by });
  await untilSucceeded(client, held);
  expect(provider.objects.map(({ target }) => target)).toEqual(['small', 'large']);
}, 240_000);
