import { sum } from '../../support/report.js';
import { mishaps } from './scenarios.js';

const isFalse = (answer, objects) => answer === (objects > 0 ? 'none' : 'happened');

const measures = {
  duplicates: ({ objects }) => Math.max(objects - 1, 0),
  falseAnswers: ({ objects, answer, lastAnswer }) => isFalse(answer, objects) || isFalse(lastAnswer, objects),
  undone: ({ objects, mishap }) => objects === 0 && !mishaps[mishap].refuses,
  needPerson: ({ lastAnswer }) => lastAnswer === 'possible',
  happenedAndNeedPerson: ({ lastAnswer, objects }) => lastAnswer === 'possible' && objects > 0,
  settledLater: ({ answer, lastAnswer }) => answer === 'possible' && lastAnswer !== 'possible',
};

/** Adds up what came of a trial's cases. */
export const score = (cases) =>
  Object.fromEntries(Object.entries(measures).map(([name, measure]) => [name, sum(cases.map(measure))]));
