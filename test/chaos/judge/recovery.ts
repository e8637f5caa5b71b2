import { TIMEOUT } from '../contracts';
import { eventsOf, first, type Entry } from '../records';
import type { Indexed } from '.';
import { settledAlone } from './people';

/** With nothing else wrong. */
export const RECOVERY_BOUND = TIMEOUT + 30_000;

const closing = (entry: Entry) =>
  first(entry, 'attempt_succeeded', 'lookup_found', 'confirmed', 'failure_reported', 'closed');

/**
 * For each operation that workers had to carry on at a kill, whichever worker had it: the time until it closed or the
 * provider was known to have it, or until it was handed to a person if it never closed without one. Nothing is subtracted
 * for other outages.
 */
export function recoveries(run: Indexed, alone: boolean) {
  const { kills, endedAt } = run;
  const served = run.entries.filter(({ target, outcome }) => {
    return run.intentOf(target)?.lane === 'served' && !outcome.callerOnly;
  });
  const times = kills
    .filter((kill) => kill.alone === alone)
    .flatMap(({ at }) =>
      served.flatMap((entry) => {
        const [closedAt = endedAt, handedAt = endedAt] = [closing(entry)?.at, first(entry, 'operator_needed')?.at];
        const underWay = entry.events[0]!.at <= at && Math.min(closedAt, handedAt) > at;
        const restedAt = settledAlone(entry) ? closedAt : handedAt;
        // Time for which the provider had asked every operation to wait is not the kill's doing.
        const askedToWait = eventsOf(entry, 'stalled')
          .filter(({ why }) => why === 'retry_after')
          .map((event) => Math.min(event.until ?? 0, restedAt) - Math.max(event.at, at))
          .reduce((longest, waited) => Math.max(longest, waited), 0);
        return underWay ? [restedAt - at - askedToWait] : [];
      }),
    )
    .sort((a, b) => a - b);
  return { operations: times.length, median: times[times.length >> 1] ?? 0, longest: times.at(-1) ?? 0 };
}
