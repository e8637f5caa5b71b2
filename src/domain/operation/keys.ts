import type { Obstacle } from './events';
import type { State } from './state';

/** The last tenth of a key's retention allows for the provider's clock and for a request that travels slowly. */
const USABLE_SHARE = 0.9;

/** When the latest key was first sent, and the latest deadline that a resend under it may have. */
export function keyWindow(state: State): { from: number; until: number } | undefined {
  const first = state.attempts.find(({ key }) => key === state.attempts.at(-1)?.key);
  const { keyRetention } = state.policy.contract;
  if (!first || keyRetention === 0) return undefined;
  const from = Math.min(first.startedAt, state.lostSince ?? Infinity);
  return { from, until: from + keyRetention * USABLE_SHARE };
}

/** Why the provider would not match an attempt begun at `at` with the earlier ones under the latest key. */
export function keyObstacle(state: State, at: number): Obstacle | undefined {
  const window = keyWindow(state);
  if (!window) return 'no_keys';
  if (state.spentKeys.some((key) => key === state.attempts.at(-1)?.key)) return 'key_spent';
  if (state.untimedKeys?.some((key) => key === state.attempts.at(-1)?.key)) return 'clock_stepped';
  if (at + state.policy.timeout > window.until) return 'key_expired';
  return undefined;
}

/** The key for an attempt that the rules allow now. With doubt they allow none under a spent or expired key. */
export function nextKey(state: State, now: number): string {
  const last = state.attempts.at(-1);
  if (!last) return state.operationId;
  const needsNewKey =
    state.spentKeys.includes(last.key) || (keyWindow(state) !== undefined && keyObstacle(state, now) !== undefined);
  if (!needsNewKey) return last.key;
  return `${state.operationId}-${new Set(state.attempts.map(({ key }) => key)).size + 1}`;
}
