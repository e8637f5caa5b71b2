import { TIMED_OUT, within } from './deadline';
import type { Action } from '../domain/action/definition';
import { LONGEST_TIMER } from '../domain/duration';
import { messageOf } from '../domain/errors';
import type { Applied } from '../domain/operation/apply';
import type { Transition } from '../domain/operation/decide';
import { isAccepted, isAtRest, isUnderWay, summarize, type Summary } from '../domain/operation/outcome';
import { rateAllowsAt } from '../domain/operation/permits';
import { isPacing } from '../domain/operation/state';
import { HANDOVER, isDelayed, waitingOf } from '../domain/operation/waiting';
import type { OperationRow } from '../ledger/operations/read';
import { readUsage, scopeOf } from '../ledger/limits/permits';
import { hasWorker } from '../ledger/jobs/workers';
import type { Written } from '../ledger/operations/write';
import type { Context } from './context';
import { takeSteps, type InlineCall } from './inline';
import { advanceOverdue } from './overdue';
import { checkResult } from './result';

/** A call that waits for an operation. */
export interface Waiting extends Partial<Pick<InlineCall, 'action' | 'isNew' | 'won' | 'isOver'>> {
  wait: number;
  /** Set when a user waits for the reply. The wait then ends as soon as the outcome can say "not sent yet", and why. */
  stopsWhenDelayed?: boolean;
}

/** Whether this call takes the operation's steps itself. */
export function runsInline({ inline }: Context, action: Action, wait: number): boolean {
  return action.policy.callerOnly === true || (inline && wait > 0);
}

/** The operation once it is closed, is processing or needs a person, or as it stands when the wait runs out. */
export async function runUntilRest(context: Context, row: OperationRow, waiting: Waiting): Promise<OperationRow> {
  const { wait, isNew = false, action = context.actions.get(row.action) } = waiting;
  const { summary } = row;
  const isOurs = action !== undefined && action.policy.callerOnly === summary.callerOnly;

  if (mayMove(row) && isOurs && runsInline(context, action, wait)) {
    return checkResult(await settleInline(context, row, { ...waiting, action, isNew }), action);
  }
  if (isNew) await startWorkflow(context, row.id, wait);

  let latest = row.overdue ? await upToDate(context, row) : row;
  if (wait > 0 && !isAtRest(latest.summary)) {
    latest = await (waiting.stopsWhenDelayed ? waitUnlessDelayed : waitForRest)(context, latest, wait);
  }
  return checkResult(latest, action);
}

/**
 * Whether an inline call may have a step to take. A repeat may have one even after an operator was asked, or while the
 * object is processing.
 */
function mayMove({ summary, overdue }: OperationRow): boolean {
  const mayLearn = summary.status === 'processing' || summary.status === 'unknown';
  return !isAtRest(summary) || (mayLearn && Boolean(summary.callerOnly ?? overdue));
}

async function waitForRest(
  context: Context,
  row: OperationRow,
  wait: number,
  isEnough?: (summary: Summary) => boolean,
): Promise<OperationRow> {
  await context.ledger.waiters.untilAtRest(row.id, wait, isEnough);
  return upToDate(context, await readAgain(context, row));
}

async function waitUnlessDelayed(context: Context, row: OperationRow, wait: number): Promise<OperationRow> {
  const { clock, database, waiters } = context.ledger;
  const began = performance.now();
  const waited = (): number => performance.now() - began;
  const delayed = (summary: Summary): boolean => isDelayed(summary, clock.now(), waited());

  let latest = row;
  while (!isAtRest(latest.summary) && !delayed(latest.summary) && waited() < wait && !waiters.closed) {
    const isEarly = waited() < HANDOVER;
    // With no worker at all, nobody records why it stands still.
    const isUntouched = latest.summary.status === 'pending' && latest.summary.attempts === 0;
    if (!isEarly && isUntouched && !(await hasWorker(database, row.id).catch(() => true))) {
      return { ...latest, summary: { ...latest.summary, cause: 'unknown_action' } };
    }
    const until = isEarly ? Math.min(wait, HANDOVER) : wait;
    latest = await waitForRest(context, latest, Math.ceil(until - waited()), delayed);
  }
  return latest;
}

async function settleInline(
  context: Context,
  row: OperationRow,
  { wait, stopsWhenDelayed, ...call }: Waiting & Pick<InlineCall, 'action' | 'isNew'>,
): Promise<OperationRow> {
  const until = performance.now() + wait;
  const leavesAfter = stopsWhenDelayed
    ? (last: Written) => leavesToWorkers(context, call.action, last, { wait, until })
    : undefined;
  let hasLeft = false;
  let leave!: (answer: OperationRow) => void;
  const left = new Promise<OperationRow>((resolve) => (leave = resolve));
  const onUnrecorded = (expected: Applied): void => {
    const isKnown = isAccepted(summarize(expected.state));
    // Anything else may be overtaken by another process's attempt, so only the ledger can say it. An action's caller
    // has said how long it will wait for that. A wrapped tool's wait is only the time that the tool may take.
    if (!isKnown && !call.action.policy.callerOnly) return;
    hasLeft = true;
    leave((isKnown && asWritten(row, expected)) || inFlight(row, expected));
  };
  const isOver = (): boolean => hasLeft || call.isOver?.() === true;

  const inline = { operationId: row.id, until, leavesAfter, onUnrecorded, ...call, isOver };
  const steps = takeSteps(context, inline).catch((error: unknown) => {
    context.logger.warn({ operationId: row.id, error: messageOf(error) }, 'An inline step was not taken');
    return undefined;
  });
  // A request in flight when the wait runs out goes on, and is recorded.
  context.steps.add(steps);
  const answered = steps.then((written) => written && asWritten(row, written));
  const answer = await within(Math.min(wait, LONGEST_TIMER), () => Promise.race([answered, left]));
  return (answer !== TIMED_OUT && answer) || readAgain(context, row);
}

/** The operation as the ledger has it until an answer is recorded. */
function inFlight(row: OperationRow, { before }: Applied): OperationRow {
  return { ...row, summary: summarize(before), details: null };
}

/**
 * Whether an inline call should answer "not sent yet" now. It stays for a short pause if there is no worker to send
 * afterwards.
 */
async function leavesToWorkers(
  { ledger }: Context,
  action: Action,
  { state, now, snapshot }: Written,
  { wait, until }: { wait: number; until: number },
): Promise<boolean> {
  const summary = summarize(state);
  const left = until - performance.now();
  if (!isDelayed(summary, now, wait - left)) return false;
  const { why, until: endsAt = now } = waitingOf(summary) ?? {};
  // The operations ahead in the queue are not counted, because with no worker they may never be sent.
  const scope = why === 'limit' ? scopeOf(action, snapshot.tenant) : undefined;
  const soonest = scope ? rateAllowsAt(await readUsage(ledger.database, scope), now) : endsAt;
  const endsInTime = (why === 'backoff' || isPacing(why)) && soonest - now < left;
  return !endsInTime || hasWorker(ledger.database, state.operationId);
}

/**
 * The row as a write has just left it, which saves a read. Nothing is returned if that write lacks the details for an
 * answer.
 */
function asWritten(row: OperationRow, { state, events }: Transition): OperationRow | undefined {
  const summary = summarize(state);
  const explaining = events.find(({ seq }) => seq === summary.detailSeq);
  if (isUnderWay(summary) || !explaining) return undefined;
  return { ...row, summary, details: JSON.stringify(explaining.details ?? {}) };
}

/**
 * Reads the operation again. If the ledger does not answer, the earlier row stands, but without its "not sent yet",
 * which may no longer be true.
 */
async function readAgain({ ledger }: Context, row: OperationRow): Promise<OperationRow> {
  const latest = await ledger.read.byId(row.id).catch(() => undefined);
  if (latest || row.summary.status !== 'pending') return latest ?? row;
  return { ...row, summary: { ...row.summary, cause: undefined, backoff: undefined } };
}

export async function upToDate(context: Context, row: OperationRow): Promise<OperationRow> {
  return row.overdue && (await advanceOverdue(context, row)) ? readAgain(context, row) : row;
}

/**
 * Starts the workflow. A caller that waits for the outcome does not also wait for the start, since the outcome may come
 * first.
 */
export async function startWorkflow(context: Context, id: string, wait: number, queue?: string): Promise<void> {
  const { workflows, taskQueue } = context;
  if (!workflows.enabled) return;
  const started = workflows.bestEffort(workflows.start(id, queue ?? taskQueue, 'REJECT_DUPLICATE'));
  if (wait === 0) await started;
}
