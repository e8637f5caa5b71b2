// An open operation that has sent nothing that could take effect, and has nothing in flight, can say so.
import { NO_WORKER, sentenceFor, SENTENCES } from './causes';
import type { Stall } from './events';
import { isPacing, openAttempt, type State } from './state';
import type { Backoff, Summary } from './summary';
import { nextAttemptAt } from './timing';

/** Why a `pending` operation has not been sent yet. Nothing has happened so far, and no request is in flight. */
export interface Waiting {
  /** `backoff`: an attempt did nothing, and another follows. `expiring`: that would come too late, so none does. */
  why: Stall | Backoff['why'];
  /** When it is tried again, or expires, on the ledger's clock. For `limit` it is an estimate, where one can be made. */
  until?: number;
  message: string;
}

const DID_NOTHING = 'The last attempt did nothing.';
const EXPIRING = 'The last attempt did nothing, and the next would come too late. It will fail as expired.';
const TOO_LONG = 'That is too long, so it will fail as expired.';

/** A back-off with no more than this to go is worth waiting out. */
const SHORT_BACKOFF = 2000;

/** How long a worker that has the action may need to take a step, or to take it over from one that has not. */
export const HANDOVER = 2500;

/** The pause before the next attempt of a `pending` operation, if its end is known. */
export function backoffOf(state: State): Backoff | undefined {
  const until = pauseEnd(state);
  if (until === undefined) return undefined;
  const staleAt = state.clearedAt + state.policy.startWithin;
  // A limit's time is only an estimate, so it may yet be sent.
  return until < staleAt || state.stalled?.why === 'limit'
    ? { why: 'backoff', until }
    : { why: 'expiring', until: staleAt };
}

function pauseEnd(state: State): number | undefined {
  if (isPacing(state.stalled?.why)) return state.stalled.until;
  if (state.attempts.length === 0 || openAttempt(state) || state.decision?.applied === false) return undefined;
  return nextAttemptAt(state);
}

/** The cause of a `pending` operation can only be a stall, which the next attempt ends. */
export function waitingOf({ status, cause, backoff }: Summary, lastAnswer = '', noWorker = false): Waiting | undefined {
  if (status !== 'pending') return undefined;
  if (isPacing(cause) && backoff?.why === 'expiring') return { ...backoff, message: `${SENTENCES[cause]} ${TOO_LONG}` };
  if (isPacing(cause)) return { ...backoff, why: cause, message: sentenceFor(cause, noWorker) };
  if (cause) return { why: cause as Stall, message: SENTENCES[cause] };
  if (backoff?.why === 'expiring') return { ...backoff, message: EXPIRING + lastAnswer };
  const next = noWorker ? NO_WORKER : 'It will be tried again.';
  return backoff && { ...backoff, message: `${DID_NOTHING} ${next}${lastAnswer}` };
}

/** Whether a call that has `waited` this long, with a user waiting for its reply, should now answer "not sent yet". */
export function isDelayed(summary: Summary, now: number, waited: number): boolean {
  const waiting = waitingOf(summary);
  // A wrapped tool moves only while its call waits.
  if (!waiting || summary.callerOnly) return false;
  if (waiting.why === 'unknown_action' || waiting.why === 'schema_mismatch') return waited >= HANDOVER;
  // Its turn may come at any moment, or later than was estimated.
  if (waiting.why === 'limit') return waited >= HANDOVER || (waiting.until ?? now) - now > SHORT_BACKOFF;
  return waiting.until === undefined || waiting.until - now > SHORT_BACKOFF;
}
