// Each attempt of a limited action takes a permit. Permits are numbered within their scope, and the ledger gives each
// number once, so of two fences that have read the same usage only one is stored.
import type { Limit } from '../action/limit';

export interface Permit {
  number: number;
  /** By when its request is taken to have reached the provider. A rate's period runs from then. */
  arrivesBy: number;
  /** Until when it counts as in flight, unless its sender says otherwise. So a dead sender's slot comes back. */
  busyUntil: number | null;
}

/** What the attempts in a limit's scope have taken of it. */
export interface Usage {
  limit: Limit;
  /** The number of the latest permit, or 0. */
  last: number;
  /** At least those that are busy, and the one that lies a rate's count before the next. */
  permits: Permit[];
  /** How many operations of the same action and tenant wait for room. */
  waiting: number;
}

/** The share of a rate's period that a request is given to reach the provider, which counts by its own clock. */
const TRAVEL_SHARE = 0.05;

/** An inline caller may wait this long for Temporal between the fence and the send. */
const LONGEST_WAIT_TO_SEND = 5000;

/** How long a slot outlasts its deadline, so that a sender whose `execute` still runs has time to say so. */
const TIME_TO_RENEW = 2000;

export const travelTime = ({ rate }: Limit): number => Math.ceil((rate?.period ?? 0) * TRAVEL_SHARE);

/**
 * When the rate allows the next attempt, or the one that has `ahead` others before it. Each permit follows the one
 * `count` before it by a whole period, so no period holds more than `count`, and one row is enough to tell.
 */
export function rateAllowsAt({ limit: { rate }, last, permits }: Usage, now: number, ahead = 0): number {
  if (!rate) return now;
  const earlier = permits.find(({ number }) => number === last + 1 - rate.count);
  const next = earlier ? Math.max(now, earlier.arrivesBy + rate.period) : now;
  return next + Math.floor(ahead / rate.count) * rate.period;
}

export function hasRoom(usage: Usage, now: number): boolean {
  const busy = usage.permits.filter(({ busyUntil }) => busyUntil !== null && busyUntil > now);
  return busy.length < (usage.limit.concurrency ?? Infinity) && rateAllowsAt(usage, now) <= now;
}

/** The permit of an attempt that has just won the fence. It assumes the worst until its sender knows better. */
export function nextPermit({ limit, last }: Usage, attempt: { at: number; deadline: number }): Permit {
  const leavesBy = Math.min(attempt.deadline, attempt.at + LONGEST_WAIT_TO_SEND);
  return { number: last + 1, arrivesBy: leavesBy + travelTime(limit), busyUntil: attempt.deadline + TIME_TO_RENEW };
}
