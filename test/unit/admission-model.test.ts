import * as actions from '../model/admission/checks';
import * as pairs from '../model/admission/pairs/checks';
import { scenarios as actionScenarios } from '../model/admission/scenarios';
import * as tools from '../model/admission/tools/checks';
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
});

describe('wrapped tools', () => {
  test.each(toolScenarios)('$name: the shortest histories are safe, and lose no wish', (scenario) => {
    const { violation, statuses } = tools.explore(rules, scenario, scenario.quick, MOST_STATES);
    expect(violation).toBeUndefined();
    expect([...statuses]).toContain('succeeded');
  });
});

describe('pairs of calls', () => {
  test.each(Object.keys(pairs.scenarios) as pairs.ScenarioName[])('%s: every combination is safe', (name) => {
    expect(pairs.explore(rules, name).violation).toBeUndefined();
  });
});
