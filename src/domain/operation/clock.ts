import type { Command } from './commands';
import type { Event } from './events';
import type { State } from './state';

/** Clocks are nudged all the time. The unused tenth of a key's window allows for that. */
const TOLERANCE = 1000;

/**
 * After the ledger's clock has stepped back, a key looks younger than it is at the provider, and a resend may come
 * after the provider has forgotten it. An event from the future shows that there was a step, though not how large.
 */
export function detectClockStep(history: readonly Event[], state: State, now: number): Command[] {
  const ahead = (history.at(-1) as Event).at - now;
  return ahead > Math.min(TOLERANCE, state.policy.contract.keyRetention / 100) ? [{ type: 'detect_clock_step' }] : [];
}
