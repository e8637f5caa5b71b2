import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { TIMED_OUT, within } from '../attempts/deadline';
import type { Context } from '../client/context';
import { toOperation, type Operation } from '../client/inspect';
import { messageOf, parse } from '../domain/errors';
import { isClosed, needsPerson, type Notice } from '../domain/operation/outcome';
import { leaseNotices, postponeNotice, removeNotice, subscribe, type Leased } from '../ledger/notices';
import { readFull } from '../ledger/requests';
import { repeat } from './repeat';

/** One notice on its way to a hook. */
export interface Delivery {
  /** The same on every try, so that a receiver can drop what it has seen. */
  id: string;
  kind: Notice;
  /** Milliseconds since 1970, on the ledger's clock. */
  queuedAt: number;
  /** Counts from 1. */
  tries: number;
  /** Aborts after 15 seconds, when the try counts as failed. */
  signal: AbortSignal;
}

/** Gets the operation as it is now, at least once. A throw has it called again later, and changes no outcome. */
export type Hook = (operation: Operation, delivery: Delivery) => unknown;

export interface Hooks {
  /** An operation closed, or a late success overrode how it had closed. */
  onSettled?: Hook;
  /** An operation awaits approval, needs a decision or was flagged. */
  onNeedsPerson?: Hook;
}

const TIMEOUT = 15_000;
const LEASE = 2 * TIMEOUT;
const LONGEST_DELAY = 600_000;
/** Calls of one hook that a worker has under way. */
const SLOTS = 50;

const STILL_TRUE = { settled: isClosed, needs_person: needsPerson };

const hookField = z.custom<Hook>((value) => typeof value === 'function', 'expected a function').optional();
const hooksSchema = z.object({ onSettled: hookField, onNeedsPerson: hookField });

/** Has notices queued for these hooks from now on. What it returns delivers them until its signal aborts. */
export async function subscribeHooks(context: Context, hooks: Hooks): Promise<(stop: AbortSignal) => Promise<unknown>> {
  const { ledger, taskQueue, logger } = context;
  const { onSettled, onNeedsPerson } = parse(hooksSchema, hooks, 'hooks');
  const wanted = new Map<Notice, Hook>();
  if (onSettled) wanted.set('settled', onSettled);
  if (onNeedsPerson) wanted.set('needs_person', onNeedsPerson);

  for (const kind of wanted.keys()) {
    while (!(await subscribe(ledger.database, { taskQueue, kind }))) {
      logger.warn({ kind }, 'A new hook waits for a transaction that has claimed an operation to end');
      await sleep(2000);
    }
  }
  return (stop) => Promise.all([...wanted].map(([kind, hook]) => deliverAll(context, kind, hook, stop)));
}

/** Each hook has its own slots, and a slot is refilled as soon as it is free, so a slow call holds up only itself. */
async function deliverAll(context: Context, kind: Notice, hook: Hook, stop: AbortSignal): Promise<void> {
  const { ledger, taskQueue, logger } = context;
  const underWay = new Set<Promise<unknown>>();
  let onFreed = (): void => {};

  async function fillSlots(): Promise<boolean> {
    const free = SLOTS - underWay.size;
    if (free === 0) return new Promise((resolve) => (onFreed = () => resolve(true)));
    const notices = await leaseNotices(ledger.database, { taskQueue, kind }, free, LEASE);
    for (const notice of notices) {
      const delivery = deliver(context, kind, hook, notice)
        .catch((error: unknown) => logger.warn({ error: messageOf(error) }, 'A notice waits for its lease to end'))
        .finally(() => {
          underWay.delete(delivery);
          onFreed();
        });
      underWay.add(delivery);
    }
    return notices.length === free;
  }
  await repeat(fillSlots, stop, logger);
  await Promise.all(underWay);
}

async function deliver(
  { ledger: { database }, logger }: Context,
  kind: Notice,
  hook: Hook,
  notice: Leased,
): Promise<void> {
  const { operationId, ...delivery } = notice;
  const row = await readFull(database, operationId);
  // Nobody should be called to what is already dealt with. If it becomes true again, that is a new notice.
  if (!row || !STILL_TRUE[kind](row.summary)) return removeNotice(database, notice);

  const failure = await within(TIMEOUT, (signal) => hook(toOperation(row), { ...delivery, kind, signal })).then(
    (result) => (result === TIMED_OUT ? 'TimeoutError' : undefined),
    nameOf,
  );
  if (failure === undefined) return removeNotice(database, notice);
  logger.warn({ operationId, kind, tries: notice.tries, error: failure }, 'A hook failed; trying again');
  const delay = Math.min(1000 * 2 ** (notice.tries - 1), LONGEST_DELAY);
  await postponeNotice(database, notice, Math.ceil(delay * (1 - Math.random() / 4)));
}

/** The name and code but not the message, which may quote the operation's data. */
function nameOf(error: unknown): string {
  const { name = 'Error', code, cause } = Object(error) as { name?: string; code?: string; cause?: { code?: string } };
  return [name, code ?? cause?.code].filter(Boolean).join(' ');
}
