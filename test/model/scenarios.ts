import type { Contract, Policy } from '../../src/domain/action/policy';

/** Time is in ticks. An attempt has one, and its request may land in the tick of its deadline, after it has expired. */
export interface Bounds {
  ticks: number;
  /** Requests sent in all, an operator's resends included. */
  attempts: number;
  lookups: number;
  /** Cancellations, revoked permissions, approvals, rechecks, decisions, restores, and ends and resumptions of calls that change the ledger. */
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
  /** The ledger may go back to an earlier state, and its next write notices. */
  restores?: boolean;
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
  /** A wrapped tool may answer with a task, which ends later. */
  tasks?: boolean;
  /** The provider may keep a refusal under a key, and replay it. */
  replays?: boolean;
  /** Operators report objects, and clear flags from pages that may be stale. */
  flags?: boolean;
  /** Once the object is known, two operators send forms about it, rightly or wrongly, from pages that may be stale. */
  twoOperators?: boolean;
  /** It is a retry, and its original may be reported as done at any time. */
  retriesDisputed?: boolean;
  /** The action's limit, or another operation's Retry-After, may turn any fence back. */
  paced?: boolean;
  /** Moves made before the search begins, to reach a corner that it could not afford from the start. */
  opening?: string[];
}

const none: Contract = { keyRetention: 0, settleTime: 1 };
// The shortest window in which an attempt can expire, back off and be resent.
const keys: Contract = { ...none, keyRetention: 4 };
const hasty: Contract = { ...none, settleTime: 0 };
const later = { completesWithin: 1 };
const proof = { absenceProvenAfter: 1 };

type Limits = [ticks: number, attempts: number, lookups: number, interventions: number];

const bounds = ([ticks, attempts, lookups, interventions]: Limits): Bounds => ({
  ticks,
  attempts,
  lookups,
  interventions,
});

function scenario<Name extends string>(
  name: Name,
  quick: Limits,
  deep: Limits,
  contract: Contract,
  more?: Partial<Scenario>,
) {
  return { ...more, name, quick: bounds(quick), deep: bounds(deep), contract, hasLookup: quick[2] > 0 };
}

export const scenarios = [
  scenario('no keys', [3, 2, 0, 2], [5, 3, 0, 2], none),
  scenario('no keys, lookup', [2, 2, 2, 1], [4, 2, 2, 2], none),
  scenario('no keys, proof of absence', [2, 2, 2, 1], [4, 2, 2, 2], { ...none, ...proof }),
  scenario('keys', [4, 2, 0, 1], [4, 3, 0, 1], keys),
  scenario('keys, lookup', [4, 2, 1, 0], [4, 2, 2, 1], keys),
  scenario('keys, proof of absence', [3, 2, 2, 0], [4, 2, 2, 1], { ...keys, ...proof }),
  scenario('approval', [3, 2, 0, 2], [5, 3, 0, 3], none, { needsApproval: true }),
  scenario('contract loosened', [3, 2, 1, 1], [4, 2, 2, 1], none, { today: { ...keys, ...proof, settleTime: 0 } }),
  scenario('contract corrected', [3, 2, 1, 1], [4, 2, 2, 1], none, { frozen: { ...keys, ...proof } }),
  scenario('settle time raised', [3, 2, 0, 1], [4, 2, 0, 2], none, { frozen: hasty, today: hasty, later: none }),
  scenario('worker asks for approval', [2, 2, 0, 2], [5, 3, 0, 3], none, { workerAsks: true }),
  scenario('new defaults', [2, 2, 0, 0], [4, 3, 0, 1], keys, { newDefaults: true }),
  scenario('clock steps back', [4, 2, 0, 0], [4, 2, 0, 1], keys, { clockSteps: true }),
  scenario('execute overruns', [3, 2, 2, 0], [4, 2, 2, 1], { ...none, ...proof }, { overruns: true }),
  scenario('execute overruns, no lookup', [3, 2, 0, 1], [5, 2, 0, 2], none, { overruns: true }),
  scenario('wrapped tool', [2, 2, 0, 2], [4, 2, 0, 3], none, { callerOnly: true }),
  scenario('wrapped tool, keys', [2, 2, 0, 2], [4, 2, 0, 3], keys, { callerOnly: true }),
  scenario('wrapped tool, proof of absence', [2, 2, 1, 2], [4, 2, 2, 2], { ...none, ...proof }, { callerOnly: true }),
  scenario('careless operator', [2, 2, 2, 1], [4, 2, 2, 2], none, { carelessOperator: true }),
  scenario('broken contract', [3, 2, 0, 1], [4, 3, 0, 2], none, { brokenContract: true }),
  scenario('answers later', [2, 2, 0, 1], [3, 2, 0, 1], { ...keys, ...later }, { answersLater: true }),
  scenario(
    'answers later, lookup',
    [2, 1, 1, 1],
    [2, 1, 2, 2],
    { ...none, ...later },
    { answersLater: true, carelessOperator: true },
  ),
  scenario(
    'wrapped tool answers later',
    [1, 1, 1, 2],
    [2, 1, 1, 3],
    { ...none, ...later },
    { answersLater: true, callerOnly: true },
  ),
  scenario('tasks', [2, 1, 0, 2], [4, 1, 0, 3], { ...none, ...later }, { callerOnly: true, tasks: true }),
  scenario('limits', [4, 2, 0, 0], [4, 2, 0, 1], keys, { paced: true }),
  scenario('replayed refusal', [2, 2, 0, 0], [3, 3, 0, 0], keys, { replays: true }),
  scenario('flags', [2, 2, 0, 2], [2, 2, 0, 3], none, {
    flags: true,
    brokenContract: true,
    opening: ['request 0 leaves with key op', 'time passes', 'time passes', 'an operator decides on attempt 1: resend'],
  }),
  scenario(
    'two operators',
    [1, 1, 0, 3],
    [1, 1, 0, 5],
    { ...none, ...later },
    { answersLater: true, twoOperators: true },
  ),
  scenario('original disputed', [2, 2, 0, 1], [4, 2, 0, 2], none, { needsApproval: true, retriesDisputed: true }),
  scenario('restored ledger', [2, 2, 0, 1], [3, 2, 0, 2], keys, { restores: true }),
  scenario('restore lost an attempt', [4, 3, 0, 3], [6, 3, 0, 4], keys, {
    restores: true,
    opening: [
      'request 0 leaves with key op',
      'the sender of request 0 reports: refused for now',
      'the ledger is restored',
    ],
  }),
];

export type ScenarioName = (typeof scenarios)[number]['name'];

export function policyOf({ hasLookup, callerOnly }: Scenario, contract: Contract, bounds: Bounds): Policy {
  const retry = { maxAttempts: bounds.attempts, initialDelay: 1, maxDelay: 1 };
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
