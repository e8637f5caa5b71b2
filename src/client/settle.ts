import { TIMED_OUT, within } from '../attempts/deadline';
import type { Action } from '../domain/action/definition';
import { LONGEST_TIMER } from '../domain/duration';
import { messageOf } from '../domain/errors';
import { isAtRest, isClosed, summarize } from '../domain/operation/outcome';
import type { OperationRow } from '../ledger/read';
import type { Written } from '../ledger/write';
import type { Context } from './context';
import { takeSteps, type InlineCall } from './inline';
import { advanceOverdue } from './overdue';
import { checkResult } from './result';

/** A call that waits for an operation. */
export interface Waiting extends Partial<Pick<InlineCall, 'action' | 'isNew' | 'won' | 'isOver'>> {
  wait: number;
}

/** Whether this call takes the operation's steps itself. */
export function runsInline({ inline }: Context, action: Action, wait: number): boolean {
  return action.policy.callerOnly === true || (inline && wait > 0);
}

/** The operation once it is closed or needs a person, or as it stands when the wait runs out. */
export async function settle(context: Context, row: OperationRow, waiting: Waiting): Promise<OperationRow> {
  const { wait, isNew = false, action = context.actions.get(row.action) } = waiting;
  const { summary } = row;
  // The same call, made again, may still have a move where a person has been asked.
  const mayMove = summary.callerOnly && summary.status === 'unknown' ? true : !isAtRest(summary);
  const isOurs = action !== undefined && action.policy.callerOnly === summary.callerOnly;

  if (mayMove && isOurs && runsInline(context, action, wait)) {
    return checkResult(await settleInline(context, row, { ...waiting, action, isNew }), action);
  }
  if (isNew) await startWorkflow(context, row.id, wait);

  let latest = await upToDate(context, row);
  if (wait > 0 && !isAtRest(latest.summary)) {
    await context.ledger.waiters.untilAtRest(row.id, wait);
    latest = await upToDate(context, await readAgain(context, latest));
  }
  return checkResult(latest, action);
}

async function settleInline(
  context: Context,
  row: OperationRow,
  { wait, ...call }: Waiting & Pick<InlineCall, 'action' | 'isNew'>,
): Promise<OperationRow> {
  const until = performance.now() + wait;
  const steps = takeSteps(context, { operationId: row.id, until, ...call }).catch((error: unknown) => {
    context.logger.warn({ operationId: row.id, error: messageOf(error) }, 'An inline step was not taken');
    return undefined;
  });
  // A request in flight when the wait runs out goes on, and is recorded.
  context.steps.add(steps);
  const written = await within(Math.min(wait, LONGEST_TIMER), () => steps);
  return (written !== TIMED_OUT && written && asWritten(row, written)) || readAgain(context, row);
}

/** The row that a write has just closed, if that write holds all that an answer needs. */
function asWritten(row: OperationRow, { state, events }: Written): OperationRow | undefined {
  const summary = summarize(state);
  const explaining = events.find(({ seq }) => seq === summary.detailSeq);
  if (!isClosed(summary) || !explaining) return undefined;
  return { ...row, summary, details: JSON.stringify(explaining.details ?? {}) };
}

/** The operation was accepted. If the ledger has gone away since, "it may have happened" is still true. */
async function readAgain({ ledger }: Context, row: OperationRow): Promise<OperationRow> {
  return (await ledger.read.byId(row.id).catch(() => undefined)) ?? row;
}

export async function upToDate(context: Context, row: OperationRow): Promise<OperationRow> {
  return row.overdue && (await advanceOverdue(context, row)) ? readAgain(context, row) : row;
}

/** A caller who goes on to wait does not also wait for the start: the result may come before its reply. */
export async function startWorkflow(context: Context, id: string, wait: number, queue?: string): Promise<void> {
  const { workflows, taskQueue } = context;
  if (!workflows.enabled) return;
  const started = workflows.bestEffort(workflows.start(id, queue ?? taskQueue, 'REJECT_DUPLICATE'));
  if (wait === 0) await started;
}
