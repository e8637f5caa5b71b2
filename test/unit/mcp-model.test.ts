import { explore, scenarios } from '../model/mcp/checks';
import { loadRules } from '../model/rules';

const rules = loadRules();

test.each(scenarios)('$name: nothing is done twice, and every answer is true', (scenario) => {
  const { violation, states } = explore(rules, scenario, scenario.quick);
  expect(violation).toBeUndefined();
  expect(states).toBeGreaterThan(40);
});
