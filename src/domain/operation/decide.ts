import { isDeepStrictEqual } from 'node:util';
import { extendAttempt, recordAnswer, recordLookup } from './answers';
import { isStale, STALE } from './basis';
import { awaitCaller, endCall, resumeCall } from './calls';
import type { Command, Ruling } from './commands';
import { cancel, clearFlag, recheck, reconcile, review } from './decisions';
import { recordEnding } from './endings';
import type { Event, Fact } from './events';
import { evolve } from './evolve';
import { meetPrerequisites, reportStall, startAttempt } from './fence';
import { isDue, nextStep, type Step } from './next-step';
import { tighten } from '../action/policy';
import { applyKept, confirm, reportFailure, reportObject } from './reports';
import { askInsteadAt, stopWaiting } from './stalls';
import type { State } from './state';
import { stallEnd } from './timing';

export interface Transition {
  /** To be appended. */
  events: Event[];
  state: State;
  step: Step;
  /** Why a person's command was refused. */
  refusal?: string;
}

/** News that may change what the passing of time means, so it is recorded before anything expires. */
const NEWS = new Set<Command['type']>([
  'detect_restore',
  'detect_clock_step',
  'adopt_policy',
  'extend_attempt',
  'record_answer',
  'record_ending',
  'record_lookup',
  'confirm',
  'report_failure',
  'apply_kept',
  'report_object',
]);

/** Every safety rule is behind this function: what a command changes, what follows from that, and the next step. */
export function decide(initial: State, command: Command, now: number): Transition {
  const events: Event[] = [];
  let state = initial;
  const append = (fact: Fact): void => {
    const event: Event = { seq: state.version + 1, at: now, ...fact };
    events.push(event);
    state = evolve(state, event);
  };
  const recordWhatFollows = (): Step => {
    for (;;) {
      const move = nextStep(state, now);
      if (move.kind !== 'record') return move;
      append(move.fact);
    }
  };

  if (!NEWS.has(command.type)) recordWhatFollows();
  const triesStep = command.type === 'stall' || command.type === 'start_attempt';
  if (triesStep) meetPrerequisites(state, command.gates).forEach(append);
  // Time alone does not end the wait for a lookup, so that a worker which comes late, as from cron, still looks first.
  const cannotLookUp = command.type === 'stall' || command.type === 'await_caller';
  if (cannotLookUp && now >= askInsteadAt(nextStep(state, now))) stopWaiting(state, now).forEach(append);
  const ruling = unlessStale(state, command, rule(state, command, now));
  if (Array.isArray(ruling)) ruling.forEach(append);

  let step = recordWhatFollows();
  if (isDue(step)) {
    const waitsForCaller = command.type === 'await_caller' && state.policy.callerOnly;
    const since = state.stalled?.since ?? (waitsForCaller ? command.silentSince : undefined);
    if ((triesStep || waitsForCaller) && since !== undefined)
      step = { kind: 'sleep', until: Math.min(stallEnd(state, since, now), askInsteadAt(step)) };
  }
  return { events, state, step, ...(!Array.isArray(ruling) && ruling) };
}

/** A command that would record nothing anyway keeps its own answer, so that a double click is still a success. */
function unlessStale(state: State, { type, basedOn }: Command, ruling: Ruling): Ruling {
  // An object that exists must be recorded at once: a resend or a retry may be about to make another.
  if (type === 'report_object') return ruling;
  return Array.isArray(ruling) && ruling.length > 0 && isStale(state, basedOn) ? { refusal: STALE } : ruling;
}

function rule(state: State, command: Command, now: number): Ruling {
  switch (command.type) {
    case 'advance':
      return [];
    case 'adopt_policy': {
      // A worker's action and a wrapped tool may have one name, and are still not each other's versions.
      if (command.policy.callerOnly !== state.policy.callerOnly) return [];
      if (command.policy === state.policy) return [];
      const policy = tighten(state.policy, command.policy);
      return state.closed || isDeepStrictEqual(policy, state.policy) ? [] : [{ type: 'policy_changed', policy }];
    }
    case 'detect_restore': {
      // A known object needs no doubt, and an abandoned operation has it already.
      const covered = state.restored || state.objects.length > 0 || state.closed?.status === 'abandoned';
      return covered ? [] : [{ type: 'restore_detected', claimedAt: command.claimedAt }];
    }
    case 'detect_clock_step': {
      const hasLiveKey = !state.closed && state.policy.contract.keyRetention > 0 && state.attempts.length > 0;
      return hasLiveKey ? [{ type: 'clock_stepped' }] : [];
    }
    case 'stall':
      return reportStall(state, command, now);
    case 'extend_attempt':
      return extendAttempt(state, command, now);
    case 'start_attempt':
      return startAttempt(state, command, now);
    case 'record_answer':
      return recordAnswer(state, command);
    case 'record_ending':
      return recordEnding(state, command);
    case 'record_lookup':
      return recordLookup(state, command);
    case 'confirm':
      return confirm(state, command);
    case 'report_failure':
      return reportFailure(state, command);
    case 'apply_kept':
      return applyKept(state, command);
    case 'report_object':
      return reportObject(state, command);
    case 'clear_flag':
      return clearFlag(state, command);
    case 'approve':
    case 'deny':
      return review(state, command);
    case 'cancel':
      return cancel(state, command);
    case 'end_call':
      return endCall(state, now);
    case 'resume_call':
      return resumeCall(state, now);
    case 'await_caller':
      return state.policy.callerOnly ? awaitCaller(state, command.silentSince, now) : [];
    case 'stop_waiting':
      return stopWaiting(state, now);
    case 'recheck':
      return recheck(state, command);
    case 'reconcile':
      return reconcile(state, command, now);
    case 'refuse_decision':
      return [{ type: 'decision_refused', details: { message: command.message } }];
  }
}
