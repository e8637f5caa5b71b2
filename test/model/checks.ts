import type { KnockOut } from './knock-outs';
import { loadRules } from './rules';
import type { Bounds } from './scenario';
import { scenarios } from './scenarios';
import { explore } from './search';

/** Random walks go where no exhaustive search can. */
export const WALK_BOUNDS: Bounds = { ticks: 12, attempts: 6, lookups: 12, interventions: 6 };

export function exploreWithout({ edit, scenario: name, bounds }: KnockOut) {
  const scenario = scenarios.find((it) => it.name === name)!;
  return explore(loadRules(edit), scenario, { ...scenario.quick, ...bounds });
}
