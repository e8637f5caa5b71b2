import { explore, exploreWithout, knockOuts, scenarios } from '../model/mcp/checks';
import { loadRules } from '../model/rules';

const rules = loadRules();

test.each(scenarios)('$name: nothing is done twice, and every answer is true', (scenario) => {
  const { violation, states } = explore(rules, scenario, scenario.quick);
  expect(violation).toBeUndefined();
  expect(states).toBeGreaterThan(40);
});

test.each(knockOuts)('the search notices the loss of a rule: $rule', (knockOut) => {
  expect(exploreWithout(knockOut).violation?.property).toBe(knockOut.breaks);
});
