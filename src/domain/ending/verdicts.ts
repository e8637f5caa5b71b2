// What follows from the verdict on a wrapped tool's call: what the ledger records, and what the model is given.
import { ErroredAttempt, NoEffectError, UncertainError } from '../errors';
import type { Outcome, Status } from '../operation/outcome';
import type { Evidence, Verdict } from './judge';

/** The error that an attempt which did not succeed ends with. Only the tool's own error may ask for another try. */
export function errorFor(verdict: Verdict, { ending, said, interrupted }: Evidence, words: string): Error {
  if (verdict.status === 'errored') return new ErroredAttempt(words, verdict.why);
  const { retryable, replayed, keySpent, requestId, retryAfter } = Object(said && ending.error);
  if (verdict.status === 'unknown') return new UncertainError(words, { keySpent, requestId, retryAfter });
  return new NoEffectError(words, { retryable: retryable || interrupted, replayed, keySpent, requestId, retryAfter });
}

/** What the turn answered. It names no operation if the call was refused, or the ledger did not answer. */
interface Answer extends Partial<Pick<Outcome, 'operationId' | 'effect'>> {
  status: Status | 'refused';
}

/** Whether the tool's own result or error, from its latest attempt, is all that the model needs to know. */
export function ownEndingSaysAll({ status }: Verdict, hasThrown: boolean, answer: Answer): boolean {
  // A success is true even if the ledger has not recorded it yet.
  if (status === 'succeeded') return true;
  // An error does not undo an earlier attempt's doubt.
  if (status !== 'unknown' && status === answer.status) return true;
  return hasThrown && answer.status === 'failed';
}

/** Whether the tool's words must come with a warning that its call may have happened. */
export function needsWarning({ status }: Verdict, answer: Answer): boolean {
  return status !== 'succeeded' && status !== 'failed' && answer.effect === 'possible' && answer.status !== 'errored';
}

/** A wrapped tool runs only behind the fence, so even without the ledger it is certain if this call did not run it. */
export function wasNotRun(verdict: Verdict | undefined, answer: Answer): boolean {
  return !verdict && answer.status === 'unknown' && answer.operationId === undefined;
}
