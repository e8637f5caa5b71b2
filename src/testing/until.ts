import { setTimeout as sleep } from 'node:timers/promises';

/** Polls until `test` passes or the time is up, and says which. */
export async function until(test: () => unknown, timeout: number, pause = 25): Promise<boolean> {
  const deadline = performance.now() + timeout;
  while (!(await test())) {
    if (performance.now() >= deadline) return false;
    await sleep(pause);
  }
  return true;
}
