import { createHash } from 'node:crypto';
import { leadingObject } from './objects';
import { hasDoubt, type State } from './state';

/** Lookups made while waiting for an operator. With the default delays the last is 33 hours after the one before. */
export const PATIENT_LOOKUPS = 11;

// A provider may ask for a wait of years. Doubt must still reach a person.
export const LONGEST_LOOKUP_DELAY = 3_600_000;
const LONGEST_RESEND_DELAY = 24 * 3_600_000;

const COMPLETES_WITHIN = 14 * 24 * 3_600_000;
const LONGEST_PROCESSING_DELAY = 6 * 3_600_000;

/** Takes up to a quarter off, so that operations which failed together do not return together. */
function jitter(state: State, round: number, delay: number): number {
  const share = createHash('sha256').update(`${state.operationId}/${round}`).digest().readUInt8() / 255;
  return Math.ceil(delay * (1 - share / 4));
}

/** The pause after the given number of tries. */
export function backOff(state: State, tries: number): number {
  const { initialDelay, maxDelay } = state.policy.retry;
  return jitter(state, tries, Math.min(maxDelay, initialDelay * 2 ** (tries - 1)));
}

/** The pause before the next lookup made while waiting for an operator. */
export function patience(state: State, made: number): number {
  return jitter(state, made, 2 * Math.min(state.policy.retry.initialDelay, 1000) * 3 ** made);
}

/** The pause before the next lookup of an object that the provider is processing. */
export function processingDelay(state: State, made: number): number {
  return Math.min(patience(state, made), LONGEST_PROCESSING_DELAY);
}

/** When a processing operation goes to an operator. */
export function completionDeadline({ objects, policy }: State): number {
  return (leadingObject(objects)?.processingSince ?? 0) + (policy.contract.completesWithin ?? COMPLETES_WITHIN);
}

/** The pause before a stalled step is tried again. It grows with the stall, so that no event need count the tries. */
export function stallDelay(stalledFor: number): number {
  return Math.min(Math.max(stalledFor / 2, 1000), 300_000);
}

/** The earliest time for the next attempt. */
export function nextAttemptAt(state: State): number {
  const last = state.attempts.at(-1);
  if (last?.endedAt === undefined) return 0;
  const asked = Math.min(last.retryAfter ?? 0, hasDoubt(state) ? LONGEST_RESEND_DELAY : Infinity);
  return last.endedAt + Math.max(asked, state.skipBackoff ? 0 : backOff(state, last.number));
}
