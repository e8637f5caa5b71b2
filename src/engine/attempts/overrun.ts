import { setTimeout as sleep } from 'node:timers/promises';
import type { Bookmark } from '../../domain/operation/restore';
import type { Context } from '../context';
import { TIMED_OUT, within } from '../deadline';
import { record, recordUntilStored, type Recorded } from './record';

/** An `execute` that passes its signal on ends within this time of the abort. */
const TIME_TO_ABORT = 200;
const FIRST_LEASE = 10_000;
const LONGEST_LEASE = 3_600_000;
const PAUSE_AFTER_FAILURE = 1000;

/**
 * Handles an attempt whose deadline has passed. An `execute` that ignores its signal, say in a rate limiter's queue,
 * can still send, so the ledger is told that it is still running. That notice is a lease, which lapses if this process
 * dies.
 */
export async function afterDeadline(
  context: Context,
  bookmark: Bookmark,
  token: string,
  { answer, recorded }: { answer: Promise<unknown>; recorded: Promise<Recorded> },
): Promise<Recorded> {
  if ((await within(TIME_TO_ABORT, () => answer)) !== TIMED_OUT) return recorded;

  const extended = await recordUntilStored(context, bookmark, { type: 'extend_attempt', token, lease: FIRST_LEASE });
  context.lateAnswers.add(renewLease(context, bookmark, token, answer));
  return extended;
}

/** Each lease is twice the last, so an `execute` that never ends adds few events. It does not keep the process alive. */
async function renewLease(
  context: Context,
  bookmark: Bookmark,
  token: string,
  answer: Promise<unknown>,
): Promise<void> {
  let ended = false;
  const end = answer.then(() => (ended = true));
  let lease = FIRST_LEASE;
  let pause = lease / 2;
  for (;;) {
    await Promise.race([end, sleep(pause, undefined, { ref: false })]);
    if (ended) return;
    const longer = Math.min(lease * 2, LONGEST_LEASE);
    try {
      const recorded = await record(context, bookmark, [{ type: 'extend_attempt', token, lease: longer }]);
      if (!recorded || recorded.state.closed) return;
      lease = longer;
      pause = lease / 2;
    } catch {
      pause = PAUSE_AFTER_FAILURE;
    }
  }
}
