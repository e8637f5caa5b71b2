import { median } from './report.js';

export async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** The median milliseconds of each job. They take turns, so that a slow moment costs them all, after a warm-up. */
export async function takingTurns(jobs, rounds) {
  const times = jobs.map(() => []);
  const warmUp = Math.ceil(rounds / 5);
  for (let round = 0; round < warmUp + rounds; round++) {
    for (const [index, job] of jobs.entries()) times[index].push(await timed(() => job(round)));
  }
  return times.map((each) => median(each.slice(warmUp)));
}
