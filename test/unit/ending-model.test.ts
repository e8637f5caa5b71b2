import { explore, scenarios } from '../model/ending/checks';
import { loadRules } from '../model/rules';

const rules = loadRules();

test.each(scenarios)('$name: every short sequence of requests is judged truly, whatever the tool says', (scenario) => {
  const { violation, statuses } = explore(rules, scenario, scenario.quick);
  expect(violation).toBeUndefined();
  expect([...statuses].sort()).toEqual(['errored', 'failed', 'succeeded', 'unknown']);
});
