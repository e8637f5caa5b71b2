// Brings an operation to rest for a call that waits: by taking its steps here, or by waiting for a worker to.
import type { Action } from '../domain/action/definition';
import { LONGEST_TIMER } from '../domain/duration';
import { messageOf } from '../domain/errors';
import type { Applied } from '../domain/operation/apply';
import type { Transition } from '../domain/operation/decide';
import { isAccepted, isClosed, isUnderWay, summarize } from '../domain/operation/outcome';
import { rateAllowsAt } from '../domain/operation/permits';
import { callerStays, canRun, mayHaveStep, mustBeginStep, runsInCaller } from '../domain/operation/runners';
import { isPacing } from '../domain/operation/state';
import { HANDOVER, isDelayed, waitingOf } from '../domain/operation/waiting';
import { readUsage, scopeOf } from '../ledger/limits/permits';
import type { OperationRow } from '../ledger/operations/read';
import type { Written } from '../ledger/operations/write';
import { sendAndRecord } from './attempts/execute';
import { record, type Recorded } from './attempts/record';
import type { Fenced, Runner } from './attempts/runner';
import type { Context } from './context';
import { TIMED_OUT, within } from './deadline';
import { bookmarkOf, takeSteps } from './loop';
import { handOver, recall } from './restore';
import { checkResult } from './result';
import { readAgain, waitForWorker } from './wait';

/** A call that waits for an operation. */
export interface Waiting {
  wait: number;
  /** By default, the one that this process was started with. */
  action?: Action;
  /** Whether this call made the operation. */
  isNew?: boolean;
  /** The first attempt, if it was won together with the claim. */
  fenced?: Fenced;
  /** Whether the caller wants no further step. */
  isOver?(): boolean;
  /** Set when a user waits for the reply. The wait then ends as soon as the outcome can say "not sent yet", and why. */
  stopsWhenDelayed?: boolean;
}

type Call = Waiting & { action: Action };

/** Whether a call of this action takes its operation's steps itself. */
export function runsInline({ inline }: Context, action: Action, wait: number): boolean {
  return runsInCaller(action.policy, inline, wait);
}

/** Whether this call will take the steps of this operation. */
export function runsHere(
  context: Context,
  row: OperationRow,
  wait: number,
  action = context.actions.get(row.action),
): boolean {
  return (
    action !== undefined && canRun(action.policy, row.summary) && runsInline(context, action, wait) && mayHaveStep(row)
  );
}

/** The operation once it is closed, is processing or needs a person, or as it stands when the wait runs out. */
export async function runUntilRest(context: Context, row: OperationRow, waiting: Waiting): Promise<OperationRow> {
  const { wait, isNew, action = context.actions.get(row.action) } = waiting;
  if (isClosed(row.summary)) return checkResult(row, action);
  if (action && runsHere(context, row, wait, action))
    return checkResult(await runHere(context, row, { ...waiting, action }), action);
  if (isNew) {
    const started = context.waker.start(row.id, context.taskQueue);
    // A caller that waits for the outcome does not also wait for the start, since the outcome may come first.
    if (wait === 0) await started;
  }
  return checkResult(await waitForWorker(context, row, waiting), action);
}

async function runHere(context: Context, row: OperationRow, call: Call): Promise<OperationRow> {
  let hasLeft = false;
  let leave!: (answer: OperationRow) => void;
  const left = new Promise<OperationRow>((resolve) => (leave = resolve));
  const onUnrecorded = (expected: Applied): void => {
    const isKnown = isAccepted(summarize(expected.state));
    // Anything else may be overtaken by another process's attempt, so only the ledger can say it. An action's caller
    // has said how long it will wait for that. A wrapped tool's wait is only the time that the tool may take.
    if (!isKnown && !call.action.policy.callerOnly) return;
    hasLeft = true;
    leave((isKnown && asWritten(row, expected)) || { ...row, summary: summarize(expected.before), details: null });
  };
  const isOver = (): boolean => hasLeft || call.isOver?.() === true;

  const steps = takeOwnSteps(context, row.id, { ...call, isOver }, onUnrecorded).catch((error: unknown) => {
    context.logger.warn({ operationId: row.id, error: messageOf(error) }, 'An inline step was not taken');
    return undefined;
  });
  // A request in flight when the wait runs out goes on, and is recorded.
  context.steps.add(steps);
  const answered = steps.then((written) => written && asWritten(row, written));
  const answer = await within(Math.min(call.wait, LONGEST_TIMER), () => Promise.race([answered, left]));
  return (answer !== TIMED_OUT && answer) || readAgain(context, row);
}

/** Takes the steps as a worker would, and leaves to workers whatever is still open. */
async function takeOwnSteps(
  context: Context,
  operationId: string,
  call: Call,
  onUnrecorded: Runner['onUnrecorded'],
): Promise<Recorded> {
  const { action, fenced, wait, stopsWhenDelayed } = call;
  const { callerOnly } = action.policy;
  const until = performance.now() + wait;
  const { bookmark, maySend } = await recall(context, operationId, { isNew: call.isNew });
  const runner: Runner = { actionFor: () => action, maySend, onUnrecorded };

  const first = fenced
    ? await sendAndRecord(context, fenced, runner)
    : await record(context, bookmark, callerOnly ? [{ type: 'resume_call' }] : []);
  let last = await takeSteps(context, first, runner, async (written) => {
    if (!fenced && written === first && mustBeginStep(written)) return Infinity;
    const timeLeft = until - performance.now();
    if (call.isOver?.() || !callerStays(written, written.now, timeLeft)) return 0;
    if (!stopsWhenDelayed || written.step.kind !== 'sleep') return timeLeft;
    if (await leavesToWorkers(context, call, written, timeLeft)) return 0;
    // In a queue, it soon checks again whether to leave.
    return written.state.stalled?.why === 'limit' ? Math.min(timeLeft, HANDOVER) : timeLeft;
  });
  if (last && callerOnly && !last.state.closed) last = await record(context, bookmarkOf(last), [{ type: 'end_call' }]);
  return last && handOver(context, last);
}

/** Whether to answer "not sent yet" now. A call stays for a short pause if there is no worker to send afterwards. */
async function leavesToWorkers(
  { ledger }: Context,
  { action, wait }: Call,
  { state, now, snapshot }: Written,
  timeLeft: number,
): Promise<boolean> {
  const summary = summarize(state);
  if (!isDelayed(summary, now, wait - timeLeft)) return false;
  const { why, until: endsAt = now } = waitingOf(summary) ?? {};
  // The operations ahead in the queue are not counted, because with no worker they may never be sent.
  const scope = why === 'limit' ? scopeOf(action, snapshot.tenant) : undefined;
  const soonest = scope ? rateAllowsAt(await readUsage(ledger.database, scope), now) : endsAt;
  const endsInTime = (why === 'backoff' || isPacing(why)) && soonest - now < timeLeft;
  return !endsInTime || (await ledger.read.byId(state.operationId))?.noWorker === false;
}

/** The row as a write has just left it, which saves a read. There is none if that write lacks the details for an answer. */
function asWritten(row: OperationRow, { state, events }: Transition): OperationRow | undefined {
  const summary = summarize(state);
  const explaining = events.find(({ seq }) => seq === summary.detailSeq);
  if (isUnderWay(summary) || !explaining) return undefined;
  return {
    ...row,
    summary,
    closedAt: state.closed ? explaining.at : null,
    details: JSON.stringify(explaining.details ?? {}),
    noWorker: state.closed ? null : row.noWorker,
  };
}
