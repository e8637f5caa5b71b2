// What the rules that a developer gives a tool count for.
import type { Ending } from './evidence';

/** Whoever has given one of these would rather be asked about an unclear error than have us guess. */
export function isStrict(rule: Partial<Record<'target' | 'key' | 'contract' | 'lookup', unknown>>): boolean {
  return Boolean(rule.target || rule.key || rule.contract || rule.lookup);
}

/** A rule that throws has shown nothing. Nor has a promise, which an async rule would give for everything. */
export function saysYes(rule: () => unknown, onThrow?: () => void): boolean {
  try {
    return rule() === true;
  } catch {
    onThrow?.();
    return false;
  }
}

/** A `noEffect` written for results may throw when given an error, or the other way round. */
export function provesNoEffect(rule: { noEffect?(ending: Ending): boolean }, ending: Ending): boolean {
  return saysYes(() => rule.noEffect?.(ending));
}
