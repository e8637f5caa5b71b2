import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../domain/errors';
import { catchUpBatch, readBacklog } from '../ledger/derived/catch-up';
import type { Ledger } from '../ledger/ledger';
import type { Context } from '../engine/context';

/** How long a reader waits before it answers from what there is. */
const PATIENCE = 2000;

/** A reader does this much in a few milliseconds, so a worker spends no commit on less. */
const WORTH_A_BATCH = 100;

const latestRun = new WeakMap<Ledger, Promise<unknown>>();

/**
 * Brings the search index and the figures up to the moment of this call, and returns whether it did. If that takes too
 * long it goes on in the background, until it is done or the client closes: there may be no worker to do it.
 */
export async function catchUp({ ledger, logger }: Context): Promise<boolean> {
  await ledger.evidence.flush();
  // A run that is under way may have looked before the caller's latest write, so this one follows it.
  const run = Promise.allSettled([latestRun.get(ledger)]).then(async () => {
    let more = (await readBacklog(ledger.database)) > 0;
    while (more) more = await catchUpBatch(ledger);
    return true;
  });
  latestRun.set(ledger, run);
  try {
    return await Promise.race([run, sleep(PATIENCE, false, { ref: false })]);
  } catch (error) {
    // A ledger that has turned read-only can still be searched.
    logger.warn({ error: messageOf(error) }, 'The search index could not be brought up to date');
    return false;
  }
}

/** A worker's chore, which leaves readers little to catch up on. Returns whether there may be more. */
export async function keepUp({ ledger }: Context): Promise<boolean> {
  return (await readBacklog(ledger.database)) >= WORTH_A_BATCH && catchUpBatch(ledger);
}
