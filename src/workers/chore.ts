import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { messageOf } from '../domain/errors';

const PAUSE = 1000;

/** Runs a background chore until `signal` aborts: again at once while it says there is more, else after a pause. */
export async function runChore(chore: () => Promise<boolean>, signal: AbortSignal, logger: Logger): Promise<void> {
  let failing = false;
  while (!signal.aborted) {
    let more = false;
    try {
      more = await chore();
      failing = false;
    } catch (error) {
      if (!failing) logger.warn({ error: messageOf(error) }, 'Background work failed; trying again');
      failing = true;
    }
    if (!more) await sleep(PAUSE, undefined, { signal }).catch(() => {});
  }
}
