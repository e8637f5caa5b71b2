import type { FakeProviderOptions } from '../../src/testing/fake-store';

export const TIMEOUT = 3000;
export const RETRY = { initialDelay: 500, maxDelay: 2000 };
export const LATE_COMMIT = 1500;
/** After how long an MCP host gives up on a call whose reply is to be lost. */
export const HOST_PATIENCE = 200;
export const NEEDS_APPROVAL = 'needs approval';

/** Of the action `limited`, for all tenants together. */
export const LIMIT = { concurrency: 3, perSecond: 15 };

const DAY = 86_400_000;
const SHORT_RETENTION = 15_000;

interface Declared {
  keyRetention: number;
  lookup?: true;
  provesAbsence?: true;
}

const declared = {
  keys: { keyRetention: DAY },
  stored_500s: { keyRetention: DAY, lookup: true },
  short_keys: { keyRetention: SHORT_RETENTION },
  lookup: { keyRetention: 0, lookup: true },
  lagging_lookup: { keyRetention: 0, lookup: true },
  proven_absence: { keyRetention: 0, lookup: true, provesAbsence: true },
  nothing: { keyRetention: 0 },
  new_units: { keyRetention: DAY },
  new_default: { keyRetention: DAY, lookup: true },
  later: { keyRetention: DAY, lookup: true },
  limited: { keyRetention: DAY },
} satisfies Record<string, Declared>;

export type ContractName = keyof typeof declared;
export const CONTRACTS = Object.keys(declared) as ContractName[];

/** What each action declares. */
export const DECLARED: Record<ContractName, Declared> = declared;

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
    answersLater: name === 'later',
    lookupLag: name === 'lagging_lookup' ? 3000 : name === 'proven_absence' ? 1000 : 0,
  };
}
