// The same faults and kills for each contender, counted at the provider.
import { contenders } from '../../contenders/index.js';
import { progress, say, table } from '../../support/report.js';
import { contracts, mishaps, plan } from './scenarios.js';
import { score } from './score.js';
import { trial } from './trial.js';

const COPIES = 3;

const { onceward, carefulTemporal, carefulDbos, carefulRestate, plain, dbos, restate, naive } = contenders;
const field = [
  onceward,
  carefulTemporal,
  carefulDbos,
  carefulRestate,
  { ...dbos, label: 'DBOS, one step' },
  { ...restate, label: 'Restate, one step' },
  plain,
  naive,
];

const headings = {
  duplicates: 'Duplicates',
  falseAnswers: 'False answers',
  undone: 'Left undone',
  needPerson: 'Need a person',
  happenedAndNeedPerson: 'Of those, had happened',
  settledLater: 'Sent to a person, then settled itself',
};
const inBrief = ['duplicates', 'falseAnswers', 'undone', 'needPerson', 'settledLater'];

export async function compareFaults(stack) {
  const planned = plan(COPIES);
  const results = new Map();
  const inTurn = async (some) => {
    for (const contender of some) {
      results.set(contender, await trial(stack, contender, planned));
      progress(contender.label);
    }
  };
  // A trial is mostly waiting, so some overlap. Those that share the Temporal server do not.
  const queues = [
    [onceward, carefulTemporal, plain],
    field.filter(({ module }) => module === dbos.module || module === naive.module),
    field.filter(({ module }) => module === restate.module),
  ];
  await Promise.all(queues.map(inTurn));

  say(`## Faults: ${planned.length} actions`);
  const scored = (contender, names, belongs = () => true) => {
    const counts = score(results.get(contender).filter(belongs));
    return names.map((name) => counts[name]);
  };
  table(
    ['', ...Object.values(headings)],
    field.map((contender) => [contender.label, ...scored(contender, Object.keys(headings))]),
  );

  for (const [heading, property, kinds] of [
    ['Provider', 'contract', contracts],
    ['Fault', 'mishap', mishaps],
  ]) {
    say(`### By ${heading.toLowerCase()}\n\n${inBrief.map((name) => headings[name]).join(' / ')}`);
    const row = ([kind, { label }]) => [
      label,
      ...field.map((contender) => scored(contender, inBrief, (each) => each[property] === kind).join(' / ')),
    ];
    table([heading, ...field.map(({ label }) => label)], Object.entries(kinds).map(row));
  }
}
