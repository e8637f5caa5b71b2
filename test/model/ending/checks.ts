import type { SeenWrite } from '../../../src/domain/ending/evidence';
import { loadRules, type Rules } from '../rules';
import type { Result } from '../search';
import { asRecorded, brokenByAnswer, brokenByRetry } from './aftermath';
import type { KnockOut } from './knock-outs';
import { brokenBy, isHonest, type Property } from './properties';
import { describe, isWrite, mayBeRetried, nextSends, objectsOf, type Send } from './sends';
import { truthOf, type Truth } from './truth';
import { Wire } from './wire';
import { TOOL_RULES, WORDS } from './words';

export interface Bounds {
  requests: number;
}

export const scenarios = [
  { name: 'tries at one item' as const, hasContract: false, items: 1, quick: { requests: 3 }, deep: { requests: 4 } },
  { name: 'no contract' as const, hasContract: false, quick: { requests: 2 }, deep: { requests: 3 } },
  { name: 'a contract with keys' as const, hasContract: true, quick: { requests: 2 }, deep: { requests: 3 } },
];

export type Scenario = (typeof scenarios)[number];

type Finding = [property: Property, ...trace: string[]];

/** Every sequence of requests within the bounds, shortest first, with every word and rule that could follow it. */
export function explore(rules: Rules, { hasContract, items = Infinity }: Scenario, bounds: Bounds): Result {
  const result: Result = { states: 0, statuses: new Set() };
  /** Many sequences leave the same evidence and the same truth. Each pair has so many honest endings. */
  const judged = new Map<string, number>();

  function judgeAll(writes: SeenWrite[], truth: Truth): Finding | undefined {
    const key = `${writes.map(({ fate }) => fate)} ${Object.values(truth)}`;
    if (!judged.has(key)) {
      let count = 0;
      for (const toolRules of TOOL_RULES) {
        for (const word of WORDS.filter((each) => isHonest(truth, each, toolRules))) {
          const [{ ending, interrupted, isFromInnerTool = false }, { rule }] = [word, toolRules];
          const said = rules.saidBy(ending.error, isFromInnerTool);
          const [isStrict, noEffect] = [rules.isStrict(rule), rule.noEffect && rules.provesNoEffect(rule, ending)];
          const evidence = { ending, said, interrupted, isStrict, noEffect, input: {}, writes };
          const { verdict, isTriedAgain } = asRecorded(rules, evidence);
          const broken =
            brokenBy(verdict, truth, word, toolRules) ??
            brokenByRetry(verdict, isTriedAgain, word) ??
            brokenByAnswer(rules, verdict, word);
          if (broken) return [broken, `with ${toolRules.label}, the tool ${word.label}: ${JSON.stringify(verdict)}`];
          result.statuses.add(verdict.status);
          count++;
        }
      }
      judged.set(key, count);
    }
    result.states += judged.get(key)!;
    return undefined;
  }

  /** Whether a request should have left, given those that left before it. */
  function judgeSend(send: Send, before: Send[], hasLeft: boolean): Property | undefined {
    const tries = [...before.filter(({ item }) => item === send.item), { ...send, end: { label: '', made: 'yes' } }];
    const wouldDouble = isWrite(send) && objectsOf(tries as Send[], hasContract).most > 1;
    // A client that gives each try a new key makes its contract untrue.
    if (hasLeft) return wouldDouble && !hasContract ? 'no resend makes a second object' : undefined;
    return wouldDouble ? undefined : 'no wanted request is stopped';
  }

  function play(sent: Send[]): Finding | undefined {
    const wire = new Wire(rules, hasContract);
    const left: Send[] = [];
    for (const send of sent) {
      const hasLeft = wire.send(send);
      const broken = judgeSend(send, left, hasLeft);
      if (broken) return [broken];
      if (hasLeft) left.push(send);
    }
    const found = judgeAll(wire.log.writes(), truthOf(left, left.length < sent.length, hasContract));
    wire.end();
    const retry = left.findLast((one) => mayBeRetried(one, sent));
    const broken = retry && judgeSend(retry, left, wire.send(retry));
    return found ?? (broken && [broken, `the attempt ends, and the client sends item ${retry.item} again`]);
  }

  for (let level: Send[][] = [[]]; level.length > 0;) {
    const deeper: Send[][] = [];
    for (const sent of level) {
      const [property, ...ending] = play(sent) ?? [];
      if (property) return { ...result, violation: { property, trace: [...sent.map(describe), ...ending] } };
      if (sent.length === bounds.requests) continue;
      for (const send of nextSends(sent)) if (send.item < items) deeper.push([...sent, send]);
    }
    level = deeper;
  }
  return result;
}

export function exploreWithout({ edit, scenario: name, bounds }: KnockOut) {
  const scenario = scenarios.find((it) => it.name === name)!;
  return explore(loadRules(edit), scenario, { ...scenario.quick, ...bounds });
}
