import { faults } from '../../../dist/testing/index.js';

/** The short key window. A killed worker stays down for longer. */
export const SHORT_WINDOW = 20_000;

const noKeys = { keyRetention: 'none' };

/** What each provider does, and what the action truthfully declares about it. */
export const contracts = {
  keys: { label: 'Keys', provider: {}, action: { contract: { keyRetention: '24h' } } },
  expiring: {
    label: 'Keys that expire while the worker is down',
    provider: { keyRetention: SHORT_WINDOW },
    action: { contract: { keyRetention: SHORT_WINDOW } },
    onlyKills: true,
  },
  lookup: {
    label: 'A lookup that proves absence',
    provider: noKeys,
    action: { contract: { ...noKeys, absenceProvenAfter: '1s' }, lookup: true },
  },
  lagging: {
    label: 'A lookup that lags',
    provider: { ...noKeys, lookupLag: '5s' },
    action: { contract: noKeys, lookup: true },
  },
  neither: { label: 'No keys, no lookup', provider: noKeys, action: { contract: noKeys } },
};

/** `fault` befalls an action's first write. The provider behaves after that, unless it `refuses`. */
export const mishaps = {
  askedTwice: { label: 'The caller asks twice', asks: 2 },
  refused: { label: '400, nothing made', fault: () => faults.status(400), refuses: true },
  limited: { label: '429, nothing made', fault: () => faults.status(429) },
  lost: { label: 'Request lost', fault: faults.loseRequest },
  dropped: { label: 'Reply dropped', fault: faults.dropReply },
  failed: { label: '500 after the commit', fault: () => faults.status(500, { commit: true }) },
  late: { label: 'Connection cut, commit 5 s later', fault: () => faults.lateCommit('5s') },
  silent: { label: 'Commit, then silence', fault: faults.neverAnswer },
  killedBefore: { label: 'Killed before the commit', fault: () => ({ commit: false, reply: 'never' }), kills: true },
  killedAfter: { label: 'Killed after the commit', fault: faults.neverAnswer, kills: true },
};

/** One action for each pair of contract and fault, `copies` times over. */
export function plan(copies) {
  const cases = [];
  for (let copy = 0; copy < copies; copy++) {
    for (const [contract, { onlyKills }] of Object.entries(contracts)) {
      for (const [mishap, { kills }] of Object.entries(mishaps)) {
        if (kills || !onlyKills) cases.push({ key: `${contract}-${mishap}-${copy}`, contract, mishap });
      }
    }
  }
  return cases;
}
