/** What a provider promises, in milliseconds. */
export interface Contract {
  /** 0 when the provider has no keys. */
  keyRetention: number;
  absenceProvenAfter?: number;
  settleTime: number;
  /** Left out where it is the default. */
  completesWithin?: number;
}

/** All that the rules need to know about an action. The claim freezes it. */
export interface Policy {
  contract: Contract;
  hasLookup: boolean;
  timeout: number;
  retry: { maxAttempts: number; initialDelay: number; maxDelay: number };
  startWithin: number;
  approveWithin: number;
  /** Only the process that makes a call can run it, as with a wrapped tool. */
  callerOnly?: true;
}

/** Today's policy, trusting the provider no further than the earlier contract did. */
export function tighten(earlier: Policy, today: Policy): Policy {
  const [a, b] = [earlier.contract, today.contract];
  const contract: Contract = {
    keyRetention: Math.min(a.keyRetention, b.keyRetention),
    settleTime: Math.max(a.settleTime, b.settleTime),
  };
  if (a.absenceProvenAfter !== undefined && b.absenceProvenAfter !== undefined) {
    contract.absenceProvenAfter = Math.max(a.absenceProvenAfter, b.absenceProvenAfter);
  }
  // It says only when to ask a person, so today's holds.
  if (b.completesWithin !== undefined) contract.completesWithin = b.completesWithin;
  return { ...today, contract };
}

/** A policy under which one or more workers run an action, or last ran it. */
export interface WorkerPolicy {
  policy: Policy;
  alive: boolean;
}

/** Every version that runs, so that during a deploy the stricter holds. While none runs, the latest to have started. */
export function todaysPolicies(workers: readonly WorkerPolicy[]): Policy[] {
  const alive = workers.filter((worker) => worker.alive);
  return (alive.length > 0 ? alive : workers.slice(-1)).map(({ policy }) => policy);
}
