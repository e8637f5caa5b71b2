import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { TIMED_OUT, within } from '../engine/deadline';
import type { Context } from '../engine/context';
import { toOperation, type Operation } from '../queries/inspect';
import { checkResult } from '../engine/result';
import { messageOf, parse } from '../domain/errors';
import { isClosed, needsPerson, type Notice } from '../domain/operation/outcome';
import {
  leaseNotices,
  postponeNotice,
  removeNotice,
  subscribe,
  tenantsWithDueNotices,
  type LeasedNotice,
} from '../ledger/jobs/notices';
import { readFull } from '../ledger/operations/requests';
import type { Job, JobRun } from './jobs';
import { HookSlots } from './hook-slots';

/** One notice on its way to a hook. */
export interface Delivery {
  /** The notice's ID. It is the same on every try, so that a receiver can drop what it has seen. */
  id: string;
  /** Which hook the notice is for. */
  kind: Notice;
  /** When the notice was queued, in milliseconds since 1970 on the ledger's clock. */
  queuedAt: number;
  /** Which try this is, counting from 1. */
  tries: number;
  /** Aborts after 15 seconds, when the try counts as failed. */
  signal: AbortSignal;
}

/** Gets the operation as it is now, at least once. A throw has it called again later, and changes no outcome. */
export type Hook = (operation: Operation, delivery: Delivery) => unknown;

export interface Hooks {
  /** Called when an operation closes, and again if a late success or a reported failure overrides how it closed. */
  onSettled?: Hook;
  /** Called when an operation awaits approval, needs a decision or is flagged. */
  onNeedsPerson?: Hook;
}

const TIMEOUT = 15_000;
const LEASE = 2 * TIMEOUT;
const LONGEST_DELAY = 600_000;

const STILL_TRUE = { settled: isClosed, needs_person: needsPerson };

const hookField = z.custom<Hook>((value) => typeof value === 'function', 'expected a function').optional();
const hooksSchema = z.object({ onSettled: hookField, onNeedsPerson: hookField });

/** Has notices queued for these hooks from now on. What it returns makes the jobs that deliver them. */
export async function subscribeHooks(context: Context, hooks: Hooks): Promise<(run: JobRun) => Job[]> {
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
  return (run) => [...wanted].map(([kind, hook]) => deliveryJob(run, kind, hook));
}

/** Gives each tenant that has notices due a turn, round after round, so that one's backlog holds up no other. */
function deliveryJob({ context, underWay, stopped }: JobRun, kind: Notice, hook: Hook): Job {
  const { ledger, taskQueue, logger } = context;
  const subscription = { taskQueue, kind };
  const slots = new HookSlots();

  /** Starts these tenants' share of calls. Returns those that used all of theirs, and so may have more notices due. */
  async function startCalls(tenants: string[]): Promise<string[]> {
    const quotas = slots.share(tenants);
    const notices = await leaseNotices(ledger.database, subscription, quotas, LEASE);
    for (const notice of notices) {
      const call = deliver(context, kind, hook, notice).catch((error: unknown) => {
        logger.warn({ error: messageOf(error) }, 'A notice waits for its lease to end');
      });
      slots.add(notice.tenant, call);
      underWay.add(call);
    }
    const taken = (tenant: string): number => notices.filter((notice) => notice.tenant === tenant).length;
    return quotas.filter(({ tenant, count }) => taken(tenant) === count).map(({ tenant }) => tenant);
  }

  return async () => {
    const withMore: string[] = [];
    let lastTenant: string | undefined;
    while (!stopped.aborted) {
      const { free } = slots;
      if (free === 0) {
        await slots.nextFreed();
        continue;
      }
      const tenants = await tenantsWithDueNotices(ledger.database, subscription, lastTenant, free);
      withMore.push(...(await startCalls(tenants)));
      if (tenants.length < free) break;
      lastTenant = tenants.at(-1);
    }
    if (withMore.length === 0) return false;
    if (withMore.every((tenant) => slots.freeFor(tenant) === 0)) await slots.nextFreed();
    return true;
  };
}

async function deliver(
  { ledger: { database }, logger, actions }: Context,
  kind: Notice,
  hook: Hook,
  notice: LeasedNotice,
): Promise<void> {
  const { id, operationId, queuedAt, tries } = notice;
  const row = await readFull(database, operationId);
  // Nobody should be called to what is already dealt with. If it becomes true again, that is a new notice.
  if (!row || !STILL_TRUE[kind](row.summary)) return removeNotice(database, notice);

  const action = actions.get(row.action);
  const operation = toOperation(await checkResult(row, action), action);
  let failure: string | undefined;
  try {
    const result = await within(TIMEOUT, ({ signal }) => hook(operation, { id, kind, queuedAt, tries, signal }));
    if (result === TIMED_OUT) failure = 'TimeoutError';
  } catch (error) {
    failure = nameOf(error);
  }
  if (failure === undefined) return removeNotice(database, notice);
  logger.warn({ operationId, kind, tries, error: failure }, 'A hook failed; trying again');
  const delay = Math.min(1000 * 2 ** (tries - 1), LONGEST_DELAY);
  // Jitter keeps notices that failed together from coming back together.
  await postponeNotice(database, notice, Math.ceil(delay * (1 - Math.random() / 4)));
}

/** The name and code but not the message, which may quote the operation's data. */
function nameOf(error: unknown): string {
  const { name = 'Error', code, cause } = Object(error) as { name?: string; code?: string; cause?: { code?: string } };
  return [name, code ?? cause?.code].filter(Boolean).join(' ');
}
