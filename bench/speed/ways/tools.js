import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { createClient } from '../../../dist/index.js';
import { createDatabase } from '../../../dist/local/database.js';
import { figure, say, table } from '../../support/report.js';
import { sql } from '../../support/stack.js';
import { takingTurns } from '../../support/timing.js';
import { middling, payloads } from './actions.js';
import { startService } from './service.js';
import { countingTool, wrapped } from './wrapped.js';

const small = { '100 B': payloads['100 B'], '10 kB': middling };
const shapes = { ...small, ...payloads };
const LEGEND = 'The tool does nothing. Every payload but the first two is 1 MiB.';

/**
 * The median milliseconds of each way's call. In a round all get one request and one input, so a way that is listed
 * twice gets a repeat, which must not run its tool.
 */
async function timeCalls(ways, shape) {
  const runs = () => Promise.all(ways.map((way) => way.runs()));
  const before = await runs();
  const ids = [];
  const jobs = ways.map(({ call }) => (round) => {
    const id = (ids[round] ??= randomUUID());
    return call(id, { target: id, ...shapes[shape] });
  });
  const times = await takingTurns(jobs, shape in small ? 41 : 3);
  assert.deepEqual(
    await runs(),
    before.map((count) => count + ids.length),
  );
  return { times, calls: ids.length };
}

async function row(label, cellFor) {
  const cells = [];
  for (const shape of Object.keys(shapes)) cells.push(await cellFor(shape));
  return [label, ...cells];
}

/** The ways in that wrap nothing. Only HTTP's service has Temporal. */
async function ownWays(stack) {
  const { actions, tenant, api, env } = await startService(stack);
  const client = await createClient({ databaseUrl: env.DATABASE_URL, inline: true, temporal: false });
  stack.keep({ stop: () => client.close() });
  const { own, runs } = countingTool();
  const action = { ...actions[0], execute: async () => void (await own()) };
  async function attempt(key, input) {
    const attemptId = randomUUID();
    const { send } = await api('attempts', { attemptId, action: 'own', input }, { 'idempotency-key': key });
    if (send) await api(`attempts/${attemptId}/report`, { answer: 'succeeded', result: await own() });
  }
  return {
    Inline: { call: (key, input) => client.run(action, { tenant, key, input }), runs },
    '`/v1/attempts`': { call: attempt, runs },
  };
}

/** The ways in for code that runs where it is called. */
export async function tools(stack) {
  const rows = [];
  const add = async (label, ways) =>
    rows.push(await row(label, async (shape) => (await timeCalls(ways, shape)).times.map(figure).join(' / ')));

  for (const [label, open] of Object.entries(wrapped)) {
    const { url: databaseUrl } = await createDatabase(stack.postgres.url);
    const [guarded, unguarded] = [await open(stack, { databaseUrl }), await open(stack)];
    await add(label, [guarded, guarded, unguarded]);
    await Promise.all([guarded.close(), unguarded.close()]);
  }
  for (const [label, way] of Object.entries(await ownWays(stack))) await add(label, [way, way]);
  say(`Median milliseconds for a new operation / a repeat / the same call without Onceward. ${LEGEND}`);
  table(['Way in', ...Object.keys(shapes)], rows);
  return [];
}

/** What observing adds to a call. Each payload has a new client, whose backlog has room for all its calls. */
export async function observedTools(stack) {
  const rows = [];
  for (const [label, open] of Object.entries(wrapped)) {
    const { url: databaseUrl } = await createDatabase(stack.postgres.url);
    const unguarded = await open(stack);
    let made = 0;
    async function added(shape) {
      const observed = await open(stack, { databaseUrl, observe: true });
      const { times, calls } = await timeCalls([observed, unguarded], shape);
      await observed.close();
      // A call that is dropped, or whose input cannot be read, would be quick and measure nothing.
      const stored = await sql(databaseUrl, 'select from onceward.observations where arguments_hash is not null');
      assert.equal(stored.length, (made += calls));
      return figure(times[0] - times[1]);
    }
    rows.push(await row(label, added));
    await unguarded.close();
  }
  say(`Median milliseconds that observing adds to a call, which is stored later. ${LEGEND}`);
  table(['Way in', ...Object.keys(shapes)], rows);
  return [];
}
