import { groupBy, type Sample } from '../records';

const MEGABYTE = 2 ** 20;

/**
 * Each process's memory in the second quarter of the storm, when it has warmed up, and in the last. Calls under way add to
 * a sample and a leak adds to all, so a quarter counts with its lowest.
 */
export function memory(samples: Sample[]) {
  return [...groupBy(samples, ({ pid }) => pid).values()]
    .filter(({ length }) => length >= 4)
    .map((own) => {
      const quarter = (index: number) => {
        const part = own.slice(Math.floor((index * own.length) / 4), Math.floor(((index + 1) * own.length) / 4));
        const lowest = (field: 'heap' | 'resident') => Math.min(...part.map((sample) => sample[field])) / MEGABYTE;
        return { heap: lowest('heap'), resident: lowest('resident'), jobs: part[0]!.jobs };
      };
      const [early, late] = [quarter(1), quarter(3)];
      return { role: own[0]!.role, early, late, jobsBetween: late.jobs - early.jobs, jobs: own.at(-1)!.jobs };
    });
}
