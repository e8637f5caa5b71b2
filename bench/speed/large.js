import { contenders } from '../contenders/index.js';
import { figure, median, say, table, target } from '../support/report.js';
import { payloads } from './ways/actions.js';

const SHAPES = Object.keys(payloads).filter((shape) => shape !== '100 B');
const WARM_UP = 2;
const ROUNDS = 5;

/** One write with a large input, of each shape. */
export async function large(stack) {
  const field = [];
  for (const contender of [contenders.protect, contenders.inline, contenders.dbos]) {
    const settings = { ...(await stack.settings(contender)), module: contender.module };
    field.push({ ...contender, ...(await stack.child('speed/large-process.js', settings)), medians: {} });
  }

  for (const shape of SHAPES) {
    const times = field.map(() => []);
    for (let round = 0; round < WARM_UP + ROUNDS; round++) {
      for (const [index, { call }] of field.entries()) times[index].push(await call('time', shape));
    }
    for (const [index, { medians }] of field.entries()) medians[shape] = median(times[index].slice(WARM_UP));
  }
  say('Median milliseconds for a new operation with an input of 1 MiB.');
  table(
    ['Contender', ...SHAPES],
    field.map(({ label, medians }) => [label, ...Object.values(medians).map(figure)]),
  );
  const measure = 'A 1 MiB input with 95,000 keys through `protect`';
  return [target(measure, field[0].medians['Many keys'], ' ms', { atMost: 200 })];
}
