import { WALK_BOUNDS } from '../model/checks';
import { loadRules } from '../model/rules';
import { scenarios } from '../model/scenarios';
import { explore, wander } from '../model/search';

const rules = loadRules();

describe.each(scenarios)('$name', (scenario) => {
  test('every interleaving within the bounds keeps each property, but those that the scenario is known to lose', () => {
    const { violation, statuses, lost } = explore(rules, scenario, scenario.quick);
    expect(violation).toBeUndefined();
    expect(lost).toEqual(new Set(scenario.loses));
    expect([...statuses]).toEqual(expect.arrayContaining(['pending', 'succeeded', 'failed', 'unknown']));
  });

  test('so are longer histories, sampled', () => {
    const walks = scenario.restore ? 5 : 30;
    expect(wander(rules, scenario, WALK_BOUNDS, walks, 1).violation).toBeUndefined();
  });
});

test('a knock-out whose text has left the source is an error', () => {
  expect(() => loadRules({ file: 'operation/keys', from: 'no such text', to: '' })).toThrow('no longer holds');
});
