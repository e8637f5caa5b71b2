import { fakeAction, type FakeProviderOptions } from 'onceward/testing';

export const TIMEOUT = 3000;
export const RETRY = { initialDelay: 500, maxDelay: 2000 };
export const LATE_COMMIT = 1500;
export const AMOUNT = 100;
export const NEEDS_APPROVAL = 'needs approval';

const DAY = 86_400_000;
const SHORT_RETENTION = 15_000;

export const CONTRACTS = [
  'keys',
  'stored_500s',
  'short_keys',
  'lookup',
  'lagging_lookup',
  'proven_absence',
  'nothing',
] as const;
export type ContractName = (typeof CONTRACTS)[number];

/** What each action declares. */
export const DECLARED: Record<ContractName, { keyRetention: number; lookup?: true; provesAbsence?: true }> = {
  keys: { keyRetention: DAY },
  stored_500s: { keyRetention: DAY, lookup: true },
  short_keys: { keyRetention: SHORT_RETENTION },
  lookup: { keyRetention: 0, lookup: true },
  lagging_lookup: { keyRetention: 0, lookup: true },
  proven_absence: { keyRetention: 0, lookup: true, provesAbsence: true },
  nothing: { keyRetention: 0 },
};

/**
 * How long after its deadline a request can still show at the provider. A worker frozen just past the fence sends when
 * it thaws, and nothing can stop that, so a contract is true only if it allows for the longest freeze. The rest is for
 * a late commit, a lookup's lag and a busy machine.
 */
export const lateness = (freeze: number) => freeze + 7000;

/** What each provider really does. */
export function providerOptions(name: ContractName, freeze: number): FakeProviderOptions & { keyRetention: number } {
  const { keyRetention } = DECLARED[name];
  return {
    keyRetention: keyRetention && keyRetention + lateness(freeze),
    storesFailures: name === 'stored_500s',
    lookupLag: name === 'lagging_lookup' ? 3000 : name === 'proven_absence' ? 1000 : 0,
  };
}

export function actionFor(name: ContractName, url: string, freeze: number) {
  const { keyRetention, lookup, provesAbsence } = DECLARED[name];
  const settleTime = lateness(freeze);
  return fakeAction({
    name,
    url,
    lookup,
    contract: { keyRetention, settleTime, absenceProvenAfter: provesAbsence && settleTime },
    timeout: TIMEOUT,
    retry: RETRY,
    needsApproval: ({ input }) => input.note === NEEDS_APPROVAL,
  });
}
