import type { CommandOf } from './commands';
import type { Fact } from './events';
import { keyWindow } from './keys';
import { flagsFor, recordSuccess, reportFailure } from './reports';
import { doubtfulAttempts, hasDoubt, isProcessing, lastMoment, openAttempt, type Attempt, type State } from './state';

/** What the holder of an attempt's token reports, however late. Nobody else can speak for the attempt. */
export function recordAnswer(state: State, command: CommandOf<'record_answer'>): Fact[] {
  const { attempt, token, writes, requests, answer } = command;
  const own = state.attempts.find((candidate) => candidate.token === token);
  if (own?.answered) return [];

  if (answer.kind === 'success') {
    const { kind: _, ...success } = answer;
    // The ledger lost this attempt in a restore, but the object is real.
    if (!own) return recordSuccess(state, { type: 'confirmed', source: `attempt ${attempt}`, ...success });
    return [{ type: 'attempt_succeeded', attempt, writes, requests, ...success }, ...flagsFor(state, success, own)];
  }
  if (!own) return [];

  const { requestId, keySpent, retryAfter, details } = answer;
  const setback = { attempt, writes, requests, requestId, keySpent, retryAfter, details };
  if (answer.kind === 'no_effect' && answer.replayed && isKeyRemembered(state, own)) {
    const others = doubtfulAttempts(state).filter((other) => other !== own && other.key === own.key);
    const clears = others.map(({ number }) => number);
    return [{ type: 'attempt_rejected', retryable: answer.retryable, ...setback, clears }];
  }
  if (answer.kind === 'errored') {
    // Doubt is sticky: an error that claims nothing settles neither an earlier attempt nor this one's own overrun.
    const isAlone = own === openAttempt(state) && !hasDoubt(state);
    return [
      isAlone ? { type: 'attempt_errored', why: answer.why, ...setback } : { type: 'attempt_uncertain', ...setback },
    ];
  }
  // If the write was sent again, the rejection speaks for the last one alone. A wrapped tool's was judged with them all.
  const wasResent = !state.policy.callerOnly && (writes > 1 || requests?.some(({ stopped }) => stopped));
  if (answer.kind === 'uncertain' || wasResent) return [{ type: 'attempt_uncertain', ...setback }];
  if (answer.kind === 'no_effect') return [{ type: 'attempt_rejected', retryable: answer.retryable, ...setback }];

  // The provider made the object, or replayed it, and it had failed already.
  const { objectId, reason } = answer;
  const failure = reportFailure(state, { type: 'report_failure', source: `attempt ${attempt}`, objectId, reason }, own);
  return [{ type: 'attempt_rejected', retryable: false, ...setback }, ...(Array.isArray(failure) ? failure : [])];
}

/**
 * Whether a replayed refusal speaks for every attempt under its key. A provider keeps one answer for each key, so if
 * that is a refusal, no request under the key has done anything. But a provider that forgot the key in between may be
 * replaying its answer to a later request than the first.
 */
function isKeyRemembered(state: State, { key }: Attempt): boolean {
  const window = keyWindow(state);
  if (!window || key !== state.attempts.at(-1)?.key || state.untimedKeys?.includes(key)) return false;
  return state.attempts.every((attempt) => attempt.key !== key || lastMoment(attempt) <= window.until);
}

/** The sender says that its `execute` still runs. Until that lease ends, a lookup that finds nothing proves nothing. */
export function extendAttempt(state: State, { token, lease }: CommandOf<'extend_attempt'>, now: number): Fact[] {
  const own = state.attempts.find((candidate) => candidate.token === token);
  if (state.closed || !own || own.answered || own.status === 'ruled_out') return [];
  return [{ type: 'attempt_extended', attempt: own.number, until: now + lease }];
}

/** Finding nothing is proof only where the contract says so, and only of requests that had stopped long enough before. */
export function recordLookup(state: State, { startedAt, basis, finding }: CommandOf<'record_lookup'>): Fact[] {
  if (finding.kind === 'found') {
    const { kind: _, ...success } = finding;
    const found: Fact = { type: 'lookup_found', startedAt, ...success };
    // "Still processing" is no news, but the next lookup is timed from it.
    return isProcessing(state) ? [found, ...flagsFor(state, success)] : recordSuccess(state, found);
  }
  if (finding.kind === 'found_failed') {
    const { objectId, reason } = finding;
    const ruling = reportFailure(state, { type: 'report_failure', source: 'lookup', objectId, reason });
    if (Array.isArray(ruling) && ruling.length > 0) return ruling;
    return state.closed ? [] : [{ type: 'lookup_missed', startedAt, basis, failed: true, clears: [] }];
  }
  if (state.closed) return [];

  const failed = finding.kind === 'failed';
  const wait = state.policy.contract.absenceProvenAfter ?? Infinity;
  const proven = doubtfulAttempts(state).filter((attempt) => !failed && lastMoment(attempt) + wait <= startedAt);
  const clears = proven.map(({ number }) => number);
  const { retryAfter, details } = finding;
  return [{ type: 'lookup_missed', startedAt, basis, failed, clears, retryAfter, details }];
}
