// What a person may do with an operation now. Each command is put to the real rules, and nothing is stored.
import { admitRetry } from '../admission/retry';
import type { Known } from '../admission/situation';
import { applyCommands, type Stored } from './apply';
import { basisOf } from './basis';
import { SENTENCES } from './causes';
import type { Command } from './commands';
import { DECISIONS, type Decision, type Event } from './events';
import { hasDoubt, isProcessing, openAttempt, settledAt } from './state';

export const OPERATION_COMMANDS = [
  'approve',
  'deny',
  'cancel',
  'recheck',
  'retry',
  'reconcile',
  'reportObject',
  'clearFlag',
  'confirm',
  'reportFailure',
] as const;
export type OperationCommand = (typeof OPERATION_COMMANDS)[number];

export interface Allowed {
  /** Names the state that this was read from. Give it to a command as `basedOn`. */
  basis: string;
  /** The commands that would record something now. */
  allowed: OperationCommand[];
  /** Each of the others, with the reason. */
  refused: Partial<Record<OperationCommand, string>>;
  /** Each decision of `reconcile` that would be refused now, with the reason. */
  refusedDecisions: Partial<Record<Decision, string>>;
  /** Until when a request may still land. `not_executed` and `resend` are refused before then. */
  mayLandUntil?: number;
  /** Names the flag that is up, for `clearFlag`. */
  flagNumber?: number;
}

export interface Inspected {
  stored: Stored;
  /** Every generation of its intent, itself among them. */
  generations: readonly Known[];
  /** The newest of those, which is the one that a cancellation reaches. */
  latest: Stored;
}

const CLOSED = 'The operation is already closed.';
const KNOWN = 'How it ended is known already. Only a report of an object would be news.';
const NOT_WAITING = 'The operation is not awaiting approval.';

/** Nobody has this name, so no trial passes for the repeat of a real command. */
const by = '';
const reason = '';

export function whatIsAllowed({ stored, generations, latest }: Inspected): Allowed {
  const { state } = applyCommands(stored, []);
  const { flag, flagNumber = 0, objects } = state;
  const refusedDecisions = refuseDecisions(stored, state.attempts.length);
  const mayDecide = DECISIONS.some((decision) => !refusedDecisions[decision]);
  const live = objects.find(({ status }) => status !== 'failed') ?? objects[0];
  const reasons: Record<OperationCommand, string | undefined> = {
    approve: whyNot(stored, { type: 'approve', by }, 'approved', NOT_WAITING),
    deny: whyNot(stored, { type: 'deny', by }, 'barred', NOT_WAITING),
    cancel: whyNot(latest, { type: 'cancel', by }, 'barred', 'Further attempts are already stopped.'),
    recheck: whyNoRecheck(stored),
    retry: whyNoRetry(stored.operationId, generations),
    reconcile: mayDecide ? undefined : refusedDecisions.executed,
    // Whatever is known, there may be another object.
    reportObject: undefined,
    clearFlag: flag
      ? whyNot(stored, { type: 'clear_flag', flagNumber, by, reason }, 'flag_cleared', CLOSED)
      : 'It has no flag.',
    confirm: whyNot(stored, { type: 'confirm', source: by, by, success: {} }, 'confirmed', KNOWN),
    reportFailure: whyNot(
      stored,
      { type: 'report_failure', source: by, by, objectId: live?.id, reason },
      'failure_reported',
      KNOWN,
    ),
  };
  const mayLand = !state.closed && hasDoubt(state) && !openAttempt(state) && stored.now < settledAt(state);
  // A cancellation reaches the latest retry, so that is part of what its author saw.
  const seen = latest === stored ? [state] : [state, applyCommands(latest, []).state];
  return {
    basis: seen.map(basisOf).join(),
    allowed: OPERATION_COMMANDS.filter((name) => reasons[name] === undefined),
    refused: Object.fromEntries(Object.entries(reasons).filter(([, why]) => why !== undefined)),
    refusedDecisions,
    ...(mayLand && { mayLandUntil: settledAt(state) }),
    ...(flag && { flagNumber }),
  };
}

/** A command that the rules pass over in silence is as useless to a person as one that they refuse. */
function whyNot(stored: Stored, command: Command, recorded: Event['type'], otherwise: string): string | undefined {
  const { refusal, events, state } = applyCommands(stored, [command]);
  if (refusal) return refusal;
  if (events.some(({ type }) => type === recorded)) return undefined;
  return state.closed ? CLOSED : otherwise;
}

function refuseDecisions(stored: Stored, attempt: number): Allowed['refusedDecisions'] {
  const refusals: Allowed['refusedDecisions'] = {};
  for (const decision of DECISIONS) {
    const { refusal } = applyCommands(stored, [{ type: 'reconcile', attempt, decision, by, reason }]);
    if (refusal) refusals[decision] = refusal;
  }
  return refusals;
}

/** A recheck that would hand the operation straight back to a person does nothing but lengthen its timeline. */
export function whyNoRecheck(stored: Stored): string | undefined {
  const { state, events } = applyCommands(stored, [{ type: 'recheck', by }]);
  const isRecorded = events.some(({ type }) => type === 'recheck_requested');
  if (isProcessing(state)) return isRecorded ? undefined : 'The provider has it, and it cannot be looked up from here.';
  const why = state.operatorNeeded?.why ?? (isRecorded && state.callOver ? 'call_over' : undefined);
  if (why) return `It cannot be looked up or safely resent, so it needs a decision. ${SENTENCES[why]}`;
  if (isRecorded) return undefined;
  return state.closed ? CLOSED : 'It is not in doubt, so there is nothing to look up.';
}

function whyNoRetry(retryOf: string, generations: readonly Known[]): string | undefined {
  const admission = admitRetry(generations, { retryOf });
  if (admission.kind === 'refused') return admission.message;
  return admission.kind === 'repeat' ? `It was already retried, as ${admission.operation.id}.` : undefined;
}
