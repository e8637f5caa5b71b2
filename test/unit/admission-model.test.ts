import * as actions from '../model/admission/checks';
import { knockOuts as actionKnockOuts } from '../model/admission/knock-outs';
import * as pairs from '../model/admission/pairs/checks';
import { knockOuts as pairKnockOuts } from '../model/admission/pairs/knock-outs';
import { scenarios as actionScenarios } from '../model/admission/scenarios';
import * as tools from '../model/admission/tools/checks';
import { knockOuts as toolKnockOuts } from '../model/admission/tools/knock-outs';
import { scenarios as toolScenarios } from '../model/admission/tools/scenarios';
import { loadRules } from '../model/rules';

const rules = loadRules();

/** `npm run model` visits them all. */
const MOST_STATES = 1500;

describe('actions', () => {
  test.each(actionScenarios)('$name: the shortest histories are safe', (scenario) => {
    const { violation, statuses } = actions.explore(rules, scenario, scenario.quick, MOST_STATES);
    expect(violation).toBeUndefined();
    expect([...statuses]).toEqual(expect.arrayContaining(['pending', 'succeeded']));
  });

  test.each(actionKnockOuts)('the search notices the loss of a rule: $rule', (knockOut) => {
    expect(actions.exploreWithout(knockOut).violation?.property).toBe(knockOut.breaks);
  });
});

describe('wrapped tools', () => {
  test.each(toolScenarios)('$name: the shortest histories are safe, and lose no wish', (scenario) => {
    const { violation, statuses } = tools.explore(rules, scenario, scenario.quick, MOST_STATES);
    expect(violation).toBeUndefined();
    expect([...statuses]).toContain('succeeded');
  });

  test.each(toolKnockOuts)('the search notices the loss of a rule: $rule', (knockOut) => {
    expect(tools.exploreWithout(knockOut).violation?.property).toBe(knockOut.breaks);
  });
});

describe('pairs of calls', () => {
  test.each(Object.keys(pairs.scenarios) as pairs.ScenarioName[])('%s: every combination is safe', (name) => {
    expect(pairs.explore(rules, name).violation).toBeUndefined();
  });

  test.each(pairKnockOuts)('the search notices the loss of a rule: $rule', (knockOut) => {
    expect(pairs.exploreWithout(knockOut).violation?.property).toBe(knockOut.breaks);
  });
});
