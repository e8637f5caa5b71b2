import type { Contract, Policy } from '../../src/domain/action/policy';
import type { Temporal } from './restores';
import type { Property } from './world';

/** Time is in ticks. An attempt has one, and its request may land in the tick of its deadline, after it has expired. */
export interface Bounds {
  ticks: number;
  /** Requests sent in all, an operator's resends included. */
  attempts: number;
  lookups: number;
  /** Cancellations, revoked permissions, approvals, rechecks, decisions, and ends and resumptions of calls that change the ledger. */
  interventions: number;
}

export interface Scenario {
  name: string;
  /** The bounds of the exhaustive search, in CI and with `--deep`. */
  quick: Bounds;
  deep: Bounds;
  /** What the provider really promises. */
  contract: Contract;
  hasLookup: boolean;
  /** What the claim froze and what the workers now declare, where that is not the truth. */
  frozen?: Contract;
  today?: Contract;
  /** What workers declare that start after the attempts have been made, and take no step. */
  later?: Contract;
  needsApproval?: boolean;
  /** The operator may say "it did not happen" without looking. Only the lookup, which here is sound, protects. */
  carelessOperator?: boolean;
  /** Requests land at any time. Nothing can then prevent a duplicate, but it must be recorded and flagged. */
  brokenContract?: boolean;
  /** The ledger may go back to an earlier state, which takes a tick. */
  restore?: Temporal;
  restoresTwice?: boolean;
  /** After the restore, an operator sends the form of a flag that it has lost. */
  staleFlags?: boolean;
  /** The properties that do not hold here. The search must find a counter-example to each, and to no other. */
  loses?: Property[];
  /** The ledger's clock may step back just after an event, and its next write notices. */
  clockSteps?: boolean;
  /** An `execute` may ignore its signal, and send for as long as its worker says that it runs. */
  overruns?: boolean;
  /** The workers' version asks for approval, and the caller's did not. */
  workerAsks?: boolean;
  /** Some workers have a version with a new default. */
  newDefaults?: boolean;
  /** A wrapped tool. Its calls end, die and are made again at any time. */
  callerOnly?: true;
  /** An object is processing at first. Answers, lookups and webhooks tell of it, each perhaps out of date. */
  answersLater?: boolean;
  /** A webhook may name the object before the operation does. */
  keepsReports?: boolean;
  /** A wrapped tool may answer with a task, which ends later. */
  tasks?: boolean;
  /** The provider may keep a refusal under a key, and replay it. */
  replays?: boolean;
  /** No answer says that the key is spent, so none calls for a new one. */
  keepsKey?: boolean;
  /** Operators report objects, and clear flags from pages that may be stale. */
  flags?: boolean;
  /** Once the object is known, two operators send forms about it, rightly or wrongly, from pages that may be stale. */
  twoOperators?: boolean;
  /** It is a retry, and its original may be reported as done at any time. */
  retriesDisputed?: boolean;
  /** The action's limit, or another operation's Retry-After, may turn any fence back. */
  paced?: boolean;
  /** At any time no worker may have the action, which leaves its steps to callers. */
  noWorker?: boolean;
  /** When a person is asked is judged too. */
  timesPages?: boolean;
  /** Moves made before the search begins, to reach a corner that it could not afford from the start. */
  opening?: string[];
}

export const none: Contract = { keyRetention: 0, settleTime: 1 };
// The shortest window in which an attempt can expire, back off and be resent.
export const keys: Contract = { ...none, keyRetention: 4 };
export const hasty: Contract = { ...none, settleTime: 0 };
export const later = { completesWithin: 1 };
export const proof = { absenceProvenAfter: 1 };

type Limits = [ticks: number, attempts: number, lookups: number, interventions: number];

const bounds = ([ticks, attempts, lookups, interventions]: Limits): Bounds => ({
  ticks,
  attempts,
  lookups,
  interventions,
});

export function scenario<Name extends string>(
  name: Name,
  quick: Limits,
  deep: Limits,
  contract: Contract,
  more?: Partial<Scenario>,
) {
  return { ...more, name, quick: bounds(quick), deep: bounds(deep), contract, hasLookup: quick[2] > 0 };
}

export function policyOf({ hasLookup, callerOnly }: Scenario, contract: Contract, bounds: Bounds): Policy {
  // Each pause is rounded up to a tick, and doubt waits one tick before it goes to a person.
  const retry = { maxAttempts: bounds.attempts, initialDelay: 1 / 20, maxDelay: 1 };
  return {
    contract,
    hasLookup,
    timeout: 1,
    retry,
    startWithin: bounds.ticks,
    approveWithin: 2,
    ...(callerOnly && { callerOnly }),
  };
}
