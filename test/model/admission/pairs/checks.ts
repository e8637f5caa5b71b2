// The rules that bear on just two calls, tried in every combination of circumstances.
import { loadRules, type Rules } from '../../rules';
import type { Result } from '../../search';
import { lostAnswers, repeats } from './answers';
import { approvals } from './approvals';
import { namedAnswers, noes, yeses } from './consent';
import { headlines } from './headlines';
import type { KnockOut } from './knock-outs';
import { marks, prunes } from './lifting';
import { twoPeople } from './people';
import { lastSteps, nextCalls } from './responses';

export const scenarios = {
  'two people': twoPeople,
  'answers that go astray': lostAnswers,
  'a repeat after a change': repeats,
  'a yes in the chat': approvals,
  'what a yes was given to': yeses,
  'a yes that names its operation': namedAnswers,
  'a no in the chat': noes,
  'the call after a refusal': nextCalls,
  "a run's last step": lastSteps,
  'marked as told': marks,
  'resumed after a prune': prunes,
  'an operator reads the headline': headlines,
};

export type ScenarioName = keyof typeof scenarios;

export function explore(rules: Rules, name: ScenarioName): Result {
  const cases = [...scenarios[name](rules)];
  const [circumstances, property] = cases.find(([, breaks]) => breaks) ?? [];
  const violation = property ? { property, trace: [JSON.stringify(circumstances)] } : undefined;
  return { states: cases.length, statuses: new Set(), violation };
}

export const exploreWithout = ({ edit, scenario }: KnockOut) => explore(loadRules(edit), scenario);
