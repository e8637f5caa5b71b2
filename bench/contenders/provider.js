import { fakeAction } from '../../dist/testing/fake-action.js';

export const REQUEST_TIMEOUT = 15_000;

/** The same request code for every contender, by action name. */
export function defineActions(actions) {
  const define = ([name, options]) => [name, fakeAction({ name, timeout: REQUEST_TIMEOUT, ...options })];
  return Object.fromEntries(Object.entries(actions).map(define));
}

/** One try as a careful author writes it: under a stable key, and after a search where the provider has one. */
export async function send(action, key, input) {
  const context = { idempotencyKey: key, operationId: key, signal: AbortSignal.timeout(REQUEST_TIMEOUT) };
  const earlier = await action.lookup?.(input, context);
  return (earlier?.found ? earlier : await action.execute(input, context)).result;
}

/** The provider said no, and trying again would not help. */
export const isRefusal = (error) => error.name === 'NoEffectError' && !error.retryable;

/** Where a contender needs a bound on its tries. No fault here takes this many. */
export const TRIES = 10;
