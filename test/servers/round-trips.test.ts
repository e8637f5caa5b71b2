// A wrapped write is decided from what its turn believes, and stored only if the ledger agrees.
import { Client as PgClient } from 'pg';
import { protect, type Client, type Turn } from 'onceward';
import { ref, sql, tenant, until, useFixtures } from '../support/core';
import { ledgerWithClock } from '../support/ledger';
import { startPgBouncer } from '../support/pgbouncer';
import { startRelay } from '../support/round-trips';
import { useServers } from '../support/servers';

// A write that is held up for longer than the slack rightly reads the clock and tries again, which would change the counts.
jest.mock('../../src/ledger/connection/clock', () => ({
  ...jest.requireActual('../../src/ledger/connection/clock'),
  ESTIMATE_SLACK: 10_000,
}));

const start = useFixtures(useServers());

const LOCKS = 'select from pg_locks join pg_database d on d.oid = database and datname = current_database()';

async function setUp(prepareLedger = 'select') {
  const [provider, ledger] = await Promise.all([start.provider({ keyRetention: 'none' }), ledgerWithClock(start)]);
  await ledger.query(prepareLedger);
  const relay = await startRelay(ledger.settings.databaseUrl);
  start.defer(() => relay.stop());
  const open = (databaseUrl: string) => start.client({ databaseUrl, temporal: false });
  const [client, other] = await Promise.all([open(relay.url), open(ledger.settings.databaseUrl)]);

  async function write({ orderId, words = '' }: { orderId: string; words?: string }) {
    if (words === 'typo') throw new Error('No such order');
    const response = await fetch(`${provider.url}/objects`, {
      method: 'POST',
      body: JSON.stringify({ target: orderId }),
    });
    if (words === 'lost') throw new Error('The request timed out');
    return response.json();
  }
  const turnOf = (by: Client, requestId: string, conversationId = 'chat', actor = 'ada') =>
    by.turn({ tenant, conversationId, requestId, actor });
  const toolsOf = (turn: Turn, rules = {}) => protect(turn, { refund: write, note: write }, rules);
  const trips = async (work: () => Promise<unknown>) => (await relay.count(work)).roundTrips;
  return { provider, ledger, client, other, turnOf, toolsOf, trips };
}

describe('a wrapped write that nothing holds takes two round trips', () => {
  test.each([
    ['no rules', {}],
    ['a target', { refund: { target: ({ orderId }: { orderId: string }) => orderId } }],
    ['a key', { refund: { key: ({ orderId }: { orderId: string }) => orderId } }],
  ])('with %s', async (_, rules) => {
    const { provider, client, turnOf, toolsOf, trips } = await setUp();
    let turn!: Turn;
    let tools!: ReturnType<typeof toolsOf>;
    const counts = {
      atOnce: await trips(() => (tools = toolsOf((turn = turnOf(client, 'first')), rules)).refund({ orderId: '1' })),
      later: await trips(() => tools.refund({ orderId: '2' })),
      otherTool: await trips(() => tools.note({ orderId: '2' })),
      plainError: await trips(() => tools.note({ orderId: '3', words: 'typo' }).catch(() => {})),
      afterError: await trips(() => tools.refund({ orderId: '4' })),
      finish: await trips(() => turn.finish()),
      note: await trips(() => (turn = turnOf(client, 'second')).seen()),
      nextRequest: await trips(() => toolsOf(turn, rules).refund({ orderId: '5' })),
    };
    const others = { plainError: 2, finish: 1, note: 1 };
    expect(counts).toEqual({ atOnce: 2, later: 2, otherTool: 2, afterError: 2, nextRequest: 2, ...others });
    expect(provider.objects.map(({ target }) => target)).toEqual(['1', '2', '2', '4', '5']);
  });

  test('in a regenerated run, once it has met the earlier ones', async () => {
    const { provider, client, other, turnOf, toolsOf, trips } = await setUp();
    await toolsOf(turnOf(other, 'message')).refund({ orderId: '1' });

    let tools!: ReturnType<typeof toolsOf>;
    expect(await trips(() => (tools = toolsOf(turnOf(client, 'message'))).refund({ orderId: '1' }))).toBe(1);
    expect(await trips(() => tools.refund({ orderId: '2' }))).toBe(2);
    expect(provider.count()).toBe(2);
  });

  test('and one more beside a doubt about something else, which the turn has yet to read', async () => {
    const { provider, client, turnOf, toolsOf, trips } = await setUp();
    const earlier = turnOf(client, 'first');
    await toolsOf(earlier).refund({ orderId: '1', words: 'lost' });
    await earlier.finish();

    expect(await trips(() => toolsOf(turnOf(client, 'second')).refund({ orderId: '2' }))).toBe(3);
    expect(provider.count()).toBe(2);
  });
});

test('a wrapped write takes two round trips through PgBouncer in transaction mode too, and leaves no setting behind', async () => {
  const bouncer = await startPgBouncer(start);
  const relay = await startRelay(bouncer.databaseUrl);
  start.defer(() => relay.stop());
  const client = await start.client({ databaseUrl: relay.url, temporal: false });
  const sent: string[] = [];
  const refund = ({ orderId }: { orderId: string }) => sent.push(orderId);

  const turn = client.turn({ tenant, conversationId: 'wrapped', requestId: 'wrapped', actor: 'ada' });
  await turn.seen();
  const tools = protect(turn, { refund });
  for (const orderId of ['1', '2']) expect((await relay.count(() => tools.refund({ orderId }))).roundTrips).toBe(2);
  await turn.finish();

  expect(sent).toEqual(['1', '2']);
  const settings = `select current_setting('synchronous_commit') as commit, current_setting('enable_seqscan') as scan`;
  for (let session = 0; session < 3; session++) {
    expect(await sql(bouncer.databaseUrl, settings)).toEqual([{ commit: 'on', scan: 'on' }]);
  }
});

describe('a turn that believes what is no longer so sends nothing', () => {
  test('after another run of its request has written', async () => {
    const { provider, client, other, turnOf, toolsOf } = await setUp();
    const tools = toolsOf(turnOf(client, 'message'));
    await tools.refund({ orderId: '1' });
    await toolsOf(turnOf(other, 'message')).note({ orderId: '2' });

    expect(await tools.note({ orderId: '2', words: 'again' })).toMatchObject({ status: 'refused' });
    expect(provider.count()).toBe(2);
  });

  test('after its doubt was erased, so that nothing is known to be apart from it', async () => {
    const { provider, ledger, client, turnOf, toolsOf } = await setUp();
    const tools = toolsOf(turnOf(client, 'message'));
    await tools.refund({ orderId: '1', words: 'lost' });
    await tools.refund({ orderId: '2' });
    await ledger.query(`update onceward.operations set erased_at = now() where status = 'unknown'`);

    expect(await tools.refund({ orderId: '3' })).toMatchObject({ status: 'refused' });
    expect(provider.count()).toBe(2);
  });

  test('after another run of its request was held', async () => {
    const { provider, ledger, client, other, turnOf, toolsOf } = await setUp();
    const rules = { refund: { target: () => 'order' } };
    const doubt = await toolsOf(turnOf(other, 'first'), rules).refund({ orderId: '1', words: 'lost' });
    const tools = toolsOf(turnOf(client, 'second'), rules);
    await toolsOf(turnOf(other, 'second'), rules).refund({ orderId: '1' });
    await ledger.moveClock(600_000);
    await other.reconcile({
      ...ref(doubt),
      attempt: 1,
      decision: 'not_executed',
      by: 'sam',
      reason: 'It is not there',
    });

    expect(await tools.refund({ orderId: '1' })).toMatchObject({ status: 'refused', reason: 'held' });
    expect(provider.count()).toBe(1);
  });
});

test.each(['read committed', 'repeatable read', 'serializable'])(
  'a claim waits for a rival that has yet to commit, where the default is %s',
  async (level) => {
    const { provider, ledger, client, other, turnOf, toolsOf } = await setUp(`
      do $$begin execute format('alter database %I set default_transaction_isolation = %L', current_database(), '${level}'); end$$;
      create function stall() returns trigger language plpgsql as $$begin
        perform set_config('lock_timeout', '0', true), pg_advisory_xact_lock_shared(1); return null; end$$;
      create constraint trigger stall after insert on onceward.operations initially deferred
        for each row execute function stall()`);
    const gate = new PgClient(ledger.settings.databaseUrl);
    await gate.connect();
    start.defer(() => gate.end());
    await gate.query('select pg_advisory_lock(1)');
    const waiting = (count: number) =>
      until(async () => (await ledger.query(`${LOCKS} where not granted`)).length === count);

    const first = toolsOf(turnOf(other, 'message', 'chat')).refund({ orderId: '1' });
    await waiting(1);
    const second = toolsOf(turnOf(client, 'reloaded', 'new chat')).refund({ orderId: '#1', words: 'again' });
    await waiting(2);
    await gate.query('select pg_advisory_unlock(1)');

    expect(await second).toMatchObject({ status: 'refused', reason: 'held' });
    await first;
    expect(provider.count()).toBe(1);
  },
);

test('a reply that is delivered while a request queues for a connection was not read before that request', async () => {
  const { provider, ledger, other, turnOf, toolsOf } = await setUp();
  const [client, gate] = [
    await start.client({ ...ledger.settings, temporal: false, poolSize: 1 }),
    new PgClient(ledger.settings.databaseUrl),
  ];
  await gate.connect();
  start.defer(() => gate.end());
  const first = turnOf(other, 'message');
  await toolsOf(first).refund({ orderId: '1' });
  await gate.query('begin; lock table onceward.turns');
  turnOf(client, 'takes the connection', 'another chat');
  await until(async () => (await ledger.query(`${LOCKS} where not granted`)).length === 1);

  const second = toolsOf(turnOf(client, 'well?')).refund({ orderId: '1', words: 'again' });
  await gate.query('select pg_sleep(0.03)');
  await first.finish();
  await gate.query('select pg_sleep(0.01); commit');

  expect(await second).toMatchObject({ status: 'refused', reason: 'held' });
  expect(provider.count()).toBe(1);
});

test('two people who use one request ID at the same moment each get their write', async () => {
  const { provider, client, turnOf, toolsOf } = await setUp();
  const people = ['ada', 'bob', 'cy'];
  await Promise.all(people.map((name) => toolsOf(turnOf(client, '1', name, name)).refund({ orderId: 'same' })));
  expect(provider.count()).toBe(3);
});

test('a request is noted even if its first call never reaches the ledger', async () => {
  const { ledger, client, turnOf, toolsOf } = await setUp();
  const rules = { refund: { target: () => '' } };
  expect(await toolsOf(turnOf(client, 'message'), rules).refund({ orderId: '1' })).toMatchObject({ status: 'refused' });
  await until(async () => (await ledger.query('select from onceward.turns')).length === 1);
});

test.each(['on', 'off'])(
  'the fence and the answer wait for the disk and a finish does not (default %s)',
  async (given) => {
    const { ledger, client, turnOf, toolsOf } = await setUp(`
    do $$begin execute format('alter database %I set synchronous_commit = ${given}', current_database()); end$$;
    create table commits (n serial, setting text);
    create function note() returns trigger language plpgsql
      as $$begin insert into commits (setting) values (current_setting('synchronous_commit')); return null; end$$;
    create constraint trigger note after insert or update on onceward.operations initially deferred
      for each row execute function note()`);
    for (const orderId of ['1', '2']) {
      const turn = turnOf(client, orderId);
      await toolsOf(turn).refund({ orderId });
      await turn.finish();
    }
    const commits = await sql(ledger.settings.databaseUrl, 'select setting from commits order by n');
    expect(commits.map(({ setting }) => setting)).toEqual(['on', 'on', 'off', 'on', 'on', 'off']);
  },
);
