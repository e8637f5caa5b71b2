import type { CommandOf } from './commands';
import type { Fact } from './events';
import type { Gates } from './gates';
import { keyObstacle, nextKey } from './keys';
import { nextStep } from './next-step';
import { hasRoom, rateAllowsAt } from './permits';
import { stall } from './stalls';
import { hasDoubt, type State } from './state';

/** Time to come back to the fence after a wait. */
const KEY_MARGIN = 120_000;

/** The fence: the only source of `attempt_started`, without which no request leaves. */
export function startAttempt(state: State, command: CommandOf<'start_attempt'>, now: number): Fact[] {
  const { token, worker, authorized, gates, schema, newDefaults } = command;
  const step = nextStep(state, now);
  if (step.kind !== 'execute') return [];
  const closed = closedGate(state, gates, now);
  if (closed) return closed;

  // Another worker has frozen new defaults since this one read the payload, so it must read it again.
  if (schema !== state.schema) return [];
  if (!authorized) return [{ type: 'barred', why: 'not_authorized' }];

  // Every request under one key must be the same, or the provider would refuse it or take it for another.
  const nothingSent = state.attempts.length === 0 && state.lostSince === undefined;
  if (newDefaults && !nothingSent) return stall(state, { why: 'schema_mismatch' }, now);
  const frozen: Fact[] = newDefaults
    ? [{ type: 'defaults_frozen', schema: newDefaults.schema, details: { payload: newDefaults.payload } }]
    : [];

  // A caller from before a deploy may not know that this needs approval now.
  if (state.attempts.length === 0 && state.approvedAt === undefined) {
    if (command.needsApproval === true) return [...frozen, { type: 'approval_required' }];
    // A rule may work only where it is called, as one that pauses a graph does. The caller's answer then stands.
    const unasked = command.needsApproval === 'threw' && !state.callerHadApprovalRule;
    if (unasked) return stall(state, { why: 'needs_approval_failed' }, now);
  }

  // Last, so that nothing queues only to be refused, or to wait for a person.
  const tooSoon = waitForTurn(state, gates, now);
  if (tooSoon) return tooSoon;

  const deadline = now + state.policy.timeout;
  return [
    ...frozen,
    { type: 'attempt_started', attempt: step.attempt, key: nextKey(state, now), deadline, token, worker },
  ];
}

/**
 * A worker cannot take the step that is due. The gates still come first: they may end the operation, and an operation
 * that is paused is waiting for that, whatever else is wrong with it from one try to the next.
 */
export function reportStall(state: State, command: CommandOf<'stall'>, now: number): Fact[] {
  if (nextStep(state, now).kind !== 'execute') return stall(state, command, now);
  return closedGate(state, command.gates, now) ?? stall(state, command, now);
}

/** From here on `startWithin` runs, so this is recorded whether or not the worker can go on to send. */
export function meetPrerequisites(state: State, { prerequisites }: Gates): Fact[] {
  if (state.closed || !state.awaitsPrerequisites || typeof prerequisites !== 'number') return [];
  return [{ type: 'prerequisites_met', metAt: prerequisites }];
}

/** What to record if the provider or the action's limit wants the attempt later. */
function waitForTurn(state: State, { delayedUntil = -Infinity, usage }: Gates, now: number): Fact[] | undefined {
  // A resend does not wait out another operation's Retry-After if its key would run out meanwhile, which would need a
  // person.
  const risksKey = (): boolean => hasDoubt(state) && keyObstacle(state, delayedUntil + KEY_MARGIN) !== undefined;
  if (now < delayedUntil && !risksKey()) return stall(state, { why: 'retry_after', until: delayedUntil }, now);
  if (!usage) return undefined;

  // New operations queue behind those that already wait. One in doubt goes first, because its key runs out.
  const ahead = state.stalled?.why === 'limit' || hasDoubt(state) ? 0 : usage.waiting;
  if (ahead === 0 && hasRoom(usage, now)) return undefined;
  const turn = rateAllowsAt(usage, now, ahead);
  return stall(state, { why: 'limit', until: turn > now ? turn : undefined }, now);
}

/** What to record if something outside the operation forbids an attempt now. */
function closedGate(state: State, gates: Gates, now: number): Fact[] | undefined {
  const isDisputed = gates.disputedAt !== undefined && gates.disputedAt >= (state.approvedAt ?? 0);
  if (gates.superseded || isDisputed) return [{ type: 'barred', why: 'superseded' }];
  if (gates.prerequisites === 'failed') return [{ type: 'barred', why: 'prerequisite_failed' }];
  if (state.awaitsPrerequisites) return stall(state, { why: 'prerequisites' }, now);
  if (gates.paused) return stall(state, { why: 'paused' }, now);
  return undefined;
}
