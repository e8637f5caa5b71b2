import { exploreWithout, WALK_BOUNDS } from '../model/checks';
import { knockOuts } from '../model/knock-outs';
import { loadRules } from '../model/rules';
import { scenarios } from '../model/scenarios';
import { explore, wander } from '../model/search';

const rules = loadRules();

describe.each(scenarios)('$name', (scenario) => {
  test('every interleaving within the bounds is safe and ends', () => {
    const { violation, statuses } = explore(rules, scenario, scenario.quick);
    expect(violation).toBeUndefined();
    expect([...statuses]).toEqual(expect.arrayContaining(['pending', 'succeeded', 'failed', 'unknown']));
  });

  test('so are longer histories, sampled', () => {
    expect(wander(rules, scenario, WALK_BOUNDS, 30, 1).violation).toBeUndefined();
  });
});

test.each(knockOuts)('the search notices the loss of a rule: $rule', (knockOut) => {
  expect(exploreWithout(knockOut).violation?.property).toBe(knockOut.breaks);
});

test('a knock-out whose text has left the source is an error', () => {
  expect(() => loadRules({ file: 'operation/keys', from: 'no such text', to: '' })).toThrow('no longer holds');
});
