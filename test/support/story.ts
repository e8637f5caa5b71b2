// Tests of the rules read as a story: given these commands, when this one, then that.
import type { Contract, Policy } from '../../src/domain/action/policy';
import type { AttemptAnswer, Command } from '../../src/domain/operation/commands';
import { decide, type Transition } from '../../src/domain/operation/decide';
import type { Claimed, Decision } from '../../src/domain/operation/events';
import { fold } from '../../src/domain/operation/evolve';
import type { Gates } from '../../src/domain/operation/gates';
import { summarize } from '../../src/domain/operation/outcome';

export const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
export const TIMEOUT = 30 * SECOND;

export function policy(contract: Partial<Contract> = {}, more: Partial<Policy> = {}): Policy {
  return {
    contract: { keyRetention: 0, settleTime: MINUTE, ...contract },
    hasLookup: false,
    timeout: TIMEOUT,
    retry: { maxAttempts: 3, initialDelay: SECOND, maxDelay: MINUTE },
    startWithin: DAY,
    approveWithin: 7 * DAY,
    ...more,
  };
}
export const keyless = policy();
export const keyed = policy({ keyRetention: HOUR });
export const searchable = policy({}, { hasLookup: true });
export const provable = policy({ absenceProvenAfter: 5 * MINUTE }, { hasLookup: true });

/** A command at a time. Numbers in a story move the clock. */
export type Beat = Command | number | ((so: Transition, now: number) => Command);

export function given(start: Policy | Partial<Claimed>, ...story: Beat[]) {
  const claim = {
    policy: keyless,
    needsApproval: false,
    after: [],
    ...('contract' in start ? { policy: start } : start),
  };
  let so = decide(fold('op', [{ ...claim, type: 'claimed', seq: 1, at: 0 }]), advance, 0);
  let now = 0;
  const play = (beats: Beat[]) => {
    const events = [];
    for (const beat of beats) {
      if (typeof beat === 'number') now += beat;
      else {
        so = decide(so.state, typeof beat === 'function' ? beat(so, now) : beat, now);
        events.push(...so.events);
      }
    }
    return { ...so, ...summarize(so.state), now, events, types: events.map(({ type }) => type) };
  };
  play(story);
  return { when: (...beats: Beat[]) => play(beats) };
}

export const advance: Command = { type: 'advance' };
export const cancel: Command = { type: 'cancel' };
export const recheck: Command = { type: 'recheck', by: 'ada' };
export const restore: Command = { type: 'detect_restore' };
export const fence = (token = 't1', gates: Partial<Gates> = {}, authorized = true): Command => ({
  type: 'start_attempt',
  token,
  worker: 'w',
  authorized,
  gates: { paused: false, prerequisites: 0, superseded: false, ...gates },
});
export const answer = (attempt: number, answer: AttemptAnswer, writes = 1): Command => ({
  type: 'record_answer',
  attempt,
  token: `t${attempt}`,
  writes,
  answer,
});
export const lost = (attempt = 1, more = {}) => answer(attempt, { kind: 'uncertain', ...more });
export const rejected = (attempt = 1, more = {}) => answer(attempt, { kind: 'no_effect', retryable: false, ...more });
export const succeeded = (attempt = 1, objectId = 'a') => answer(attempt, { kind: 'success', objectId });
export const lookup =
  (kind: 'found' | 'absent' | 'failed', begun: { startedAt?: number; basis?: number } = {}): Beat =>
  ({ state }, now) => ({ type: 'record_lookup', startedAt: now, basis: state.version, finding: { kind }, ...begun });
export const decision = (decision: Decision, attempt = 1, by = 'ada'): Command => ({
  type: 'reconcile',
  attempt,
  decision,
  by,
  reason: 'checked',
});
export const doubt = [fence(), lost()];
export const SETTLED = TIMEOUT + MINUTE;
