import { explore, exploreWithout, scenarios } from '../model/ending/checks';
import { knockOuts } from '../model/ending/knock-outs';
import { loadRules } from '../model/rules';

const rules = loadRules();

test.each(scenarios)('$name: every short sequence of requests is judged truly, whatever the tool says', (scenario) => {
  const { violation, statuses } = explore(rules, scenario, scenario.quick);
  expect(violation).toBeUndefined();
  expect([...statuses].sort()).toEqual(['errored', 'failed', 'succeeded', 'unknown']);
});

test.each(knockOuts)('the search notices the loss of a rule: $rule', (knockOut) => {
  expect(exploreWithout(knockOut).violation?.property).toBe(knockOut.breaks);
});
