// A page is an operation that asked for a person's decision, or was flagged. Asking for an approval is none. The ledger's
// events are counted, and not calls of a hook, which are dropped if the operation has settled in the meantime.
import { TIMEOUT } from '../contracts';
import { eventsOf, first, type Entry } from '../records';
import type { Indexed } from '.';
import { settledAlone } from './people';

export const NOTHING_WRONG = 'nothing had gone wrong';

export interface Page {
  target: string;
  operationId: string;
  /** Why it was needless, if it was. */
  needless?: string;
}

/**
 * The provider staged a fault that can leave doubt, the ledger was restored, or an attempt met a disruption or really
 * ran out of time, as on a busy machine. A typo, a 4xx and a 429 are none of these.
 */
function hadTrouble(entry: Entry, run: Indexed) {
  if (run.troubled.has(entry.outcome.operationId) || first(entry, 'restore_detected', 'attempt_expired')) return true;
  const unsure = eventsOf(entry, 'attempt_uncertain');
  // A slow ledger uses up some of an attempt's time before its first event, so the events alone can hide a timeout.
  const lastRead = run.writesByOperation.get(entry.outcome.operationId)?.at(-1)?.time ?? 0;
  if (lastRead > (unsure.at(-1)?.at ?? Infinity)) return true;
  return eventsOf(entry, 'attempt_started').some(({ at, attempt }) => {
    const endedAt = unsure.find((event) => event.attempt === attempt)?.at ?? at;
    return endedAt - at >= TIMEOUT * 0.9 || run.outages.some(({ from, until }) => from <= endedAt && at <= until);
  });
}

function settledBy(entry: Entry) {
  if (first(entry, 'call_resumed')) return 'the same call, made again';
  if (first(entry, 'lookup_found')) return `a later lookup (${entry.contract})`;
  return first(entry, 'confirmed', 'failure_reported') ? 'a webhook' : 'a late answer';
}

/**
 * A page is needless if the operation then closed with no decision, or if nothing had gone wrong. The operator leaves alone
 * what a key or a lookup can settle, so a hasty page is not hidden by a quick decision.
 */
export function pages(run: Indexed): Page[] {
  return run.entries
    .filter((entry) => first(entry, 'operator_needed', 'flagged'))
    .map((entry) => {
      const page = { target: entry.target, operationId: entry.outcome.operationId };
      if (!hadTrouble(entry, run)) return { ...page, needless: NOTHING_WRONG };
      return settledAlone(entry) ? { ...page, needless: `settled by ${settledBy(entry)}` } : page;
    });
}
