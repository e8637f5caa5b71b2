import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { createClient, protect } from '../../dist/index.js';
import { createDatabase } from '../../dist/local/database.js';
import { toolInput } from '../support/load.js';
import { median, say, table, target } from '../support/report.js';
import { enter } from './field.js';
import { startRelay } from './relay.js';

// The median leaves out what happens now and then: a new connection, or a poll in the background.
const ROUNDS = 9;
const FIRST = 'A wrapped write, with the start of its turn';
const LATER = 'A later write of that turn';
const START = '`createClient` on a migrated ledger';

/** Round trips to PostgreSQL, counted on the wire. */
export async function trips(stack) {
  const { url } = await createDatabase(stack.postgres.url);
  const relay = stack.keep(await startRelay(url));
  const provider = await stack.provider();
  async function open() {
    const client = await createClient({ databaseUrl: relay.url, inline: true, temporal: false });
    // Not before the end, or its goodbye would be counted with what comes next.
    stack.keep({ stop: () => client.close() });
    return client;
  }
  const client = await open();

  const counts = {};
  async function count(label, work, through = relay) {
    const { roundTrips, logins } = await through.count(work);
    (counts[label] ??= []).push(roundTrips + logins);
  }
  const post = async (input) =>
    (await fetch(`${provider.url}/objects`, { method: 'POST', body: JSON.stringify(input) })).json();
  const write = async (turn) => assert((await protect(turn, { post }).post(toolInput(randomUUID()))).id);

  for (let round = 0; round < ROUNDS; round++) {
    const key = randomUUID();
    let turn;
    await count(START, open);
    await count(FIRST, () =>
      write((turn = client.turn({ tenant: 'acme', actor: key, conversationId: key, requestId: key }))),
    );
    await count(LATER, () => write(turn));
    await count('`turn.finish`', () => turn.finish());
  }
  for (const name of ['inline', 'dbos', 'bareDbos']) {
    const { label, call, relay: own } = await enter(stack, name, {}, { delay: 0 });
    // After a run of new calls, an inline one no longer looks for a repeat first.
    await call('load', { callers: 1, count: 25 });
    for (let round = 0; round < ROUNDS; round++) await count(label, () => call('load', { callers: 1, count: 1 }), own);
  }

  say('A login counts as one, though with a password it takes three exchanges, and more with TLS.');
  table(
    ['What', 'Round trips'],
    Object.entries(counts).map(([label, each]) => [label, median(each)]),
  );
  const goal = (label, atMost) => target(`Round trips: ${label}`, median(counts[label]), '', { atMost });
  return [goal(FIRST, 2), goal(LATER, 2), goal(START, 3)];
}
