import { isClosed } from '../../../src/domain/operation/outcome';
import { DECLARED, RETRY, TIMEOUT } from '../contracts';
import { eventsOf, first, type Entry, type Made, type Truth } from '../records';
import type { Indexed } from '.';

export const settledAlone = (entry: Entry) => isClosed(entry.outcome) && !first(entry, 'decision_recorded');

/**
 * What could have settled an operation that waited for a person at this time, if anything. A key was live if, at the
 * hand-over, one more back-off and attempt fitted in the part of its window that the rules use.
 */
export function missedMeans(entry: Entry, at: number, made: Made[], truth: Truth): string | undefined {
  const { operationId } = entry.outcome;
  const { keyRetention, lookup, provesAbsence } = DECLARED[entry.contract];
  // Only a call can use a wrapped tool's key or lookup, and no call comes once the user has the tool's result.
  if (truth.returned.has(operationId)) return undefined;
  if (provesAbsence || (lookup && made.some(({ createdAt }) => createdAt < at))) return 'a lookup';

  // A cancellation forbids the resend, and so does a restore.
  if (truth.deadKeys.has(operationId) || first(entry, 'barred', 'restore_detected')) return undefined;
  const handedAt = eventsOf(entry, 'operator_needed').findLast((event) => event.at <= at)?.at ?? at;
  const attempts = eventsOf(entry, 'attempt_started').filter((event) => event.at <= handedAt);
  const keyBegan = attempts.find(({ key }) => key === attempts.at(-1)!.key)?.at ?? 0;
  const resendDeadline = handedAt + RETRY.maxDelay + TIMEOUT;
  return resendDeadline <= keyBegan + keyRetention * 0.9 ? 'a live key' : undefined;
}

/** Each decision that a person had to make, and each operation that still waits for one. */
export function needlessPeople(run: Indexed) {
  return run.entries.flatMap((entry) => {
    const { operationId, needsOperator, flag } = entry.outcome;
    // The providers and the operator tell the truth, so nothing may come as a surprise.
    if (flag) return [`${operationId}: flagged as ${flag}`];
    const times = [
      ...eventsOf(entry, 'decision_recorded').map(({ at }) => at),
      ...(needsOperator ? [run.endedAt] : []),
    ];
    const means = times.map((at) => missedMeans(entry, at, run.madeBy(operationId), run)).find(Boolean);
    return means ? [`${operationId}: ${means} could have settled it`] : [];
  });
}
