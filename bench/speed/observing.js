import { randomUUID } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import pino from 'pino';
import { createClient, protect } from '../../dist/index.js';
import { createDatabase } from '../../dist/local/database.js';
import { startSocketProxy } from '../../dist/testing/index.js';
import { figure, median, table, target } from '../support/report.js';
import { sql } from '../support/stack.js';

/** Fewer than can wait for the ledger, so that each is really noted. */
const TIMED_CALLS = 5000;
const CALLS = 50_000;

function heapMb() {
  setFlagsFromString('--expose-gc');
  runInNewContext('gc')();
  return process.memoryUsage().heapUsed / 2 ** 20;
}

/** The milliseconds of a whole turn whose one tool does nothing. */
async function timeTurn(client, n) {
  const began = performance.now();
  const turn = client.turn({
    tenant: 'acme',
    actor: `user ${n % 500}`,
    conversationId: randomUUID(),
    requestId: randomUUID(),
  });
  const input = { to: `customer${n}@example.com`, orderId: n, text: 'Your order has shipped. '.repeat(10) };
  await protect(turn, { send: () => 'sent' }).send(input, { toolCallId: `call_${randomUUID()}` });
  await turn.finish();
  return performance.now() - began;
}

async function measure(stack, fault) {
  const { url } = await createDatabase(stack.postgres.url);
  const relay = stack.keep(await startSocketProxy(url));
  relay.intercept(async () => fault);
  const client = await createClient({
    databaseUrl: relay.url,
    temporal: false,
    observe: true,
    logger: pino({ level: 'error' }),
  });
  const before = heapMb();
  const times = [];
  const calls = fault ? CALLS : TIMED_CALLS;
  for (let n = 0; n < calls; n++) {
    const time = await timeTurn(client, n);
    if (n < TIMED_CALLS) times.push(time);
    await setImmediate();
  }
  const heap = heapMb() - before;

  relay.intercept();
  if (fault) relay.cut();
  const began = performance.now();
  await client.close();
  const catchingUp = (performance.now() - began) / 1000;
  const [{ stored, dropped }] = await sql(
    url,
    `select (select count(*)::int from onceward.observations) as stored,
       (select coalesce(sum(count), 0)::int from onceward.observation_drops) as dropped`,
  );
  if (stored + dropped !== calls) throw new Error(`Of ${calls} calls, ${stored} were stored and ${dropped} dropped`);
  const slow = times.toSorted((a, b) => a - b)[Math.floor(times.length * 0.99)];
  return { time: median(times), slow, calls, heap, stored, dropped, catchingUp };
}

/** What `observe` adds to a turn with one call, whatever has become of PostgreSQL. */
export async function observing(stack) {
  const rows = [];
  for (const [state, fault] of [['up'], ['down', 'drop'], ['hanging', 'never']]) {
    rows.push({ state, ...(await measure(stack, fault)) });
  }
  table(
    ['PostgreSQL is', 'Median ms', '99th percentile', 'Calls', 'Heap, MB', 'Stored', 'Dropped', 'Seconds to catch up'],
    rows.map((row) => [
      row.state,
      ...['time', 'slow', 'calls', 'heap', 'stored', 'dropped', 'catchingUp'].map((name) => figure(row[name])),
    ]),
  );
  return rows.map(({ state, time }) => target(`An observed call with PostgreSQL ${state}`, time, 'ms', { atMost: 1 }));
}
