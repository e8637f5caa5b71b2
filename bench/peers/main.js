// npm run peers [-- NAME...]: the same faults and kills for each contender, counted at the provider.
import { contenders } from '../contenders/index.js';
import { chosen, progress, say, sum, table } from '../support/report.js';
import { withStack } from '../support/stack.js';
import { contracts, mishaps } from './scenarios.js';
import { trial } from './trial.js';

const counts = {
  Duplicates: ({ objects }) => Math.max(objects - 1, 0),
  'Left undone': ({ objects, mishap }) => objects === 0 && !mishaps[mishap].refuses,
  'False answers': ({ objects, answer }) => answer === (objects > 0 ? 'none' : 'happened'),
  'Told "unknown"': ({ answer }) => answer === 'possible',
};
const tally = (cases) => Object.values(counts).map((count) => sum(cases.map(count)));

const { onceward, naive, plain, oneAttempt, dbos, restate } = contenders;
const results = [];
for (const [, contender] of chosen({ onceward, naive, plain, oneAttempt, dbos, restate })) {
  progress(contender.label);
  results.push({ name: contender.label, cases: await withStack((stack) => trial(stack, contender)) });
}

say('## By kind of contract');
table(
  ['Provider', 'Contender', 'Actions', ...Object.keys(counts)],
  Object.entries(contracts).flatMap(([contract, { label }]) =>
    results.map(({ name, cases }, index) => {
      const own = cases.filter((each) => each.contract === contract);
      return [index === 0 ? label : '', name, own.length, ...tally(own)];
    }),
  ),
);

say(`## By fault\n\n${Object.keys(counts).join(' / ')}`);
const row = (label, belongs) => [label, ...results.map(({ cases }) => tally(cases.filter(belongs)).join(' / '))];
table(
  ['Fault', ...results.map(({ name }) => name)],
  [
    ...Object.entries(mishaps).map(([mishap, { label }]) => row(label, (each) => each.mishap === mishap)),
    row('All', () => true),
  ],
);
