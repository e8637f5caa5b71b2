import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { fakeAction, faults } from 'onceward/testing';
import { createDatabase } from '../../src/local/database';
import { postgresBin } from '../../src/local/programs';
import { eventTypes, ref, request, sql, tenant, until, useFixtures } from '../support/core';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);
const by = 'ada';

const SIZE = Number(process.env.OUTAGE_SIZE ?? 40);
const PATIENCE = 60_000 + SIZE * 1000;
const HOUR = 3_600_000;

test(
  `an outage leaves ${SIZE} operations unknown, and recheck resends only where the key still protects`,
  async () => {
    const databaseUrl = await ownDatabase();
    let skipped = 0;
    const kinds = [
      { name: 'live_key', keyRetention: '24h', lookup: false },
      { name: 'expired_key', keyRetention: '1h', lookup: false },
      { name: 'no_key', keyRetention: 'none', lookup: false },
      { name: 'no_key_with_lookup', keyRetention: 'none', lookup: true },
    ];
    const groups = await Promise.all(
      kinds.map(async ({ name, keyRetention, lookup }) => {
        const provider = await start.provider({ keyRetention, now: () => Date.now() + skipped });
        // Every second write takes effect, and none says so.
        provider.misbehave(() => faults.status(503, { commit: provider.requests.length % 2 === 0 }));
        const contract = keyRetention === 'none' ? 'none' : { keyRetention };
        return {
          provider,
          action: fakeAction({
            name,
            url: provider.url,
            contract,
            lookup,
            retry: { maxAttempts: 1, initialDelay: 200 },
          }),
        };
      }),
    );
    const [live, expired, keyless, searchable] = groups.map(({ provider }) => provider);
    const actions = groups.map(({ action }) => action);
    const { client } = await start.worker(actions, { databaseUrl });
    const each = SIZE / kinds.length;
    const matching = async (filter: object) => (await client.list({ ...filter, limit: 1000 })).operations;
    const reaches = (count: number, filter: object) =>
      until(async () => (await matching(filter)).length === count, PATIENCE);

    await Promise.all(Array.from({ length: SIZE }, (_, n) => client.submit(actions[n % kinds.length]!, request())));
    await reaches(SIZE, { status: 'unknown', needsOperator: true });

    await client.pause({ action: 'live_key', by });
    skipped = 2 * HOUR;
    await sql(
      databaseUrl,
      `create or replace function onceward.now() returns timestamptz language sql
       as $$select clock_timestamp() + interval '2 hours'$$`,
    );
    const late = ref(await client.submit(actions[0]!, request()));
    await until(async () => (await client.get(late)).error?.code === 'paused', PATIENCE);
    expect(live!.requests).toHaveLength(each);

    for (const { provider } of groups) provider.misbehave();
    expect(await client.resume({ action: 'live_key' })).toMatchObject({ woken: 1, stillPaused: [] });
    const began = performance.now();
    const counts = await client.recheck({ status: 'unknown', by });
    const returned = performance.now();
    // A routine lookup may have found its object just before.
    expect(counts.rechecked).toBeGreaterThanOrEqual(each * 1.5);
    expect(counts.needDecision).toBe(2 * each);
    await reaches(each * 1.5 + 1, { status: 'succeeded' });
    await reaches(each * 2.5, { status: 'unknown', needsOperator: true });
    if (process.env.OUTAGE_SIZE) {
      const [call, all] = [returned - began, performance.now() - began].map(Math.round);
      process.stderr.write(`recheck of ${SIZE} returned in ${call} ms; all were at rest after ${all} ms\n`);
    }

    expect(live!.requests).toHaveLength(2 * each + 1);
    expect(new Set(live!.requests.map(({ key }) => key)).size).toBe(each + 1);
    expect(new Set(live!.objects.map(({ target }) => target)).size).toBe(each + 1);
    expect(live!.count()).toBe(each + 1);
    for (const provider of [expired!, keyless!, searchable!]) {
      expect([provider.requests.length, provider.count()]).toEqual([each, each / 2]);
    }
    const whyNoRecheck = async (action: string) =>
      (await client.explain(ref((await matching({ action }))[0]!))).refused.recheck;
    expect(await whyNoRecheck('expired_key')).toContain('may have forgotten the key');
    expect(await whyNoRecheck('no_key')).toContain('has no idempotency keys');
    expect(await client.verify()).toEqual({ checked: SIZE + 1, mismatched: 0, mismatches: [] });
  },
  3 * PATIENCE,
);

test('a pause holds one tenant or all, spends no attempt, and is never made of a misspelling', async () => {
  const provider = await start.provider();
  const action = fakeAction({ url: provider.url, contract: 'none' });
  const { client } = await start.worker([action]);
  const scope = { action: action.name };
  await client.run(action, request());

  await expect(client.pause({ action: 'create_objet', by })).rejects.toThrow(/Nothing was recorded.*create_object/);
  await expect(client.pause({ ...scope, tenant: 'acmee', by })).rejects.toMatchObject({ code: 'not_found' });
  await expect(client.pause({ ...scope, tenant: undefined, by })).rejects.toMatchObject({ code: 'invalid_input' });
  expect(await client.pauses()).toEqual([]);

  const first = { ...scope, tenant, by, since: (await client.pause({ ...scope, tenant, by })).since };
  expect(await client.pause({ ...scope, tenant, by: 'grace' })).toMatchObject({ ...first, change: 'none' });
  const held = ref(await client.submit(action, request()));
  expect(await client.run(action, { ...request(), tenant: 'other' })).toMatchObject({ status: 'succeeded' });
  await until(async () => (await client.get(held)).error?.code === 'paused');

  await expect(client.resume(scope)).rejects.toThrow(/no pause of create_object for all tenants.*tenant acme/);
  await client.pause({ ...scope, by });
  expect(await client.resume(scope)).toMatchObject({ woken: 0, stillPaused: [first] });
  expect(await client.get(held)).toMatchObject({ status: 'pending', attempts: 0 });

  expect(await client.resume({ ...scope, tenant })).toMatchObject({ woken: 1, stillPaused: [] });
  expect(await client.wait(held)).toMatchObject({ status: 'succeeded', attempts: 1 });
  expect(provider.requests).toHaveLength(3);
  await expect(client.recheck({ ...held, by })).rejects.toMatchObject({ code: 'conflict' });
  await expect(client.recheck({ ...held, tenant: 'other', by })).rejects.toMatchObject({ code: 'not_found' });
});

test('two operators race over the same rows, and what each is told is what the provider got', async () => {
  const provider = await start.provider();
  const link = ({ target }: { target: string }) => `https://provider.test/${target}`;
  const action = fakeAction({ name: 'raced', url: provider.url, contract: 'none', needsApproval: () => true, link });
  const links: unknown[] = [];
  const { client } = await start.worker([action], { onSettled: (operation) => links.push(operation.link?.url) });
  const targets = ['a', 'b', 'c', 'd'];
  const operationIds: string[] = [];
  for (const target of targets) operationIds.push((await client.run(action, request(target))).operationId);

  const [approvals, denials] = await Promise.all([
    client.batch({ command: 'approve', operationIds, by }),
    client.batch({ command: 'deny', operationIds, by: 'grace' }),
  ]);
  for (const [at, operationId] of operationIds.entries()) {
    await client.wait({ tenant, operationId });
    const told = [approvals.results[at]!.change, denials.results[at]!.change];
    expect(told).toEqual(provider.count({ target: targets[at] }) === 1 ? ['recorded', 'none'] : ['none', 'recorded']);
  }
  await until(() => links.length === targets.length);
  expect(links.sort()).toEqual(targets.map((target) => link({ target })));
});

test('after a restore from pg_dump, recheck finds what the ledger lost and sends nothing', async () => {
  const provider = await start.provider({ keyRetention: 'none' });
  const action = fakeAction({
    url: provider.url,
    contract: { keyRetention: 'none', settleTime: 0 },
    timeout: '2s',
    needsApproval: ({ input }) => input.target === 'approved',
  });
  const [original, restored] = [await ownDatabase(), await ownDatabase()];
  const before = await start.worker([action], { databaseUrl: original });
  const approved = ref(await before.client.run(action, request('approved')));
  provider.script(faults.loseRequest());
  const resent = ref(await before.client.run(action, request('resent')));

  const bin = await postgresBin();
  const backup = execFileSync(join(bin, 'pg_dump'), [original]);

  await before.client.approve({ ...approved, by });
  await until(async () => !(await before.client.explain(resent)).refusedDecisions.resend);
  await before.client.reconcile({ ...resent, attempt: 1, decision: 'resend', by, reason: 'not there' });
  const laterCall = request('later');
  const later = ref(await before.client.run(action, laterCall));
  for (const { operationId } of [approved, resent, later]) {
    await servers.temporal.client.workflow.getHandle(operationId).result();
  }
  await before.shutdown();
  expect([provider.requests.length, provider.count()]).toEqual([4, 3]);

  execFileSync(join(bin, 'psql'), ['--quiet', '--set=ON_ERROR_STOP=1', restored], { input: backup });
  const { client } = await start.worker([action], { databaseUrl: restored });
  await client.submit(action, laterCall);
  expect(await client.recheck({ by })).toMatchObject({ matched: 3, needDecision: 1 });

  for (const operation of [approved, resent, later]) {
    await until(async () => (await eventTypes(client, operation)).includes('restore_detected'));
    expect(await client.get(operation)).toMatchObject({ status: 'unknown', error: { code: 'restored' } });
  }
  expect(provider.requests).toHaveLength(4);
});

async function ownDatabase() {
  const database = await createDatabase(servers.settings.databaseUrl);
  start.defer(() => database.drop());
  return database.url;
}
