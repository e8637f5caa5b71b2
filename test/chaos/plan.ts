import { createHash } from 'node:crypto';

export interface Plan {
  seed: number;
  /** How many intents. Each makes at least one operation. */
  operations: number;
  /** The most intents, up to half of all, that go where workers serve. Each costs a workflow, and Temporal is slow. */
  served: number;
  /** The chance of a fault in the first write of any other intent. */
  faultRate: number;
  /** How many plain calls are added to each 200 of those. They cost least, and make up the bulk of a long run. */
  padding: number;
  /** How many of those begin together. */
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
  /** By how many megabytes a process that lives through the run may grow. */
  growth: { heap: number; resident: number };
}

/** Its freeze outlasts Temporal's task and heartbeat timeouts, and the ledger's patience with an idle transaction. */
export const FULL: Plan = {
  seed: 1,
  operations: 10_000,
  served: 600,
  faultRate: 0.03,
  padding: 300,
  batchSize: 50,
  loneKills: 4,
  rounds: 3,
  gap: 14_000,
  freeze: 16_000,
  work: 200,
  growth: { heap: 4, resident: 64 },
};

/** It ends while its processes are still warming up, so it can show only a gross leak. */
export const SMALL: Plan = {
  seed: 1,
  operations: 240,
  served: 40,
  faultRate: 0.1,
  padding: 0,
  batchSize: 8,
  loneKills: 0,
  rounds: 1,
  gap: 1000,
  freeze: 4000,
  work: 1200,
  growth: { heap: 32, resident: 256 },
};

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
