/* eslint-disable @typescript-eslint/no-explicit-any -- what another release answers has no type here */
// Release 0.2 fills a ledger, today's code migrates it, and both then go on side by side. Each test has its own tenant.
import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { Client as PgClient } from 'pg';
import { createClient, protect, type Client, type SavedTurn } from 'onceward';
import type { TurnOptions } from '../../src/agents/turns/turn-state';
import { faults, startFakeProvider, type FakeProvider } from 'onceward/testing';
import { silent, sql, until } from '../support/core';
import { buildRelease } from '../support/release-0.1';
import { useServers } from '../support/servers';
import type { Job } from '../support/tools-of-0.2';

const servers = useServers();
let [folder, child, provider, client] = [] as unknown as [string, ChildProcess, FakeProvider, Client];
const before: Record<string, any> = {};

const turnOf = (tenant: string, requestId = 'first', conversationId = 'chat') => ({
  tenant,
  actor: 'ada',
  conversationId,
  requestId,
});
const order = (orderId: number, reason = 'Broken') => ({ orderId, reason });
const made = (tenant: string) => provider.objects.filter(({ target }) => target === tenant).map(({ note }) => note);
const refused = { status: 'refused', effect: 'none' };

async function old(job: Job): Promise<any> {
  child.send(job);
  return (await once(child, 'message'))[0];
}

function today(options: TurnOptions | SavedTurn, input: ReturnType<typeof order>, history?: unknown[]): Promise<any> {
  async function refund({ orderId }: typeof input) {
    const body = JSON.stringify({ target: options.tenant, note: `${orderId}` });
    const response = await fetch(`${provider.url}/objects`, { method: 'POST', body });
    if (!response.ok) throw new Error(`The shop answered ${response.status}`);
    return response.json();
  }
  return protect(client.turn(options), { refund }).refund(input, { history }).catch(String);
}

const latestOf = async (tenant: string) => ({
  tenant,
  operationId: (await client.list({ tenant })).operations[0]!.operationId,
});

/** Migrates while another transaction takes two tables' locks in the opposite order. */
async function despiteDeadlock(migrate: () => Promise<Client>) {
  const { databaseUrl } = servers.settings;
  const rival = new PgClient(databaseUrl);
  await rival.connect();
  await rival.query("begin; set local deadlock_timeout = '1min'; select from onceward.operations");
  const migrating = migrate();
  const waiting = `select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`;
  await until(async () => (await sql(databaseUrl, waiting)).length > 0);
  await Promise.all([migrating, rival.query('select from onceward.turns; commit').finally(() => rival.end())]);
  return migrating;
}

beforeAll(async () => {
  folder = buildRelease('0.2');
  provider = await startFakeProvider();
  const { databaseUrl } = servers.settings;
  child = fork(require.resolve('../support/tools-of-0.2'), [databaseUrl, provider.url], {
    cwd: folder,
    execArgv: ['--import', 'tsx'],
  });
  await once(child, 'message');

  provider.script(faults.dropReply());
  for (const tenant of ['doubt', 'unreported', 'reported', 'paused']) {
    const finish = tenant === 'doubt' || tenant === 'reported';
    before[tenant] = await old({ turn: turnOf(tenant), input: order(1), toolCallId: 'call_0', finish });
  }
  client = await despiteDeadlock(() => createClient({ databaseUrl, temporal: false, logger: silent }));
});

afterAll(async () => {
  child.kill();
  await Promise.all([client.close(), provider.stop()]);
  rmSync(folder, { recursive: true });
});

describe('what 0.2 stored', () => {
  test('opens whole, though the migration met a deadlock', async () => {
    expect(await client.verify()).toMatchObject({ checked: 4, mismatched: 0 });
    expect(await client.get(await latestOf('reported'))).toMatchObject({
      status: 'succeeded',
      result: before.reported.output,
    });
  });

  test('a doubt has no identifiers, so it holds the whole tool in its chat and nothing in another, until it is settled', async () => {
    expect(await today(turnOf('doubt', 'second'), order(2))).toMatchObject({
      ...refused,
      earlier: { status: 'unknown' },
    });
    await today(turnOf('doubt', 'elsewhere', 'other chat'), order(3));
    const decision = { attempt: 1, decision: 'executed', by: 'ops', reason: 'Seen' } as const;
    await client.reconcile({ tenant: 'doubt', operationId: before.doubt.output.operationId, ...decision });
    expect(await today(turnOf('doubt'), order(1))).toMatchObject({ status: 'succeeded', repeat: true });
    expect(made('doubt')).toEqual(['1', '3']);
  });

  test('a success that was never reported holds a regenerated run and "try again"', async () => {
    const answers = [await today(turnOf('unreported'), order(2)), await today(turnOf('unreported', 'again'), order(1))];
    expect([answers, made('unreported')]).toMatchObject([[{ reason: 'conflict' }, { reason: 'held' }], ['1']]);
  });

  test('one that was reported is a repeat in its request, and holds no other', async () => {
    expect(await today(turnOf('reported'), order(1))).toMatchObject({ repeat: true, result: before.reported.output });
    await today(turnOf('reported', 'second'), order(1));
    expect(made('reported')).toEqual(['1', '1']);
  });

  test('a turn that it saved goes on', async () => {
    await today(before.paused.saved, order(1, 'And the postage'));
    expect(made('paused')).toEqual(['1', '1']);
  });
});

describe('beside a process of 0.2', () => {
  test('each holds the doubts of the other', async () => {
    provider.script(faults.dropReply(), faults.dropReply());
    await today(turnOf('ours'), order(1));
    await old({ turn: turnOf('theirs'), input: order(1) });
    expect((await old({ turn: turnOf('ours', 'again'), input: order(1, 'Damaged') })).output).toMatchObject(refused);
    expect(await today(turnOf('theirs', 'again'), order(1, 'Damaged'))).toMatchObject(refused);
    expect([made('ours'), made('theirs')]).toEqual([['1'], ['1']]);
  });

  test('of two runs of one request that start at once, one writes', async () => {
    for (let round = 0; round < 20; round++) {
      const turn = turnOf(`race ${round}`);
      await Promise.all([old({ turn, input: order(1) }), today(turn, order(1, 'Damaged'))]);
      expect(made(turn.tenant)).toEqual(['1']);
    }
  });

  test('0.2 cannot write to an errored operation', async () => {
    provider.script(faults.status(422));
    await today(turnOf('errored'), order(1));
    const request = { ...(await latestOf('errored')), objectId: 'obj', source: 'webhook' };
    expect(await old({ method: 'confirm', request })).toHaveProperty('error');
    expect(await client.get(await latestOf('errored'))).toMatchObject({ status: 'errored' });
    expect(await client.confirm(request)).toMatchObject({ status: 'succeeded' });
  });

  test('its erasure reaches the identifiers', async () => {
    await today(turnOf('erased'), order(4711));
    const search = async () => (await client.list({ tenant: 'erased', search: '#4711' })).operations.length;
    expect(await search()).toBe(1);
    await old({ method: 'erase', request: await latestOf('erased') });
    expect(await search()).toBe(0);
    expect(await client.verify()).toMatchObject({ mismatched: 0 });
  });
});
