import { createHash } from 'node:crypto';
import type { Role } from './child';
import { CONTRACTS, type ContractName } from './contracts';

export interface Plan {
  seed: number;
  operations: number;
  /** Workers killed one at a time with nothing else wrong, to time the recovery. */
  loneKills: number;
  /** How often the storm goes through every kind of disruption. */
  rounds: number;
  /** The least time from one disruption to the next. Times are milliseconds. */
  gap: number;
  freeze: number;
}

/** Its freeze outlasts Temporal's task and heartbeat timeouts, and the ledger's patience with an idle transaction. */
export const FULL: Plan = { seed: 1, operations: 1000, loneKills: 4, rounds: 3, gap: 10_000, freeze: 16_000 };
export const SMALL: Plan = { seed: 1, operations: 42, loneKills: 0, rounds: 1, gap: 1000, freeze: 4000 };

export const INLINE_ROLES = ['inline', 'inline-no-temporal'] as const satisfies Role[];
export const CALLER_ROLES = ['caller', ...INLINE_ROLES] as const satisfies Role[];

/** Each choice has a name, so that it depends on the seed and not on the order in which processes ask. */
export function dice(seed: number) {
  const roll = (name: string) => createHash('sha256').update(`${seed}/${name}`).digest().readUInt32BE() / 2 ** 32;
  return {
    roll,
    pick: <T>(name: string, items: readonly T[]) => items[Math.floor(roll(name) * items.length)]!,
    shuffle: <T>(name: string, items: readonly T[]) =>
      items.toSorted((a, b) => roll(`${name}/${String(a)}`) - roll(`${name}/${String(b)}`)),
  };
}

const HABITS = ['twice', 'twice', 'in_transaction', 'changed', 'cancel', 'approve', 'retry', 'retry'] as const;

/** One thing that a caller wants done once. Its target is also its key. */
export interface Intent {
  target: string;
  contract: ContractName;
  habit?: (typeof HABITS)[number];
}

export function intentsOf({ seed, operations }: Plan): Intent[] {
  const { roll, pick } = dice(seed);
  return Array.from({ length: operations }, (_, index) => ({
    target: `intent-${index}`,
    contract: CONTRACTS[index % CONTRACTS.length]!,
    habit: roll(`has habit/${index}`) < 0.5 ? pick(`habit/${index}`, HABITS) : undefined,
  }));
}
