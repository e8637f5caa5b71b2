// Keeps an attempt's permit up to date for the other senders under its limit. If an update fails, the permit lapses by
// itself.
import { namesOf, type Action } from '../../domain/action/definition';
import { messageOf } from '../../domain/errors';
import { travelTime } from '../../domain/operation/permits';
import { sharedDelay } from '../../domain/operation/timing';
import { addDelay } from '../../ledger/limits/delays';
import { noteSent, releasePermit, renewPermit, type ScopedPermit } from '../../ledger/limits/permits';
import type { Context } from '../context';

const LEASE = 10_000;

/** Requests that leave within this many milliseconds of each other are noted once. */
const SAME_MOMENT = 5;

function warn({ logger }: Context): (error: unknown) => void {
  return (error) =>
    logger.warn({ error: messageOf(error) }, "The ledger was not told of an action's use of its provider");
}

/** A permit whose `execute` is running. */
export interface HeldPermit {
  /** A request leaves now, which may be long after `execute` began, as when it had to connect first. */
  noteLeaving(): void;
  release(): Promise<void>;
}

/** An `execute` that ignores its deadline can still send, so it keeps its slot for as long as it runs. */
export function holdPermit(context: Context, permit: ScopedPermit, timeLeft: number): HeldPermit {
  const { database } = context.ledger;
  let updated = Promise.resolve();
  const update = (news: () => Promise<void>): void => {
    updated = updated.then(news).catch(warn(context));
  };

  let timer = setTimeout(renew, timeLeft).unref();
  function renew(): void {
    update(() => renewPermit(database, permit, LEASE));
    timer = setTimeout(renew, LEASE / 3).unref();
  }

  let notedAt = -Infinity;
  function noteLeaving(): void {
    if (!permit.limit.rate || performance.now() - notedAt < SAME_MOMENT) return;
    notedAt = performance.now();
    update(() => noteSent(database, permit, travelTime(permit.limit)));
  }
  // Only HTTP requests are seen to leave.
  noteLeaving();

  return {
    noteLeaving,
    release(): Promise<void> {
      clearTimeout(timer);
      // A request that `execute` left running is not counted again.
      notedAt = Infinity;
      return updated.then(() => returnPermit(context, permit));
    },
  };
}

/** A slot that is not given back is lost until its deadline, so this is worth trying again. */
export async function returnPermit(context: Context, permit: ScopedPermit): Promise<void> {
  const release = (): Promise<void> => releasePermit(context.ledger.database, permit);
  await release().catch(release).catch(release).catch(warn(context));
}

/** Makes the action's other operations for this tenant wait as long as one of them was asked to. */
export function shareRetryAfter(context: Context, action: Action, tenant: string, retryAfter: number): Promise<void> {
  const [name = action.name] = namesOf(action);
  return addDelay(context.ledger.database, name, tenant, sharedDelay(retryAfter)).catch(warn(context));
}
