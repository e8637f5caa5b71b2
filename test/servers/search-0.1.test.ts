// Search, the inbox and the overview on a ledger that release 0.1 made.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createDatabase } from '../../src/local/database';
import { MADE_AT, setClock } from '../fixtures/ledger-0.1/setting';
import { sql, tenant, useFixtures } from '../support/core';
import { idsOf } from '../support/operating';
import { useServers } from '../support/servers';

const start = useFixtures(useServers());
const readFixture = (file: string) => readFileSync(join(__dirname, '../fixtures/ledger-0.1', file), 'utf8');
const { operations } = JSON.parse(readFixture('outside.json')) as { operations: Record<string, string> };
const namesOf = (page: Parameters<typeof idsOf>[0]) =>
  idsOf(page).map((id) => Object.keys(operations).find((name) => operations[name] === id));

async function setUp() {
  const { url: databaseUrl, drop } = await createDatabase(start.settings().databaseUrl);
  start.defer(drop);
  const query = (text: string, values?: unknown[]) => sql(databaseUrl, text, values);
  await query(readFixture('ledger.sql'));
  await query(setClock(MADE_AT + 10 * 60_000));
  const client = await start.client({ databaseUrl });
  return {
    client,
    query,
    found: async (search: string, scope = {}) => namesOf(await client.list({ search, ...scope })),
  };
}

test('its operations are found by target, key, ID, subject, conversation and request', async () => {
  const { client, found } = await setUp();
  for (const scope of [{}, { tenant }]) {
    expect(await found(' RETRIED ', scope)).toEqual(['successor', 'retried']);
    expect(await found('OBJ_2', scope)).toEqual(['personal']);
    expect(await found(' Ada@Example.com ', scope)).toEqual(['personal']);
    expect(await found('Unreported/First', scope)).toEqual(['unreported']);
    expect(await found('erased', scope)).toEqual([]);
  }
  expect(await found('Ada@Example.com', { tenant: 'globex' })).toEqual([]);
  expect((await client.list({ search: 'awaiting' })).operations).toMatchObject([
    { target: 'awaiting', preview: 'amount: 5000' },
  ]);
});

test("a conversation is found by its hash, and nothing is once 0.1's own statement has erased it", async () => {
  const { found, query } = await setUp();
  // In the fixture a conversation is named after its target.
  await query(`update onceward.requests set envelope = '{"target":"t"}' where operation_id = $1`, [
    operations.reported,
  ]);
  expect(await found('reported')).toEqual(['reported']);

  const erased = ['personal', 'reported', 'unreported', 'keyed', 'holding'].map((name) => operations[name]);
  await query(
    `with request as (delete from onceward.requests where operation_id = any($1)),
     detail as (delete from onceward.details where operation_id = any($1))
     update onceward.operations set erased_at = onceward.now(), subjects = null where id = any($1)`,
    [erased],
  );
  for (const text of ['reported', 'reported/first', 'Ada@Example.com', 'personal'])
    expect(await found(text)).toEqual([]);
  expect(await query('select from onceward.hashed_names where count <> 0')).toEqual([]);
});

test('what waited is in the inbox, and its last week is in the overview', async () => {
  const { client } = await setUp();
  expect(namesOf(await client.inbox())).toEqual(['flagged', 'landed', 'lost', 'holding', 'awaiting']);
  expect((await client.overview()).day.total).toMatchObject({
    operations: 21,
    stopped: { agent_loop: 1, replay: 0, delivery: 0 },
    settled: { withoutPerson: { count: 1 }, withPerson: { count: 1 } },
  });
});
