import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { request as httpRequest } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { NoEffectError, UncertainError, type Action, type Client, type Outcome } from 'onceward';
import { protect } from 'onceward/openai';
import { fakeAction, faults } from 'onceward/testing';
import type { FakeActionOptions } from '../../src/testing/fake-action';
import {
  eventTypes,
  hasTemporal,
  quickRetry,
  ref,
  request,
  sql,
  tenant,
  until,
  useFixtures,
  workflowEnd,
} from '../support/core';
import { ledgerWithClock, ownLedger } from '../support/ledger';
import { mostWithin, watchInFlight } from '../support/limits';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);
const alone = { inline: true, temporal: false } as const;

/** An action with a name of its own, so that it shares nothing with another test's. */
async function setUp(more: Partial<FakeActionOptions> = {}) {
  const provider = await start.provider();
  const options = {
    url: provider.url,
    name: randomUUID(),
    contract: { keyRetention: '24h' },
    retry: quickRetry,
    ...more,
  };
  return { provider, options, action: fakeAction(options) };
}

const times = <T>(count: number, make: (index: number) => Promise<T>) =>
  Promise.all(Array.from({ length: count }, (_, index) => make(index)));

/** Makes an operation that has to wait, and leaves it waiting. */
async function queue(client: Client, action: Action, more = {}): Promise<Outcome> {
  const call = { ...request(), ...more };
  return until(async () => {
    const outcome = await client.run(action, { ...call, wait: 150 });
    return outcome.attempts === 0 && outcome.waiting && outcome;
  }, 5000) as Promise<Outcome>;
}

describe('with PostgreSQL alone', () => {
  test('three callers never have more in flight than the concurrency, and each operation makes one attempt', async () => {
    const { provider, action } = await setUp({ limit: { concurrency: 3 } });
    const inFlight = watchInFlight(provider, 100);
    const clients = await times(3, () => start.client(alone));
    const outcomes = await times(36, (index) => clients[index % 3]!.run(action, request()));

    expect(inFlight.most).toBe(3);
    expect(provider.count()).toBe(36);
    for (const outcome of outcomes) expect(outcome).toMatchObject({ status: 'succeeded', attempts: 1 });
    const histories = await Promise.all(outcomes.map((outcome) => eventTypes(clients[0]!, outcome)));
    expect(Math.max(...histories.map(({ length }) => length))).toBe(4);
  });

  test('nor do they send more in a period than the rate, retries included', async () => {
    const { provider, action } = await setUp({ limit: { rate: '4/500ms' } });
    provider.script(faults.status(429), faults.dropReply());
    const clients = await times(3, () => start.client(alone));
    await times(12, (index) => clients[index % 3]!.run(action, request()));

    expect([provider.requests.length, provider.count()]).toEqual([14, 12]);
    expect(mostWithin(provider, 400)).toBeLessThanOrEqual(4);
  });

  test.each([
    ['fetch', (url: string) => fetch(url, { method: 'POST', body: '{"target":"a"}' })],
    ['node:http', (url: string) => once(httpRequest(url, { method: 'POST' }).end('{"target":"a"}'), 'response')],
  ])('a period counts from when a request leaves through %s, though execute began long before', async (_name, post) => {
    const { provider, options } = await setUp({ limit: { rate: '1/s' } });
    let calls = 0;
    const execute = async () => {
      if (++calls === 1) await sleep(600);
      await post(`${provider.url}/objects`);
      return {};
    };
    const client = await start.client(alone);
    await times(2, () => client.run(fakeAction({ ...options, execute }), request()));

    expect(provider.requests).toHaveLength(2);
    expect(mostWithin(provider, 800)).toBe(1);
  });

  test('the concurrency holds where the default isolation level is serializable', async () => {
    const ledger = await ownLedger(start);
    const name = new URL(ledger.settings.databaseUrl).pathname.slice(1);
    await ledger.query(`alter database "${name}" set default_transaction_isolation = 'serializable'`);
    const { provider, action } = await setUp({ limit: { concurrency: 3 } });
    const inFlight = watchInFlight(provider, 100);
    const clients = await times(3, () => start.client({ ...alone, ...ledger.settings }));
    await times(18, (index) => clients[index % 3]!.run(action, { ...request(), wait: '15s' }));

    expect([inFlight.most, provider.count()]).toEqual([3, 18]);
  });

  test('no operation is left unsent because PostgreSQL cancelled a read to keep transactions in order', async () => {
    const ledger = await ownLedger(start);
    const { provider, action } = await setUp({ limit: { concurrency: 1 } });
    const client = await start.client({ ...alone, ...ledger.settings });
    await ledger.query(`create sequence onceward.ticks;
      create or replace function onceward.now() returns timestamptz language plpgsql as $$begin
        if current_query() ~ '^\\s*select' then
          if nextval('onceward.ticks') % 7 = 0 then raise serialization_failure; end if;
        end if;
        return clock_timestamp();
      end$$`);
    for (let made = 0; made < 10; made++) await client.run(action, request());
    expect(provider.count()).toBe(10);
  });

  test('a waiting operation says why and until when, and is sent once the time has come', async () => {
    const ledger = await ledgerWithClock(start);
    const { provider, action } = await setUp({ limit: { rate: '1/h' } });
    const client = await start.client({ ...alone, ...ledger.settings });
    await client.run(action, request());
    const call = request();
    const [second, third] = [await queue(client, action, call), await queue(client, action)];

    expect(second).toMatchObject({ status: 'pending', attempts: 0, waiting: { why: 'limit' } });
    const hours = [second, third].map(({ waiting }) => Math.round((waiting!.until! - Date.now()) / 36_000) / 100);
    expect(hours).toEqual([1, 2]);
    expect(provider.count()).toBe(1);

    await ledger.moveClock(3_700_000);
    expect(await client.run(action, call)).toMatchObject({ status: 'succeeded', attempts: 1 });
    // The first permit no longer counts, and is gone.
    expect(await ledger.query('select number::int from onceward.permits')).toEqual([{ number: 2 }]);
  });

  test('each tenant has the whole limit, unless it is per action', async () => {
    const client = await start.client(alone);
    const [own, shared] = [
      await setUp({ limit: { rate: '1/h' } }),
      await setUp({ limit: { rate: '1/h', per: 'action' } }),
    ];
    for (const { action } of [own, shared]) await client.run(action, request());

    expect(await client.run(own.action, { ...request(), tenant: 'other' })).toMatchObject({ status: 'succeeded' });
    expect(await queue(client, shared.action, { tenant: 'other' })).toMatchObject({ waiting: { why: 'limit' } });
    expect([own.provider.count(), shared.provider.count()]).toEqual([2, 1]);
  });

  test('a renamed action goes on counting, and a limit that a deploy has lifted holds nothing back', async () => {
    const { provider, action, options } = await setUp({ limit: { rate: '1/h' } });
    const client = await start.client(alone);
    await client.run(action, request());
    const renamed = { ...options, name: randomUUID(), formerly: [action.name] };
    const call = request();
    await queue(client, fakeAction(renamed), call);

    expect(await client.run(fakeAction({ ...renamed, limit: undefined }), call)).toMatchObject({ status: 'succeeded' });
    expect(provider.count()).toBe(2);
  });

  test('an operation that waits can be cancelled, and expires after startWithin', async () => {
    const { provider, action } = await setUp({ limit: { rate: '1/h' }, startWithin: '1500ms' });
    const client = await start.client(alone);
    await client.run(action, request());

    expect(await client.cancel(ref(await queue(client, action)))).toMatchObject({ status: 'cancelled' });
    expect(await client.run(action, request())).toMatchObject({
      effect: 'none',
      attempts: 0,
      error: { code: 'expired' },
    });
    expect(provider.requests).toHaveLength(1);
  });

  test('an execute that overruns its deadline keeps its slot until it ends', async () => {
    let end!: () => void;
    const ended = new Promise<object>((resolve) => (end = () => resolve({})));
    const execute = jest.fn(() => ended);
    const { action } = await setUp({ limit: { concurrency: 1 }, contract: 'none', timeout: 300, execute });
    const client = await start.client(alone);
    await client.run(action, request());
    const next = client.run(action, request());

    await sleep(2700);
    const whileItRan = execute.mock.calls.length;
    end();
    expect(await next).toMatchObject({ status: 'succeeded' });
    expect(whileItRan).toBe(1);
  });

  test('a fence that finds its operation locked takes no permit until it is stored', async () => {
    const { provider, action } = await setUp({ limit: { rate: '1/h' } });
    const client = await start.client(alone);
    const call = request();
    const { operationId } = await client.submit(action, call);
    const { databaseUrl } = servers.settings;
    const lock = `begin; select from onceward.operations where id = '${operationId}' for update; select pg_sleep(0.7); commit`;
    const locked = sql(databaseUrl, lock);
    await until(
      async () => (await sql(databaseUrl, `select from pg_stat_activity where wait_event = 'PgSleep'`)).length,
    );

    expect(await client.run(action, { ...call, wait: '5s' })).toMatchObject({ status: 'succeeded' });
    await locked;
    expect(provider.count()).toBe(1);
  });

  test('a turn says at once that a long wait has not been sent, and waits out a short one', async () => {
    const client = await start.client(alone);
    const [slow, quick] = [await setUp({ limit: { rate: '1/h' } }), await setUp({ limit: { rate: '1/500ms' } })];
    const write = (action: Action) =>
      client
        .turn({ tenant, conversationId: randomUUID(), requestId: randomUUID() })
        .call(action, request().input, { wait: '10m' });

    await write(slow.action);
    expect(await write(slow.action)).toMatchObject({ status: 'pending', waiting: { why: 'limit' } });
    await write(quick.action);
    expect(await write(quick.action)).toMatchObject({ status: 'succeeded' });
  });

  test('a turn is not kept out by a queue whose calls have all ended', async () => {
    const ledger = await ledgerWithClock(start);
    const { action } = await setUp({ limit: { rate: '1/h' } });
    const client = await start.client({ ...alone, ...ledger.settings });
    await client.run(action, request());
    await queue(client, action);
    await ledger.moveClock(3_700_000);

    const turn = client.turn({ tenant, conversationId: randomUUID(), requestId: randomUUID() });
    expect(await turn.call(action, request().input)).toMatchObject({ status: 'succeeded' });
  });
});

describe('a Retry-After', () => {
  test('holds the other operations of its action and tenant, in every process, with no limit set', async () => {
    const { provider, action } = await setUp();
    const other = await setUp();
    const [first, second] = await times(2, () => start.client(alone));
    provider.script(faults.status(429, { retryAfter: '1h' }));
    const heard = await until(
      async () => (await first!.run(action, { ...request(), key: 'first', input: { target: 'a' }, wait: 150 })).waiting,
    );

    const held = await queue(second!, action);
    expect(held).toMatchObject({ attempts: 0, waiting: { why: 'retry_after' } });
    expect(Math.abs(held.waiting!.until! - heard.until!)).toBeLessThan(5000);
    expect(provider.requests).toHaveLength(1);
    expect(await second!.run(action, { ...request(), tenant: 'other' })).toMatchObject({ status: 'succeeded' });
    expect(await second!.run(other.action, request())).toMatchObject({ status: 'succeeded' });
  });

  test('is heard before its slot goes to the next in line, and then ends by itself', async () => {
    const { provider, action } = await setUp({ limit: { concurrency: 1 } });
    provider.script({ ...faults.status(429, { retryAfter: '1s' }), ...faults.holdAfterCommit(200) });
    const client = await start.client(alone);
    await times(4, () => client.run(action, request()));

    const [refused, next] = provider.requests;
    expect(next!.time - refused!.time).toBeGreaterThanOrEqual(1000);
    expect([provider.requests.length, provider.count()]).toEqual([5, 4]);
  });

  test('that a lookup hears is shared too, for an hour at most', async () => {
    const lookup = () => Promise.reject(new UncertainError('Slow down', { retryAfter: '5y' }));
    const { provider, action } = await setUp({ contract: 'none', lookup });
    provider.script(faults.dropReply());
    const client = await start.client(alone);
    await client.run(action, request());

    const { waiting } = await queue(client, action);
    expect(Math.round((waiting!.until! - Date.now()) / 60_000)).toBe(60);
  });

  test('is waited out by a wrapped tool, whose call is not ended for it', async () => {
    const client = await start.client(alone);
    const calls: number[] = [];
    const tool = async () => {
      if (calls.push(Date.now()) === 1) throw new NoEffectError('Slow down', { retryAfter: '1s' });
      return 'sent';
    };
    const call = () =>
      protect(client.turn({ tenant, conversationId: randomUUID(), requestId: randomUUID() }), { tool }).tool(undefined);

    await expect(call()).rejects.toThrow('Slow down');
    expect(await call()).toBe('sent');
    expect(calls[1]! - calls[0]!).toBeGreaterThanOrEqual(1000);
  });
});

describe('with workers', () => {
  const workflowOf = ({ operationId }: Outcome) => servers.temporal.client.workflow.getHandle(operationId);

  test('two workers and an inline caller keep to one limit, and every workflow ends', async () => {
    const { provider, action } = await setUp({ limit: { concurrency: 2, rate: '3/s' } });
    const inFlight = watchInFlight(provider, 300);
    const workers = await times(2, () => start.worker([action]));
    const clients = [...workers.map(({ client }) => client), await start.client({ inline: true })];
    const outcomes = await times(9, (index) => clients[index % 3]!.run(action, request()));

    for (const outcome of outcomes) expect(outcome).toMatchObject({ status: 'succeeded', attempts: 1 });
    expect([inFlight.most, provider.requests.length, provider.count()]).toEqual([2, 9, 9]);
    // This provider shares its event loop with two workers, and may notice a request late.
    expect(mostWithin(provider, 700)).toBeLessThanOrEqual(3);
    if (hasTemporal) await Promise.all(outcomes.map((outcome) => workflowEnd(servers, outcome)));
  });

  test('a worker takes what callers left waiting: the oldest first, and tenants that share a limit in turn', async () => {
    const { provider, action } = await setUp({ limit: { concurrency: 1, per: 'action' } });
    const hold = faults.holdBeforeCommit();
    provider.script(hold);
    const caller = await start.client(alone);
    const first = caller.run(action, request());
    await hold.reached;
    const left: Outcome[] = [];
    for (const name of ['a', 'a', 'a', 'b']) left.push(await queue(caller, action, { tenant: name }));
    hold.release();
    await first;
    await caller.close();

    // As after a caller's death: no sweeper is told of them, and they have no workflows.
    await sql(servers.settings.databaseUrl, `update onceward.operations set due_at = null where action = $1`, [
      action.name,
    ]);
    await start.worker([action]);
    await until(() => provider.count() === 5);
    const order = provider.requests
      .slice(1)
      .map(({ operationId }) => left.findIndex((one) => one.operationId === operationId));
    expect(order).toEqual([0, 3, 1, 2]);
    if (hasTemporal) await Promise.all(left.map((outcome) => workflowOf(outcome).result()));
  });
});
