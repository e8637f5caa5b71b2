import { explore, exploreWithout } from '../model/admission/checks';
import { knockOuts } from '../model/admission/knock-outs';
import { scenarios } from '../model/admission/scenarios';
import { loadRules } from '../model/rules';

const rules = loadRules();

test.each(scenarios)('$name: every interleaving within the bounds is safe', (scenario) => {
  const { violation, statuses } = explore(rules, scenario, scenario.quick);
  expect(violation).toBeUndefined();
  expect([...statuses]).toEqual(expect.arrayContaining(['pending', 'succeeded']));
});

test.each(knockOuts)('the search notices the loss of a rule: $rule', (knockOut) => {
  expect(exploreWithout(knockOut).violation?.property).toBe(knockOut.breaks);
});
