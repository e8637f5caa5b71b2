// npm run bench [-- SECTION...]: measures the compiled package, and prints Markdown.
import { readFileSync } from 'node:fs';
import { availableParallelism, totalmem } from 'node:os';
import { chosen, progress, say, table } from '../support/report.js';
import { sql, withStack } from '../support/stack.js';
import { coldStart } from './cold-start.js';
import { cost } from './cost.js';
import { growth } from './growth.js';
import { idle } from './idle.js';
import { ledger } from './large-ledger.js';
import { large } from './large.js';
import { limits } from './limits.js';
import { observed } from './observed-report.js';
import { observing } from './observing.js';
import { burst, stuck, waiting } from './pressure.js';
import { proxy } from './proxy.js';
import { distant, inline, rates, repeats, workflows } from './rates.js';
import { startup } from './startup.js';
import { trips } from './trips.js';
import { watching } from './watching.js';
import { agents, operating } from './ways/index.js';
import { observedTools, tools } from './ways/tools.js';

async function describe({ postgres, temporal }) {
  const emulated =
    process.platform === 'linux' && readFileSync(`/proc/${temporal.pid}/cmdline`, 'utf8').includes('qemu');
  const [{ server_version: version }] = await sql(postgres.url, 'show server_version');
  const hardware = `${availableParallelism()} ${process.arch} cores, ${Math.round(totalmem() / 2 ** 30)} GiB`;
  say(
    `${hardware}, Node ${process.versions.node}, PostgreSQL ${version}, Temporal's dev server${emulated ? ' (emulated)' : ''}.`,
  );
}

const sections = chosen({
  trips,
  inline,
  distant,
  proxy,
  coldStart,
  large,
  growth,
  watching,
  observing,
  rates,
  workflows,
  repeats,
  cost,
  ledger,
  observed,
  waiting,
  idle,
  stuck,
  burst,
  limits,
  startup,
  agents,
  tools,
  observedTools,
  operating,
});
const targets = [];
for (const [name, section] of sections) {
  progress(name);
  await withStack(async (stack) => {
    if (name === sections[0][0]) await describe(stack);
    say(`## ${name}`);
    targets.push(...(await section(stack)));
  });
}
progress('done');
if (targets.length > 0) {
  say('## Targets');
  table(['Measure', 'Target', 'Measured', ''], targets);
}
