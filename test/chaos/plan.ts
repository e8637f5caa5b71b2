import { createHash } from 'node:crypto';
import type { Lane } from './intents';

export interface Plan {
  seed: number;
  /** How many intents go down each lane. Each is one wish, or two. */
  intents: Record<Lane, number>;
  /** How many plain wishes are added to each of a lane's decks. They make up the bulk of a long run. */
  padding: Record<Lane, number>;
  /** How many more are sent between the ledger's backup and its restore. */
  restored: number;
  /** What the run must reach: wishes that have an object, and attempts that today's workers made. */
  least: { wishes: number; withTemporal: number; withoutTemporal: number };
  /** The chance of a fault in an intent's first write. */
  faultRate: number;
  /** How many intents begin together, except where Temporal serves. */
  batchSize: number;
  /** Workers killed one at a time with nothing else wrong, to time the recovery. */
  loneKills: number;
  /** How often the storm goes through every kind of disruption. */
  rounds: number;
  /** The least time from one disruption to the next. Times are milliseconds. */
  gap: number;
  freeze: number;
  /** How long the limited provider takes over a write. A run with one burst needs it long, to fill the limit for sure. */
  work: number;
  /**
   * With no rules, a killed tool's call is `pending` for five minutes, and "it did not happen" is accepted a minute later.
   * A short run cannot wait for that. It gives its tools this `timeout`, and its operator abandons what is not found.
   */
  toolTimeout?: number;
  /** What is still open this long after the last disruption counts as lost. */
  drain: number;
  /** By how many megabytes a process that lives through the storm may grow. */
  growth: { heap: number; resident: number };
}

/** Its freeze outlasts Temporal's task and heartbeat timeouts, and the ledger's patience with an idle transaction. */
export const FULL: Plan = {
  seed: 1,
  intents: { served: 2500, polled: 11_500, inline: 10_000, everyday: 78_000 },
  padding: { served: 260, polled: 160, inline: 0, everyday: 260 },
  restored: 40,
  least: { wishes: 100_000, withTemporal: 2000, withoutTemporal: 10_000 },
  faultRate: 0.02,
  batchSize: 40,
  loneKills: 2,
  rounds: 3,
  gap: 23_000,
  freeze: 16_000,
  work: 200,
  drain: 420_000,
  growth: { heap: 4, resident: 64 },
};

/** It ends while its processes are still warming up, so it can show only a gross leak. */
export const SMALL: Plan = {
  seed: 1,
  intents: { served: 40, polled: 40, inline: 200, everyday: 120 },
  padding: { served: 0, polled: 0, inline: 0, everyday: 0 },
  restored: 4,
  least: { wishes: 350, withTemporal: 1, withoutTemporal: 1 },
  faultRate: 0.1,
  batchSize: 8,
  loneKills: 0,
  rounds: 1,
  gap: 500,
  freeze: 4000,
  work: 1200,
  toolTimeout: 6000,
  drain: 240_000,
  growth: { heap: 32, resident: 256 },
};

/** The same plan with a share of its work. */
export function scaled(plan: Plan, percent: number): Plan {
  const scale = <Counts extends Record<string, number>>(counts: Counts) =>
    Object.fromEntries(
      Object.entries(counts).map(([name, count]) => [name, Math.ceil((count * percent) / 100)]),
    ) as Counts;
  return { ...plan, intents: scale(plan.intents), least: scale(plan.least) };
}

/** Each choice has a name, so that it depends on the seed and not on the order in which processes ask. */
export function dice(seed: number) {
  const roll = (name: string) => createHash('sha256').update(`${seed}/${name}`).digest().readUInt32BE() / 2 ** 32;
  return {
    roll,
    pick: <T>(name: string, items: readonly T[]) => items[Math.floor(roll(name) * items.length)]!,
    shuffle: <T>(name: string, items: readonly T[]) =>
      items
        .map((item, index) => ({ item, place: roll(`${name}/${index}`) }))
        .sort((a, b) => a.place - b.place)
        .map(({ item }) => item),
  };
}
