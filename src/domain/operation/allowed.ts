// What a person may do with an operation now. Each command is put to the real rules, and nothing is stored.
import { admitRetry } from '../admission/retry';
import type { Known } from '../admission/situation';
import { applyCommands, type Stored } from './apply';
import type { Command } from './commands';
import { DECISIONS, type Decision, type Event } from './events';
import { because } from './in-words';

export const OPERATION_VERBS = ['approve', 'deny', 'cancel', 'recheck', 'retry', 'reconcile', 'confirm'] as const;
export type OperationVerb = (typeof OPERATION_VERBS)[number];

export interface Allowed {
  /** The commands that would record something now. */
  allowed: OperationVerb[];
  /** Each of the others, with the reason. */
  refused: Partial<Record<OperationVerb, string>>;
  /** Each decision of `reconcile` that would be refused now, with the reason. */
  refusedDecisions: Partial<Record<Decision, string>>;
}

export interface Subject {
  stored: Stored;
  /** Every generation of its intent, itself among them. */
  generations: readonly Known[];
  /** The newest of those, which is the one that a cancellation reaches. */
  latest: Stored;
}

const CLOSED = 'The operation is already closed.';
const NOT_WAITING = 'The operation is not awaiting approval.';

/** Nobody has this name, so no trial passes for the repeat of a real command. */
const by = '';

export function whatIsAllowed({ stored, generations, latest }: Subject): Allowed {
  const refusedDecisions = refuseDecisions(stored);
  const mayDecide = DECISIONS.some((decision) => !refusedDecisions[decision]);
  const reasons: Record<OperationVerb, string | undefined> = {
    approve: whyNot(stored, { type: 'approve', by }, 'approved', NOT_WAITING),
    deny: whyNot(stored, { type: 'deny', by }, 'barred', NOT_WAITING),
    cancel: whyNot(latest, { type: 'cancel', by }, 'barred', 'Further attempts are already stopped.'),
    recheck: whyNoRecheck(stored),
    retry: whyNoRetry(stored.operationId, generations),
    reconcile: mayDecide ? undefined : refusedDecisions.executed,
    // An object that exists must be recorded, whatever was thought before.
    confirm: undefined,
  };
  return {
    allowed: OPERATION_VERBS.filter((verb) => reasons[verb] === undefined),
    refused: Object.fromEntries(Object.entries(reasons).filter(([, reason]) => reason !== undefined)),
    refusedDecisions,
  };
}

/** A command that the rules pass over in silence is as useless to a person as one that they refuse. */
function whyNot(stored: Stored, command: Command, recorded: Event['type'], otherwise: string): string | undefined {
  const { refusal, events, state } = applyCommands(stored, [command]);
  if (refusal) return refusal;
  if (events.some(({ type }) => type === recorded)) return undefined;
  return state.closed ? CLOSED : otherwise;
}

function refuseDecisions(stored: Stored): Allowed['refusedDecisions'] {
  const attempt = applyCommands(stored, []).state.attempts.length;
  const refusals: Allowed['refusedDecisions'] = {};
  for (const decision of DECISIONS) {
    const { refusal } = applyCommands(stored, [{ type: 'reconcile', attempt, decision, by, reason: '' }]);
    if (refusal) refusals[decision] = refusal;
  }
  return refusals;
}

/** A recheck that would hand the operation straight back to a person does nothing but lengthen its timeline. */
export function whyNoRecheck(stored: Stored): string | undefined {
  const recheck: Command = { type: 'recheck', by };
  const needed = applyCommands(stored, [recheck]).state.operatorNeeded;
  if (needed) return `It cannot be looked up or safely resent, so it needs a decision. ${because(needed.why)}`;
  return whyNot(stored, recheck, 'recheck_requested', 'It is not in doubt, so there is nothing to look up.');
}

function whyNoRetry(retryOf: string, generations: readonly Known[]): string | undefined {
  const admission = admitRetry(generations, { retryOf });
  if (admission.kind === 'refused') return admission.message;
  return admission.kind === 'repeat' ? `It was already retried, as ${admission.operation.id}.` : undefined;
}
