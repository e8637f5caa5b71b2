import { loadRules, type Rules } from '../rules';
import { search, type Space } from '../search';
import type { KnockOut } from './knock-outs';
import { Model } from './model';
import { scenarios, type Bounds, type Scenario } from './scenarios';
import { fingerprint, type World } from './world';

/** Every interleaving of the wishes on one target, within the bounds. */
export function explore(rules: Rules, scenario: Scenario, bounds: Bounds, most?: number) {
  const model = new Model(rules, scenario, bounds);
  const space: Space<World> = {
    start: model.start,
    moves: (world) => model.moves(world),
    fingerprint,
    broken: model.broken,
    statuses: ({ operations }) => operations.map(({ summary }) => summary.status),
  };
  return search(space, [], most);
}

export function exploreWithout({ edit, scenario: name, bounds }: KnockOut) {
  const scenario = scenarios.find((it) => it.name === name)!;
  return explore(loadRules(edit), scenario, { ...scenario.quick, ...bounds });
}
