import { Client as PgClient } from 'pg';
import { protect } from 'onceward';
import { fakeAction, faults } from 'onceward/testing';
import { ESTIMATE_SLACK } from '../../src/ledger/connection/clock';
import { quickRetry, ref, request, sql, tenant, useFixtures } from '../support/core';
import { startPgBouncer } from '../support/pgbouncer';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);

async function setUp(keyRetention: string) {
  const bouncer = await startPgBouncer(start);
  const { databaseUrl } = bouncer;
  const provider = await start.provider({ keyRetention });
  const action = fakeAction({ url: provider.url, contract: { keyRetention }, retry: quickRetry });
  // Together, so that on an empty database they race to migrate.
  const [worker, client, other] = await Promise.all([
    start.worker([action], { databaseUrl }),
    start.client({ databaseUrl }),
    start.client({ databaseUrl }),
  ]);
  return { bouncer, provider, action, client, clients: [worker.client, client, other] };
}

test('migrations, racing claims, turns, resends and waiting work in transaction mode, and leave no session state', async () => {
  const { bouncer, provider, action, client, clients } = await setUp('24h');
  provider.script(faults.dropReply(), faults.loseRequest());

  const calls = ['a', 'b', 'c', 'd'].map((target) => request(target));
  const outcomes = await Promise.all(calls.flatMap((call) => clients.map((each) => each.run(action, call))));
  expect(outcomes.map(({ status }) => status)).toEqual(Array(12).fill('succeeded'));
  expect(outcomes.filter(({ repeat }) => !repeat)).toHaveLength(4);

  const turns = clients.map((each) => each.turn({ tenant, conversationId: 'chat', requestId: 'message' }));
  const reworded = await Promise.all(
    turns.map((turn, amount) => turn.call(action, { target: 'turn', amount }, { wait: '60s' })),
  );
  expect(reworded.map(({ status }) => status).sort()).toEqual(['refused', 'refused', 'succeeded']);

  const tx = new PgClient(bouncer.databaseUrl);
  await tx.connect();
  start.defer(() => tx.end());
  await tx.query('begin');
  const claimed = await client.submit(action, { ...request('tx'), tx });
  await tx.query('commit');
  expect(await client.wait({ ...ref(claimed), wait: '60s' })).toMatchObject({ status: 'succeeded' });

  expect(provider.objects.map(({ target }) => target).sort()).toEqual(['a', 'b', 'c', 'd', 'turn', 'tx']);
  const overviews = await Promise.all(clients.map((each) => each.overview()));
  expect(overviews.map(({ week }) => week.total.operations)).toEqual([6, 6, 6]);
  expect((await client.list({ search: 'TX' })).operations).toMatchObject([{ operationId: claimed.operationId }]);
  // The application shares these sessions.
  const leftOver = `select name from pg_settings where source = 'session' and name <> 'application_name'
    union all select name from pg_prepared_statements
    union all select pg_listening_channels()
    union all select locktype from pg_locks where locktype = 'advisory' and pid = pg_backend_pid()`;
  for (let session = 0; session < 3; session++) expect(await sql(bouncer.databaseUrl, leftOver)).toEqual([]);
});

test('a success that arrives while PgBouncer is down is recorded when it is back', async () => {
  const { bouncer, provider, action, client } = await setUp('none');
  const held = faults.holdAfterCommit();
  provider.script(held);
  const call = request();
  await client.submit(action, call);
  await held.reached;

  await bouncer.kill();
  held.release();
  await expect(client.run(action, call)).rejects.toMatchObject({ code: 'unavailable' });
  await bouncer.resume();

  expect(await client.run(action, call)).toMatchObject({ status: 'succeeded', repeat: true, attempts: 1 });
  expect(provider.requests).toHaveLength(1);
});

test.each([20, 2 * ESTIMATE_SLACK])(
  'a reply that is delivered while a request queues in the pooler for %i ms was not read before it',
  async (wait) => {
    const { databaseUrl } = await startPgBouncer(start);
    const [direct, pooled] = await Promise.all([
      start.client({ temporal: false }),
      start.client({ databaseUrl, temporal: false }),
    ]);
    const sent: string[] = [];
    const refund = ({ words }: { orderId: string; words: string }) => sent.push(words);
    // With a limit the claim carries no fence, which would be turned down for being late.
    const rules = { refund: { limit: { concurrency: 5 } } };
    const chat = { tenant, conversationId: `queued ${wait}`, actor: `bob ${wait}` };
    const first = direct.turn({ ...chat, requestId: `refund it ${wait}` });
    await protect(first, { refund }, rules).refund({ orderId: '1', words: 'first' });
    const busy = Array.from({ length: 3 }, () => new PgClient(databaseUrl));
    for (const session of busy) {
      await session.connect();
      start.defer(() => session.end());
      await session.query('begin');
    }

    const turn = pooled.turn({ ...chat, requestId: `well? ${wait}` });
    const second = protect(turn, { refund }, rules).refund({ orderId: '1', words: 'again' });
    await busy[0].query(`select pg_sleep(${wait / 1000})`);
    await first.finish();
    await busy[0].query('select pg_sleep(0.01); commit');

    expect(await second).toMatchObject({ status: 'refused', reason: 'held' });
    expect(sent).toEqual(['first']);
  },
);
