import { createHash } from 'node:crypto';
import { leadingObject } from './objects';
import { hasDoubt, isPacing, type State } from './state';

/** Lookups made while waiting for an operator. With the default delays the last is 33 hours after the one before. */
export const MOST_OPERATOR_LOOKUPS = 11;

// A provider may ask for a wait of years. Doubt must still reach a person.
export const LONGEST_LOOKUP_DELAY = 3_600_000;
const LONGEST_RESEND_DELAY = 24 * 3_600_000;

/** One answer, perhaps a mistaken one, must not stop a whole action for longer. */
const LONGEST_SHARED_DELAY = 3_600_000;
const LONGEST_SPREAD = 60_000;

/** Workers fetch the operations that wait for a limit. Their workflows wake this seldom, in case no worker does. */
const QUEUED_SLEEP = { least: 300_000, most: 3_600_000 };

const COMPLETES_WITHIN = 14 * 24 * 3_600_000;
const LONGEST_PROCESSING_DELAY = 6 * 3_600_000;

/** Takes up to a quarter off, so that operations which failed together do not return together. */
function jitter(state: State, round: number, delay: number): number {
  return Math.ceil(delay * (1 - shareOf(state, round) / 4));
}

/** A number from 0 to 1 that looks random, and is the same in every process. */
function shareOf({ operationId }: State, round: number): number {
  return createHash('sha256').update(`${operationId}/${round}`).digest().readUInt8() / 255;
}

/** The pause after the given number of tries. */
export function backOff(state: State, tries: number): number {
  const { initialDelay, maxDelay } = state.policy.retry;
  return jitter(state, tries, Math.min(maxDelay, initialDelay * 2 ** (tries - 1)));
}

/** What the pauses between lookups are multiples of: a second, or less for an action that retries sooner. */
export const lookupPace = (state: State): number => Math.min(state.policy.retry.initialDelay, 1000);

/** The pause before the next lookup made while waiting for an operator. */
export function operatorLookupDelay(state: State, made: number): number {
  return jitter(state, made, 2 * lookupPace(state) * 3 ** made);
}

/** The pause before the next lookup of an object that the provider is processing. */
export function processingDelay(state: State, made: number): number {
  return Math.min(operatorLookupDelay(state, made), LONGEST_PROCESSING_DELAY);
}

/** When a processing operation goes to an operator. */
export function completionDeadline({ objects, policy }: State): number {
  return (leadingObject(objects)?.processingSince ?? 0) + (policy.contract.completesWithin ?? COMPLETES_WITHIN);
}

/** The pause before a stalled step is tried again. It grows with the stall, so that no event need count the tries. */
function stallDelay(stalledFor: number): number {
  return Math.min(Math.max(stalledFor / 2, 1000), 300_000);
}

/** When to try again a step that has been stalled `since` then. */
export function stallEnd(state: State, since: number, now: number): number {
  const { why, until = now } = state.stalled ?? {};
  const soon = now + stallDelay(now - since);
  if (!isPacing(why)) return soon;

  // The operations that one Retry-After has held back must not all return at the same moment.
  const spread = Math.min((until - now) / 4, LONGEST_SPREAD);
  const afterDelay = until > now ? until + Math.ceil(spread * shareOf(state, 0)) : soon;
  const fallback = now + Math.min(Math.max(now - since, QUEUED_SLEEP.least), QUEUED_SLEEP.most);
  // An operation in doubt checks often, so that a person hears soon after its key has run out.
  if (hasDoubt(state)) return why === 'limit' ? soon : afterDelay;
  return Math.min(why === 'limit' ? fallback : afterDelay, state.clearedAt + state.policy.startWithin);
}

/** How long the other operations of an action and tenant wait when one of them is told to. */
export const sharedDelay = (retryAfter: number): number => Math.min(retryAfter, LONGEST_SHARED_DELAY);

/** The earliest time for the next attempt. */
export function nextAttemptAt(state: State): number {
  const last = state.attempts.at(-1);
  if (last?.endedAt === undefined) return 0;
  const asked = Math.min(last.retryAfter ?? 0, hasDoubt(state) ? LONGEST_RESEND_DELAY : Infinity);
  return last.endedAt + Math.max(asked, state.skipBackoff ? 0 : backOff(state, last.number));
}
