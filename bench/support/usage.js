import { pidtree } from 'pidtree';
import pidusage from 'pidusage';
import { sum } from './report.js';

async function sample(pid) {
  // A child may end between the listing and the reading.
  const read = (each) => pidusage(each).catch(() => []);
  return (await Promise.all((await pidtree(pid, { root: true })).map(read))).flat();
}

/** Runs `work`, and adds each group of processes' CPU milliseconds meanwhile and its resident megabytes after. */
export async function withUsage(groups, work) {
  const sampleAll = () =>
    Promise.all(Object.values(groups).map(async (pids) => (await Promise.all(pids.map(sample))).flat()));
  const before = new Map((await sampleAll()).flat().map(({ pid, ctime }) => [pid, ctime]));
  const result = await work();
  const usage = (await sampleAll()).map((processes) => ({
    cpu: sum(processes.map(({ pid, ctime }) => ctime - (before.get(pid) ?? 0))),
    megabytes: sum(processes.map(({ memory }) => memory)) / 1e6,
  }));
  pidusage.clear();
  return { ...result, ...Object.fromEntries(Object.keys(groups).map((name, index) => [name, usage[index]])) };
}
