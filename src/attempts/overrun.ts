import { setTimeout as sleep } from 'node:timers/promises';
import type { Bookmark, Dependencies } from './context';
import { TIMED_OUT, within } from './deadline';
import { recordUntilStored, type Recorded } from './record';

/** An `execute` that passes its signal on ends within this time of the abort. */
const TIME_TO_ABORT = 200;
const FIRST_LEASE = 10_000;
const LONGEST_LEASE = 3_600_000;

/**
 * The deadline has passed. An `execute` that ignores its signal, say in a rate limiter's queue, can still send, so the
 * ledger is told that it runs until it ends. The word is a lease, and lapses if this process dies.
 */
export async function afterDeadline(
  deps: Dependencies,
  bookmark: Bookmark,
  token: string,
  { answer, recorded }: { answer: Promise<unknown>; recorded: Promise<Recorded> },
): Promise<Recorded> {
  if ((await within(TIME_TO_ABORT, () => answer)) !== TIMED_OUT) return recorded;

  const extend = (lease: number): Promise<Recorded> =>
    recordUntilStored(deps, bookmark, { type: 'extend_attempt', token, lease });

  async function renew(): Promise<void> {
    for (let lease = FIRST_LEASE; ;) {
      const ended = await Promise.race([answer.then(() => true), sleep(lease / 2, false, { ref: false })]);
      if (ended) return;
      lease = Math.min(lease * 2, LONGEST_LEASE);
      if ((await extend(lease))?.state.closed) return;
    }
  }

  const extended = await extend(FIRST_LEASE);
  deps.keepOpenUntil(renew());
  return extended;
}
