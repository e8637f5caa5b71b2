// Inline with Temporal. Its workflows run only at each attempt's deadline, so a short round would leave their cost out.
import { REQUEST_TIMEOUT } from '../contenders/provider.js';
import { lastRelease } from '../support/last-release.js';
import { figure, median, sum, table, target } from '../support/report.js';
import { withUsage } from '../support/usage.js';
import { enter, enterApart, requireObjects } from './field.js';

const ROUNDS = 2;
const WARM_UP = 30;

/** Each round is one caller, back to back. After the first deadline, the server also runs the earlier calls' workflows. */
const PHASES = { 'the first 15 s': REQUEST_TIMEOUT, 'the next 60 s': 4 * REQUEST_TIMEOUT };

export async function witness(stack) {
  const released = await enter(stack, lastRelease(stack));
  const inline = await enterApart(stack, 'onceward', { inline: true });
  const field = [released, inline];
  for (const { call } of field) await call('load', { callers: 2, count: WARM_UP });

  const runs = [];
  for (let round = 0; round < ROUNDS; round++) {
    for (const entrant of field) {
      for (const [phase, ms] of Object.entries(PHASES)) {
        const load = () => entrant.call('load', { callers: 1, ms, drains: false });
        runs.push({ entrant, phase, ...(await withUsage({ temporal: [stack.temporal.pid] }, load)) });
      }
      await entrant.call('drain');
    }
  }

  const rows = [];
  const targets = [];
  for (const phase of Object.keys(PHASES)) {
    const medians = field.map((entrant) => {
      const own = runs.filter((run) => run.entrant === entrant && run.phase === phase);
      const times = own.flatMap((run) => run.times).sort((a, b) => a - b);
      const rate = times.length / sum(own.map((run) => run.seconds));
      const cpu = sum(own.map((run) => run.temporal.cpu)) / times.length;
      const slow = times[Math.floor(times.length * 0.95)];
      rows.push([entrant.label, phase, ...[median(times), slow, rate, cpu].map(figure)]);
      return median(times);
    });
    const measure = `Median time to a result, inline with Temporal, in ${phase}, against 0.1's \`worker.client\``;
    targets.push(target(measure, medians[1] / medians[0], 'x', { atMost: 1 }));
  }
  for (const entrant of field) {
    requireObjects(entrant, WARM_UP + sum(runs.filter((run) => run.entrant === entrant).map((run) => run.made.length)));
  }
  table(['Contender', 'Phase', 'Median ms', '95th percentile', 'A second', 'Temporal CPU ms'], rows);
  return targets;
}
