import type { CommandOf } from './commands';
import type { Fact, Success } from './events';
import { doubtfulAttempts, hasDoubt, lastMoment, openAttempt, type Attempt, type State } from './state';

/** What the holder of an attempt's token reports, however late. Nobody else can speak for the attempt. */
export function recordAnswer(state: State, { attempt, token, writes, answer }: CommandOf<'record_answer'>): Fact[] {
  const own = state.attempts.find((candidate) => candidate.token === token);
  if (own?.answered) return [];

  if (answer.kind === 'success') {
    const { kind: _, ...success } = answer;
    // The ledger lost this attempt in a restore, but the object is real.
    if (!own) return recordSuccess(state, { type: 'confirmed', source: `attempt ${attempt}`, ...success });
    return [{ type: 'attempt_succeeded', attempt, writes, ...success }, ...flags(state, success, own)];
  }
  if (!own) return [];

  const { requestId, keySpent, cutOff, retryAfter, details } = answer;
  const setback = { attempt, writes, requestId, keySpent, cutOff, retryAfter, details };
  // If the write left twice, the rejection speaks for the last one alone.
  if (answer.kind === 'uncertain' || writes > 1) return [{ type: 'attempt_uncertain', ...setback }];
  return [{ type: 'attempt_rejected', retryable: answer.retryable, ...setback }];
}

/** The sender says that its `execute` still runs. Until that word lapses, finding nothing proves nothing. */
export function extendAttempt(state: State, { token, lease }: CommandOf<'extend_attempt'>, now: number): Fact[] {
  const own = state.attempts.find((candidate) => candidate.token === token);
  if (state.closed || !own || own.answered || own.status === 'ruled_out') return [];
  return [{ type: 'attempt_extended', attempt: own.number, until: now + lease }];
}

/** Finding nothing is proof only where the contract says so, and only of requests that had stopped long enough before. */
export function recordLookup(state: State, { startedAt, basis, finding }: CommandOf<'record_lookup'>): Fact[] {
  if (finding.kind === 'found') {
    const { kind: _, ...success } = finding;
    return recordSuccess(state, { type: 'lookup_found', startedAt, ...success });
  }
  if (state.closed) return [];

  const failed = finding.kind === 'failed';
  const wait = state.policy.contract.absenceProvenAfter ?? Infinity;
  const proven = doubtfulAttempts(state).filter((attempt) => !failed && lastMoment(attempt) + wait <= startedAt);
  const clears = proven.map(({ number }) => number);
  const { retryAfter, details } = finding;
  return [{ type: 'lookup_missed', startedAt, basis, failed, clears, retryAfter, details }];
}

/** Records word of a success that comes from no attempt in particular, unless it says nothing new. */
export function recordSuccess(state: State, fact: Fact & Success): Fact[] {
  const known = fact.objectId === undefined || state.objectIds.includes(fact.objectId);
  if (state.closed?.status === 'succeeded' && known && (state.hasResult || !fact.hasResult)) return [];
  return [fact, ...flags(state, fact)];
}

function flags(state: State, { objectId }: Success, attempt?: Attempt): Fact[] {
  if (objectId !== undefined && state.objectIds.length > 0 && !state.objectIds.includes(objectId)) {
    return [{ type: 'flagged', why: 'second_object' }];
  }
  return contradicts(state, attempt) ? [{ type: 'flagged', why: 'contradiction' }] : [];
}

/** Whether someone has said, or been told, that what now succeeded did not happen. */
function contradicts(state: State, attempt?: Attempt): boolean {
  if (attempt?.status === 'ruled_out') return true;
  if (state.closed?.status === 'succeeded') return false;
  if (state.decision?.applied === false) return true;
  return !openAttempt(state) && !hasDoubt(state);
}
