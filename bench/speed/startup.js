import { execFileSync } from 'node:child_process';
import { figure, table, target } from '../support/report.js';
import { takingTurns } from '../support/timing.js';

const commands = {
  'Node alone': ['-e', ''],
  'Importing the client': ['--input-type=module', '-e', 'import "onceward"'],
  '`onceward --help`': ['dist/cli/main.js', '--help'],
};

export async function startup() {
  const cwd = new URL('../..', import.meta.url);
  const jobs = Object.values(commands).map((args) => () => execFileSync(process.execPath, args, { cwd }));
  const times = await takingTurns(jobs, 9);
  const rows = Object.keys(commands).map((label, index) => [label, times[index]]);
  table(
    ['Whole process', 'Median ms'],
    rows.map(([label, time]) => [label, figure(time)]),
  );
  return rows.slice(1).map(([label, time]) => target(label, time, ' ms', { atMost: 400 }));
}
