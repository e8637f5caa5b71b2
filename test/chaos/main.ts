import { appendFileSync } from 'node:fs';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { journalAt } from './journal';
import { FULL, scaled, SMALL, type Plan } from './plan';
import { report, shortfalls } from './report';
import { runChaos } from './run';

const INTERRUPTED = 'Interrupted.';

const whole = (least: number, most: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(`Expected a whole number from ${least} to ${most}.`);
};

async function main() {
  const {
    small,
    keep,
    percent = 100,
    ...chosen
  } = new Command('npm run chaos --')
    .description('Runs operations while processes and servers fail, and checks every answer against the providers')
    .option('--seed <n>', 'fixes the calls, the faults and the order of disruptions', whole(0, 2 ** 32))
    .option('--percent <n>', 'how much of the work to do, in the same time (100)', whole(5, 300))
    .option('--rounds <n>', `how often to go through every disruption (${FULL.rounds})`, whole(1, 100))
    .option('--lone-kills <n>', `how many kills to time (${FULL.loneKills})`, whole(0, 100))
    .option('--gap <ms>', `the time between disruptions (${FULL.gap})`, whole(500, 600_000))
    .option('--small', 'the run of about a minute that the tests make')
    .option('--keep', 'keep the logs, the ledger and the records even if the run passes')
    .parse()
    .opts<Partial<Plan> & { small?: true; keep?: true; percent?: number }>();
  const plan = { ...scaled(small ? SMALL : FULL, percent), ...chosen };

  const stop = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => stop.abort(INTERRUPTED));
  const minutes = 20 + Math.ceil((plan.rounds * plan.gap) / 2500) + 2 * plan.loneKills + Math.ceil(percent / 10);
  const limit = setTimeout(() => stop.abort(`The run did not end in ${minutes} minutes.`), minutes * 60_000);

  const folder = await mkdtemp(join(tmpdir(), 'onceward-chaos-'));
  const say = (line: string) => {
    console.error(`${process.uptime().toFixed(0).padStart(4)} s  ${line}`);
    appendFileSync(join(folder, 'progress.log'), `${Date.now()} ${line}\n`);
  };
  say(`The journal is in ${folder}`);
  let missed: string[];
  try {
    const result = await runChaos(plan, { folder, signal: stop.signal, say });
    console.log(`\n${report(result)}\n`);
    missed = shortfalls(result);
    if (keep || missed.length > 0) {
      for (const name of ['intents', 'entries', 'forgotten', 'objects', 'writes', 'outages'] as const) {
        result.records[name].forEach(journalAt<object>(join(folder, `${name}.jsonl`)));
      }
      result.pages.forEach(journalAt(join(folder, 'pages.jsonl')));
      await writeFile(join(folder, 'report.txt'), report(result));
      missed.forEach(journalAt(join(folder, 'shortfalls.jsonl')));
    }
  } catch (error) {
    missed = [stop.signal.aborted ? String(stop.signal.reason) : String((error as Error).stack)];
  }
  clearTimeout(limit);

  const passed = missed.length === 0;
  console.log(
    passed ? `Passed in ${process.uptime().toFixed(0)} s.` : ['Failed:', ...missed.slice(0, 50)].join('\n  '),
  );
  if (keep || !(passed || stop.signal.reason === INTERRUPTED)) {
    console.log(`The logs and the ledger are in ${folder}. To trace a wish, grep its *.jsonl for the target.`);
  } else await rm(folder, { recursive: true });
  process.exitCode = passed ? 0 : 1;
}

void main();
