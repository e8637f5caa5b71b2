import { TIMED_OUT, within } from '../deadline';
import type { Action } from '../../domain/action/definition';
import { clipMessage } from '../../domain/action/receipt';
import { messageOf, OncewardError, type ErrorCode } from '../../domain/errors';

const LEAST_PATIENCE = 2000;
const MOST_PATIENCE = 30_000;

/**
 * How long a call waits for one of the action's checks: as long as its caller would wait for the outcome, and no longer
 * than a worker would. A caller who waits for no outcome still needs the checks made.
 */
export function patienceFor(action: Action, wait: number): number {
  return Math.max(LEAST_PATIENCE, Math.min(wait || Infinity, action.policy.timeout, MOST_PATIENCE));
}

/**
 * Runs one of the action's own functions. Whatever it throws becomes an error with `code`. If it hangs, nothing is
 * known of the call, which is `unavailable`.
 */
export async function consult<T>(
  { patience }: { patience: number },
  what: string,
  code: ErrorCode,
  run: () => T | Promise<T>,
): Promise<T> {
  let answer: T | typeof TIMED_OUT;
  try {
    answer = await within(patience, () => run());
  } catch (cause) {
    throw new OncewardError(code, `The action's ${what} threw: ${clipMessage(messageOf(cause))}`, { cause });
  }
  if (answer !== TIMED_OUT) return answer;
  throw new OncewardError('unavailable', `The action's ${what} did not answer within ${patience / 1000} s.`);
}
