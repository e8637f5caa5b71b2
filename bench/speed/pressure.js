import { setTimeout as sleep } from 'node:timers/promises';
import { faults } from '../../dist/testing/index.js';
import { figure, median, table, target } from '../support/report.js';
import { sql } from '../support/stack.js';
import { withUsage } from '../support/usage.js';
import { enter, KEYS, requireObjects } from './field.js';

const WAITING = 1000;
const STUCK = 200;
const BURST = 50;
const IDLE_SECONDS = 10;

/** Operations whose reply was dropped by a provider with no keys, so that each waits for an operator. */
export async function waiting(stack) {
  const provider = await stack.provider();
  provider.misbehave(faults.dropReply);
  const worker = await enter(stack, 'onceward', { doubtful: { url: provider.url, contract: 'none' } });
  const groups = { node: worker.pids, postgres: [stack.postgres.pid] };
  const idle = () => withUsage(groups, () => sleep(IDLE_SECONDS * 1000));
  const share = ({ cpu }) => cpu / (IDLE_SECONDS * 10);

  await worker.call('load', { callers: 1, count: 5 });
  const empty = await idle();
  await worker.call('load', { action: 'doubtful', callers: 16, count: WAITING, effect: 'possible' });
  const [{ count }] = await sql(
    worker.settings.databaseUrl,
    'select count(person_since)::int from onceward.operations',
  );
  if (count !== WAITING) throw new Error(`${count} operations wait for a person, not ${WAITING}`);
  await sleep(3000);
  const full = await idle();

  const row = (label, { node, postgres }) => [label, ...[node.megabytes, share(node), share(postgres)].map(figure)];
  table(
    ['Waiting for a person', 'Worker MB', 'Worker, % of a core', 'PostgreSQL, % of a core'],
    [row(0, empty), row(WAITING, full)],
  );
  return [
    target('Memory with 1,000 operations waiting', full.node.megabytes, ' MB', { atMost: 500 }),
    target('CPU with 1,000 operations waiting', share(full.node), '% of a core', { atMost: 2 }),
  ];
}

export async function stuck(stack) {
  const slow = await stack.provider();
  const hold = faults.holdBeforeCommit();
  slow.misbehave(() => hold);
  const worker = await enter(stack, 'onceward', { slow: { url: slow.url, contract: KEYS, timeout: '10m' } });
  const medians = async () => [
    median((await worker.call('load', { callers: 1, count: 60 })).times),
    median((await worker.call('load', { callers: 32, count: 96 })).times),
  ];

  await worker.call('load', { callers: 4, count: 40 });
  const normal = await medians();
  const calls = worker.call('load', { action: 'slow', callers: STUCK, count: STUCK });
  while (slow.requests.length < STUCK) await Promise.race([calls, sleep(100)]);
  const during = await medians();
  hold.release();
  await calls;
  requireObjects({ label: 'The slow action', provider: slow }, STUCK);

  table(
    ["Another action's median ms", '1 caller', '32 callers'],
    [
      ['Normally', ...normal.map(figure)],
      [`With ${STUCK} calls stuck`, ...during.map(figure)],
    ],
  );
  return ['1 caller', '32 callers'].map((callers, index) =>
    target(`Median beside 200 stuck calls, ${callers}`, during[index] / normal[index], 'x', { atMost: 2 }),
  );
}

/** Every call at once, far above what the worker can do in a second. */
export async function burst(stack) {
  const worker = await enter(stack, 'onceward');
  const fire = (count) => withUsage({ node: worker.pids }, () => worker.call('load', { callers: count, count }));
  await fire(BURST);
  const [small, large] = [await fire(BURST), await fire(10 * BURST)];
  requireObjects(worker, 12 * BURST);

  table(
    ['Calls at once', 'Succeeded', 'Seconds', 'Worker CPU ms a call', 'Worker MB'],
    [small, large].map(({ times: { length }, made, seconds, node }) => [
      length,
      made.length,
      ...[seconds, node.cpu / length, node.megabytes].map(figure),
    ]),
  );
  return [
    target('Time for ten times the burst', large.seconds / small.seconds, 'x', { atMost: 10 }),
    target('Memory for ten times the burst', large.node.megabytes / small.node.megabytes, 'x', { atMost: 10 }),
  ];
}
