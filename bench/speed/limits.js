import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { faults } from '../../dist/testing/index.js';
import { figure, median, table, target } from '../support/report.js';
import { sql } from '../support/stack.js';
import { withUsage } from '../support/usage.js';
import { KEYS, requireObjects } from './field.js';

const MODULE = 'speed/limits-process.js';
const PACED = 200;
const CROWDED = 60;
const QUEUED = 500;
const IDLE_SECONDS = 10;

/** Two workers and an inline caller, each in its own process, with one action. */
async function startFleet(stack, provider, options) {
  const name = randomUUID();
  const settings = await stack.settings(
    { module: MODULE },
    { [name]: { url: provider.url, contract: KEYS, ...options } },
  );
  const workers = [await stack.child(MODULE, settings), await stack.child(MODULE, settings)];
  const caller = await stack.child(MODULE, { ...settings, noWorker: true, inline: true });
  const count = async (condition) =>
    (await sql(settings.databaseUrl, `select count(*)::int from onceward.operations where ${condition}`))[0].count;
  const until = async (condition, wanted) => {
    while ((await count(condition)) < wanted) await sleep(500);
  };
  const stop = () => Promise.all([...workers, caller].map((child) => child.kill()));
  return { workers, caller, count, until, stop };
}

/** The provider allows two in any second, and answers 429 to a third. */
export async function rate(stack) {
  const provider = await stack.provider();
  const allowed = [];
  provider.misbehave(({ time }) => {
    if (time - allowed.at(-2) < 1000) return faults.status(429, { retryAfter: '1s' });
    allowed.push(time);
  });
  const { workers, caller, until, stop } = await startFleet(stack, provider, { limit: { rate: '2/s' } });
  const share = PACED * 0.35;
  const calls = caller.call('run', { count: PACED - 2 * share });
  await Promise.all([calls, ...workers.map((worker) => worker.call('submit', { count: share }))]);
  await until(`status = 'succeeded'`, PACED);
  await stop();
  requireObjects({ label: 'The action with a rate', provider }, PACED);

  // The first two go at once, so the time is that of the others.
  const perSecond = (PACED - 2) / ((allowed.at(-1) - allowed[1]) / 1000);
  return [
    target('429s for 200 operations at 2 a second', provider.requests.length - PACED, '', { atMost: 0 }),
    target('Share of the allowed rate', (perSecond / 2) * 100, '%', { atLeast: 90 }),
  ];
}

export async function concurrency(stack) {
  const provider = await stack.provider();
  let [inFlight, most] = [0, 0];
  const beforeCommit = async () => {
    most = Math.max(most, ++inFlight);
    await sleep(1500);
    inFlight--;
  };
  provider.misbehave(() => ({ beforeCommit }));
  const { workers, caller, count, until, stop } = await startFleet(stack, provider, {
    limit: { concurrency: 5 },
    timeout: '5s',
  });
  await Promise.all(workers.map((worker) => worker.call('submit', { count: (CROWDED - 10) / 2 })));
  const calls = caller.call('run', { count: 10 });

  await until(`status = 'succeeded'`, CROWDED / 3);
  let doomed;
  while (!doomed) for (const worker of workers) if ((await worker.call('inFlight')) > 0) doomed = worker;
  await doomed.kill();
  const killedAt = performance.now();
  await sleep(2000);
  const mostBefore = most;
  most = 0;
  while (most < 5 && provider.count() < CROWDED) await sleep(20);
  const backAfter = (performance.now() - killedAt) / 1000;
  await Promise.all([calls, until(`status = 'succeeded'`, CROWDED)]);
  const resent = await count(`summary->>'attempts' <> '1'`);
  await stop();
  requireObjects({ label: 'The action with a concurrency', provider }, CROWDED);

  table(
    ['Slots that the killed worker held', 'Seconds until five were in flight again'],
    [[resent, figure(backAfter)]],
  );
  return [
    target('Most in flight with a concurrency of 5', Math.max(most, mostBefore), '', { atMost: 5 }),
    target('In flight again after a worker is killed', most, '', { atLeast: 5 }),
  ];
}

/** One tenant has a backlog that drains at two a second. Each of the other calls has a tenant of its own. */
export async function backlog(stack) {
  const provider = await stack.provider();
  const { workers, caller, count, until, stop } = await startFleet(stack, provider, { limit: { rate: '2/s' } });
  const medians = async () => [
    median(await workers[0].call('time', { count: 30 })),
    median(await caller.call('time', { count: 30 })),
  ];
  await medians();
  const normal = await medians();

  const cause = `summary->>'cause' = 'limit'`;
  while ((await count(cause)) < QUEUED + 80) {
    await Promise.all(workers.map((worker) => worker.call('submit', { count: 20 })));
    await until(`closed_at is not null or ${cause}`, await count('true'));
  }
  const during = await medians();
  const left = await count(cause);
  if (left < QUEUED) throw new Error(`Only ${left} were still queued`);
  const groups = { node: workers.map(({ pid }) => pid), postgres: [stack.postgres.pid] };
  const { node, postgres } = await withUsage(groups, () => sleep(IDLE_SECONDS * 1000));
  await stop();

  table(
    ["Another tenant's median ms", 'Through a worker', 'Inline'],
    [
      ['Normally', ...normal.map(figure)],
      [`With ${QUEUED} queued`, ...during.map(figure)],
    ],
  );
  table(
    ['While the backlog drains', 'Both workers', 'PostgreSQL'],
    [['% of a core', ...[node, postgres].map(({ cpu }) => figure(cpu / (IDLE_SECONDS * 10)))]],
  );
  return ['through a worker', 'inline'].map((way, index) =>
    target(`Another tenant's median beside 500 queued, ${way}`, during[index] / normal[index], 'x', { atMost: 2 }),
  );
}

/** What a limit costs while it has room, inline with PostgreSQL alone. */
export async function overhead(stack) {
  const provider = await stack.provider();
  const rows = [];
  for (const [label, limit] of [['None'], ['With room', { concurrency: 1000, rate: '100000/s' }]]) {
    const settings = await stack.settings({ module: MODULE }, { action: { url: provider.url, contract: KEYS, limit } });
    const caller = await stack.child(MODULE, { ...settings, noWorker: true, inline: true, temporal: false });
    await caller.call('run', { count: 500, callers: 32 });
    const alone = median(await caller.call('time', { count: 200 }));
    const seconds = await caller.call('run', { count: 1000, callers: 32 });
    rows.push([label, figure(alone), figure(1000 / seconds)]);
    await caller.kill();
  }
  table(['Limit', 'Median ms, 1 caller', 'A second, 32 callers of one tenant'], rows);
  return [];
}

export async function limits(stack) {
  const targets = [];
  for (const part of [overhead, rate, concurrency, backlog]) targets.push(...(await part(stack)));
  return targets;
}
