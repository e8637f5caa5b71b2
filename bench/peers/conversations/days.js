import { badDay, forgetfulDay } from './bad-day/index.js';
import { guards } from './guards.js';
import { knownLimits, quietDay } from './quiet-day/index.js';

export const days = { quiet: quietDay, limits: knownLimits, bad: badDay, forgetful: forgetfulDay };

/** The same keys, with the results of `work` on each value, all done at once. */
export async function mapValues(object, work) {
  const entries = Object.entries(object).map(async ([name, value]) => [name, await work(value)]);
  return Object.fromEntries(await Promise.all(entries));
}

/** The counts by day, guard and conversation. The quiet day runs while the bad one waits out its timeouts. */
export const playDays = (stack) => mapValues(days, (day) => mapValues(guards, (guard) => day.playWith(stack, guard)));
