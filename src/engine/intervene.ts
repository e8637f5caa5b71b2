import type { Action } from '../domain/action/definition';
import { OncewardError } from '../domain/errors';
import { eventsSince, STALE } from '../domain/operation/basis';
import type { Command } from '../domain/operation/commands';
import type { Event } from '../domain/operation/events';
import { inWords, whoDidWhat } from '../domain/operation/in-words';
import { isUnderWay, type Outcome } from '../domain/operation/outcome';
import { mustAskWorkflow } from '../domain/operation/restore';
import { outcomeOf } from '../ledger/operations/read';
import { record } from './attempts/record';
import { find, type Context, type OperationRef } from './context';
import { keepInView } from './overdue';
import { runsHere, runUntilRest } from './run';
import { recall, RECALL_PATIENCE } from './restore';

/** What came of a command. */
export interface Intervention {
  outcome: Outcome;
  /** The events that its write appended. Some may be due to the passing of time, and not to the command. */
  added: Event[];
  /** All events up to the end of that write. */
  history: Event[];
}

/** Records a command from outside the workflow, then wakes the workflow to read it. */
export async function intervene(
  context: Context,
  ref: OperationRef,
  command: Command,
  wait = 0,
): Promise<Intervention> {
  const { id, summary } = await find(context, ref);
  const recalled = mustAskWorkflow(command, summary) ? await recall(context, id, { wait: RECALL_PATIENCE }) : undefined;
  const written = await record(context, recalled?.bookmark ?? { operationId: id }, [command]);
  if (written?.events.length) await context.waker.signal(id);

  let row = await find(context, ref);
  if (written?.refusal) {
    const message = explainRefusal(command, written.refusal, outcomeOf(row), written.snapshot.history);
    throw new OncewardError('conflict', message, { operationId: id });
  }
  if (command.type === 'reconcile' && row.noWorker && !runsHere(context, row, wait)) {
    await keepInView(context, id);
    row = await find(context, ref);
  }
  const outcome = outcomeOf(await runUntilRest(context, row, { wait }));
  return { outcome, added: written?.events ?? [], history: written?.snapshot.history ?? [] };
}

/** If the operation has moved on, the person must also learn who moved it, and how it stands. */
function explainRefusal({ type, basedOn }: Command, refusal: string, outcome: Outcome, history: Event[]): string {
  const { operationId, status } = outcome;
  if (refusal === STALE && basedOn !== undefined) {
    const unseen = eventsSince(operationId, history, basedOn).flatMap((event) => whoDidWhat(event) ?? []);
    return [refusal, ...unseen.slice(-2), inWords(outcome)].join(' ');
  }
  const rival = type === 'approve' || type === 'deny' ? whoReviewed(history, outcome) : undefined;
  if (rival) return `${rival} ${inWords(outcome)}`;
  return status === 'unknown' || status === 'processing' ? refusal : `${refusal} ${inWords(outcome)}`;
}

function whoReviewed(history: Event[], outcome: Outcome): string | undefined {
  const review = history.findLast((event) => event.type === 'approved' || event.type === 'barred');
  if (review?.by === undefined) return undefined;
  if (review.type === 'barred') return `${review.by} came first.`;
  return `${review.by} approved it first.${isUnderWay(outcome) ? ' To stop it, cancel it.' : ''}`;
}

export async function actionOf(context: Context, ref: OperationRef): Promise<Action | undefined> {
  return context.actions.get((await find(context, ref)).action);
}
