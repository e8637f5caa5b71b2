import type { Contract } from '../../src/domain/action/policy';
import { keys, later, none, proof, scenario } from './scenario';
import type { Property } from './world';

const TWO = 'never two objects';
const FALSE_NONE: Property[] = ['none means none for ever', 'a false answer after a restore is flagged'];
/** What is lost in any restore that Temporal does not hear of. */
const UNHEARD: Property[] = [...FALSE_NONE, 'a restore undoes no cancellation'];
/** Windows that every history stays within, and that one tick of a restore nearly uses up. */
const lasting: Contract = { ...none, keyRetention: 100 };
const brief: Contract = { ...none, keyRetention: 2 };

const SENT = 'request 0 leaves with key op';
const REFUSED = 'the sender of request 0 reports: refused for now';
const LANDS = 'request 0 lands';
const SPENT = 'the sender of request 0 reports: a stored refusal';
const TICK = 'time passes';
const BACKUP = 'a backup is taken';
const RESEND = 'an operator decides on attempt 0: resend';
const RESTORED = 'the ledger is restored';
const RECLAIMED = 'the ledger is restored to before the claim, and the call is made again';
const NOTICED = 'the workflow takes a step';
const hears = (...opening: string[]) => ({ restore: 'hears', opening }) as const;

export const restoreScenarios = [
  scenario('restore', [1, 2, 0, 1], [2, 2, 0, 1], none, hears()),
  scenario('restore, keys', [3, 3, 0, 0], [3, 3, 0, 1], lasting, hears(SENT, BACKUP, SPENT, TICK)),
  scenario('restore of a request', [3, 2, 0, 1], [3, 2, 0, 2], none, hears(SENT, RESTORED)),
  scenario(
    'restore, proof of absence',
    [3, 2, 1, 1],
    [3, 2, 1, 2],
    { ...none, ...proof },
    hears(SENT, RESTORED, NOTICED),
  ),
  scenario('restore lost an attempt', [4, 3, 0, 2], [4, 3, 0, 3], keys, hears(SENT, REFUSED, RESTORED, NOTICED)),
  scenario('restore lost the claim', [4, 3, 0, 2], [4, 3, 0, 3], keys, hears(SENT, REFUSED, RECLAIMED, NOTICED)),
  scenario('two restores', [4, 3, 0, 1], [4, 3, 0, 2], none, {
    ...hears(SENT, REFUSED, RESTORED, NOTICED, TICK, TICK, RESEND, BACKUP),
    restoresTwice: true,
  }),
  scenario(
    'two restores lost the claim',
    [6, 3, 0, 2],
    [6, 3, 0, 3],
    { ...none, keyRetention: 6 },
    { ...hears(SENT, REFUSED, RECLAIMED, NOTICED, RECLAIMED, NOTICED, TICK, TICK, RESEND), restoresTwice: true },
  ),
  scenario('restore, no mark', [1, 2, 0, 1], [2, 2, 0, 1], none, { restore: 'has no mark' }),
  // A read does not ask the workflow, so until something does it shows "awaiting approval" of what was sent.
  scenario('restore, approval', [1, 1, 0, 1], [2, 1, 0, 1], none, {
    ...hears(),
    needsApproval: true,
    loses: FALSE_NONE,
  }),
  scenario(
    'restore, answers later',
    [2, 2, 0, 0],
    [2, 2, 0, 1],
    { ...none, ...later },
    {
      ...hears(SENT, RESTORED),
      answersLater: true,
    },
  ),
  scenario('restore, stale flag', [3, 1, 0, 2], [4, 1, 0, 2], none, {
    ...hears(SENT, RESTORED),
    staleFlags: true,
  }),

  scenario('no Temporal', [1, 2, 0, 1], [2, 2, 0, 1], none, { restore: 'is off', loses: [TWO, ...UNHEARD] }),
  scenario('no Temporal, approval', [2, 2, 0, 2], [2, 2, 0, 3], none, {
    restore: 'is off',
    needsApproval: true,
    loses: [TWO, ...UNHEARD],
  }),
  scenario(
    'no Temporal, lookup',
    [1, 2, 1, 1],
    [2, 2, 1, 1],
    { ...none, ...proof },
    { restore: 'is off', loses: [TWO, ...UNHEARD], opening: [SENT] },
  ),
  scenario('no Temporal, within the key window', [2, 2, 0, 1], [2, 2, 0, 2], lasting, {
    restore: 'is off',
    keepsKey: true,
    loses: UNHEARD,
    opening: [SENT],
  }),
  scenario('no Temporal, a spent key', [2, 3, 0, 1], [2, 3, 0, 2], lasting, {
    restore: 'is off',
    loses: [TWO, ...UNHEARD],
    opening: [SENT, SPENT, TICK, 'request 1 leaves with key op-2', 'request 1 lands'],
  }),
  scenario('no Temporal, past the key window', [2, 2, 0, 1], [2, 2, 0, 2], brief, {
    restore: 'is off',
    keepsKey: true,
    loses: [TWO, ...UNHEARD],
    opening: [SENT, LANDS],
  }),
  scenario('no Temporal, new defaults', [1, 2, 0, 1], [2, 2, 0, 1], lasting, {
    restore: 'is off',
    keepsKey: true,
    newDefaults: true,
    loses: [...UNHEARD, 'every request is the same'],
    opening: [SENT],
  }),
  scenario('workflow forgotten', [1, 2, 0, 1], [2, 2, 0, 1], none, {
    restore: 'has forgotten',
    loses: [TWO, ...UNHEARD],
    opening: [SENT],
  }),
  scenario('workflow not told', [1, 2, 0, 1], [2, 2, 0, 1], none, {
    restore: 'was not told',
    loses: [TWO, ...UNHEARD],
    opening: [SENT, LANDS],
  }),
  scenario('Temporal silent', [1, 2, 0, 1], [2, 2, 0, 1], none, {
    restore: 'is silent',
    loses: [TWO, ...UNHEARD],
    opening: [SENT, LANDS],
  }),
  scenario('sender outlives a restore', [3, 2, 0, 0], [3, 2, 0, 1], keys, {
    restore: 'is not asked',
    loses: FALSE_NONE,
    opening: [SENT, BACKUP, TICK, NOTICED, TICK],
  }),
];
