import { fakeAction } from '../../dist/testing/fake-action.js';

export const REQUEST_TIMEOUT = 15_000;

/** The same request code for every contender, by action name. */
export function defineActions(actions) {
  const define = ([name, options]) => [name, fakeAction({ name, timeout: REQUEST_TIMEOUT, ...options })];
  return Object.fromEntries(Object.entries(actions).map(define));
}

/** What Onceward is told about a provider, as plain data for a peer's workflow. */
export function termsOf({ policy, lookup }) {
  const { keyRetention, absenceProvenAfter } = policy.contract;
  return { keyRetention, absenceProvenAfter, timeout: REQUEST_TIMEOUT, hasLookup: lookup !== undefined };
}

const under = (key) => ({ idempotencyKey: key, operationId: key, signal: AbortSignal.timeout(REQUEST_TIMEOUT) });

/** One try of a contender that simply retries: under a stable key, and after a search where the provider has one. */
export async function send(action, key, input) {
  const earlier = await action.lookup?.(input, under(key));
  return (earlier?.found ? earlier : await action.execute(input, under(key))).result;
}

/** One try of a careful contender. The time is checked here, because a step can start long after it was scheduled. */
export async function attempt(action, key, input, notAfter = Infinity) {
  if (Date.now() > notAfter) return { effect: 'none', retryable: false };
  return action.execute(input, under(key)).then(
    () => ({ effect: 'happened' }),
    (error) => (didNothing(error) ? { effect: 'none', retryable: error.retryable } : { effect: 'possible' }),
  );
}

export const lookUp = async (action, key, input) => (await action.lookup(input, under(key))).found;

const didNothing = (error) => error.name === 'NoEffectError';

/** The provider said no, and trying again would not help. No other failure is read as "it did not happen". */
export const isRefusal = (error) => didNothing(error) && !error.retryable;

/** A step that is one request is retried if the provider has keys, or said that it did nothing. */
export const isSafeToRetry = (action, error) =>
  didNothing(error) ? error.retryable : action.policy.contract.keyRetention > 0;
