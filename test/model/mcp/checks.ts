import { loadRules, type Rules } from '../rules';
import { search, type Result } from '../search';
import { answerCases } from './answers';
import { hostSpace, type Bounds } from './host';
import { knockOuts, type KnockOut } from './knock-outs';
import type { McpRules } from './rules';
import { serverCases } from './servers';

export { knockOuts };

const sizes = { quick: { calls: 4, faults: 1 }, deep: { calls: 4, faults: 3 } };

export const scenarios = [
  { name: 'a host', ...sizes },
  { name: 'a host that names its request', ...sizes },
  { name: 'what a server says', ...sizes },
  { name: 'what the proxy says', ...sizes },
] as const;

export function explore(given: Rules, { name }: (typeof scenarios)[number], bounds: Bounds): Result {
  const rules = given as McpRules;
  if (name === 'a host') return search(hostSpace(rules, undefined, bounds));
  if (name === 'a host that names its request') return search(hostSpace(rules, 'message', bounds));
  const cases = [...(name === 'what a server says' ? serverCases : answerCases)(rules)];
  const [label = '', property] = cases.find(([, broken]) => broken) ?? [];
  return { states: cases.length, statuses: new Set(), violation: property ? { property, trace: [label] } : undefined };
}

export function exploreWithout({ edit, scenario: name, bounds }: KnockOut) {
  const scenario = scenarios.find((it) => it.name === name)!;
  return explore(loadRules(edit), scenario, { ...scenario.quick, ...bounds });
}
