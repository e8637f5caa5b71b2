// The example alert rules, evaluated by Prometheus's own tool.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ROOT, startCommand } from '../support/command';
import { promtoolPath } from '../support/programs';

let promtool: string;
beforeAll(async () => void (promtool = await promtoolPath()), 300_000);

interface Case {
  alert: string;
  when: string;
  /** One sample a minute, in promtool's notation: `_x9` is nine minutes with none, `1+2x9` rises by two. */
  series: Record<string, string>;
  minute: number;
  fires: boolean;
}

const conflicts = (instance = 'a') =>
  `onceward_stopped_calls_total{action="refund",kind="conflict",instance="${instance}"}`;
const attempts = 'onceward_events_total{action="refund",type="attempt_started"}';
const oldPending = {
  'onceward_open_operations_oldest_seconds{action="refund",status="pending",cause="none"}': '1000x60',
};

const CONFLICTS: Omit<Case, 'alert'>[] = [
  { when: 'the counter first appears at 50', series: { [conflicts()]: '_x30 50x30' }, minute: 32, fires: true },
  { when: 'those 50 are long past', series: { [conflicts()]: '_x30 50x30' }, minute: 50, fires: false },
  { when: 'the counter first appears at 5', series: { [conflicts()]: '_x30 5x30' }, minute: 32, fires: false },
  { when: 'an old counter rises fast', series: { [conflicts()]: '0+2x60' }, minute: 40, fires: true },
  { when: 'an old counter rises slowly', series: { [conflicts()]: '100+1x60' }, minute: 40, fires: false },
  { when: 'a new counter has risen to 16', series: { [conflicts()]: '_x30 0+4x30' }, minute: 34, fires: false },
  {
    when: 'a new process and an old one count 15 each',
    series: { [conflicts('a')]: '100+1x60', [conflicts('b')]: '_x30 15x30' },
    minute: 32,
    fires: true,
  },
];

const NOT_MOVING: Omit<Case, 'alert'>[] = [
  { when: 'there are no attempts', series: { ...oldPending, [attempts]: '7x60' }, minute: 32, fires: true },
  { when: 'attempts go on', series: { ...oldPending, [attempts]: '7+1x60' }, minute: 32, fires: false },
  { when: 'the first attempts appear', series: { ...oldPending, [attempts]: '_x30 7x30' }, minute: 32, fires: false },
];

test.each<Case>([
  ...CONFLICTS.map((each) => ({ ...each, alert: 'OncewardConflicts' })),
  ...NOT_MOVING.map((each) => ({ ...each, alert: 'OncewardNotMoving' })),
])('$alert, when $when, fires: $fires', async ({ alert, series, minute, fires }) => {
  const check = {
    expr: `count(ALERTS{alertname="${alert}",alertstate="firing"})`,
    eval_time: `${minute}m`,
    exp_samples: fires ? [{ labels: '{}', value: 1 }] : [],
  };
  const input_series = Object.entries(series).map(([series, values]) => ({ series, values }));
  const suite = {
    rule_files: [join(ROOT, 'deploy/alerts.yml')],
    tests: [{ interval: '1m', input_series, promql_expr_test: [check] }],
  };
  const file = join(process.env.ONCEWARD_TEST_SCRATCH!, 'alerts.json');
  await writeFile(file, JSON.stringify(suite));
  const { code, stdout, stderr } = await startCommand([promtool, 'test', 'rules', file]).done;
  expect(stdout + stderr).toContain('SUCCESS');
  expect(code).toBe(0);
});
