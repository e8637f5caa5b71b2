import { loadRules, type Rules } from '../../rules';
import { search } from '../../search';
import type { KnockOut } from './knock-outs';
import { Model } from './model';
import { scenarios, type Bounds, type Scenario } from './scenarios';
import { fingerprint } from './world';

/** Every interleaving of a scenario's messages, runs and faults, within the bounds. */
export function explore(rules: Rules, scenario: Scenario, bounds: Bounds) {
  const model = new Model(rules, scenario, bounds);
  return search({
    start: model.start,
    moves: (world) => model.moves(world),
    fingerprint,
    broken: model.broken,
    statuses: ({ operations }) => operations.map(({ summary }) => summary.status),
  });
}

export function exploreWithout({ edit, scenario: name, bounds }: KnockOut) {
  const scenario = scenarios.find((it) => it.name === name)!;
  return explore(loadRules(edit), scenario, { ...scenario.quick, ...bounds });
}
