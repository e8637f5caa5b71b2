import { isDeepStrictEqual } from 'node:util';
import { recordAnswer, recordLookup, recordSuccess } from './answers';
import type { Command, CommandOf, Ruling } from './commands';
import { reconcile } from './decisions';
import type { Details, Event, Fact, Stall } from './events';
import { evolve } from './evolve';
import { nextKey } from './keys';
import { nextStep, type Step } from './next-step';
import { tighten } from '../action/policy';
import { hasDoubt, type State } from './state';
import { stallDelay } from './timing';

export interface Transition {
  /** To be appended. */
  events: Event[];
  state: State;
  step: Step;
  /** Why a person's command was refused. */
  refusal?: string;
}

/** Doubt that no worker has been able to act on for this long goes to an operator. */
const STALL_LIMIT = 3_600_000;

/** News that may change what the passing of time means, so it is recorded before anything expires. */
const NEWS = new Set<Command['type']>(['detect_restore', 'adopt_policy', 'record_answer', 'record_lookup', 'confirm']);

/** Every safety rule is behind this function: what a command changes, what follows from that, and the next step. */
export function decide(initial: State, command: Command, now: number): Transition {
  const events: Event[] = [];
  let state = initial;
  const append = (fact: Fact): void => {
    const event: Event = { ...fact, seq: state.version + 1, at: now };
    events.push(event);
    state = evolve(state, event);
  };
  const settle = (): Step => {
    for (;;) {
      const move = nextStep(state, now);
      if (move.kind !== 'record') return move;
      append(move.fact);
    }
  };

  if (!NEWS.has(command.type)) settle();
  if (command.type === 'start_attempt') meetPrerequisites(state, command).forEach(append);
  const ruling = rule(state, command, now);
  if (Array.isArray(ruling)) ruling.forEach(append);

  let step = settle();
  const blocked = command.type === 'stall' || command.type === 'start_attempt';
  if (blocked && state.stalled && (step.kind === 'execute' || step.kind === 'lookup')) {
    step = { kind: 'sleep', until: now + stallDelay(now - state.stalled.since) };
  }
  return { events, state, step, ...(!Array.isArray(ruling) && ruling) };
}

function rule(state: State, command: Command, now: number): Ruling {
  switch (command.type) {
    case 'advance':
      return [];
    case 'adopt_policy': {
      const policy = tighten(state.policy, command.policy);
      return state.closed || isDeepStrictEqual(policy, state.policy) ? [] : [{ type: 'policy_changed', policy }];
    }
    case 'detect_restore': {
      // A known success needs no doubt, and an abandoned operation has it already.
      const covered = state.restored || state.closed?.status === 'succeeded' || state.closed?.status === 'abandoned';
      return covered ? [] : [{ type: 'restore_detected', claimedAt: command.claimedAt }];
    }
    case 'stall':
      return stall(state, command.why, now, command.details);
    case 'start_attempt':
      return startAttempt(state, command, now);
    case 'record_answer':
      return recordAnswer(state, command);
    case 'record_lookup':
      return recordLookup(state, command);
    case 'confirm':
      return recordSuccess(state, { type: 'confirmed', source: command.source, ...command.success });
    case 'approve':
    case 'deny':
      return review(state, command);
    case 'cancel':
      if (state.closed || state.barred === 'cancelled') return [];
      return [{ type: 'barred', why: 'cancelled', by: command.by, details: { reason: command.reason } }];
    case 'recheck':
      return !state.closed && hasDoubt(state) ? [{ type: 'recheck_requested', by: command.by }] : [];
    case 'reconcile':
      return reconcile(state, command, now);
    case 'refuse_decision':
      return [{ type: 'decision_refused', details: { message: command.message } }];
  }
}

function meetPrerequisites(state: State, { gates: { prerequisites } }: CommandOf<'start_attempt'>): Fact[] {
  if (state.closed || !state.awaitsPrerequisites || typeof prerequisites !== 'number') return [];
  return [{ type: 'prerequisites_met', metAt: prerequisites }];
}

/** The fence: the only source of `attempt_started`, without which no request leaves. */
function startAttempt(state: State, command: CommandOf<'start_attempt'>, now: number): Fact[] {
  const { token, worker, authorized, gates } = command;
  const step = nextStep(state, now);
  if (step.kind !== 'execute') return [];
  if (gates.superseded) return [{ type: 'barred', why: 'superseded' }];
  if (gates.prerequisites === 'failed') return [{ type: 'barred', why: 'prerequisite_failed' }];
  if (state.awaitsPrerequisites) return stall(state, 'prerequisites', now);
  if (gates.paused) return stall(state, 'paused', now);
  if (!authorized) return [{ type: 'barred', why: 'not_authorized' }];

  const deadline = now + state.policy.timeout;
  return [{ type: 'attempt_started', attempt: step.attempt, key: nextKey(state, now), deadline, token, worker }];
}

function stall(state: State, why: Stall, now: number, details?: Details): Fact[] {
  const { kind } = nextStep(state, now);
  if (kind !== 'execute' && kind !== 'lookup') return [];
  if (state.stalled?.why !== why) return [{ type: 'stalled', why, details }];
  const overdue = why !== 'paused' && now - state.stalled.since >= STALL_LIMIT;
  if (!overdue || !hasDoubt(state) || state.operatorNeeded) return [];
  return [
    { type: 'operator_needed', why: 'stalled' },
    { type: 'stalled', why, details },
  ];
}

function review(state: State, { type, by, reason }: CommandOf<'approve' | 'deny'>): Ruling {
  const repeated = type === 'approve' ? !state.awaitsApproval : state.barred === 'denied';
  if (repeated) return [];
  if (state.closed) return { refusal: `The operation is already closed: ${state.closed.status}.` };
  if (!state.awaitsApproval) return { refusal: 'The operation is not awaiting approval. Cancel it instead.' };
  const details = { reason };
  return [type === 'approve' ? { type: 'approved', by, details } : { type: 'barred', why: 'denied', by, details }];
}
