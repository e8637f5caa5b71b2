import type { Action } from '../domain/action/definition';
import { OncewardError } from '../domain/errors';
import { eventsSince, STALE } from '../domain/operation/basis';
import type { Command } from '../domain/operation/commands';
import type { Event } from '../domain/operation/events';
import { inWords, whoDidWhat } from '../domain/operation/in-words';
import { isClosed, isUnderWay, type Outcome } from '../domain/operation/outcome';
import { outcomeOf } from '../ledger/operations/read';
import { write } from '../ledger/operations/write';
import { find, type Context, type OperationRef } from './context';
import { runUntilRest } from './run';
import { readWitness } from './workflow-checks';

/** What came of a command. */
export interface Intervention {
  outcome: Outcome;
  /** The events that its write appended. Some may be due to the passing of time, and not to the command. */
  added: Event[];
  /** All events up to the end of that write. */
  history: Event[];
}

const HISTORY_PATIENCE = 3000;

/** These commands report an object that someone has seen, so they are true even if the ledger was restored. */
const NEEDS_NO_WITNESS = new Set<Command['type']>(['confirm', 'report_failure', 'report_object', 'clear_flag']);

/** Records a command from outside the workflow, then wakes the workflow to read it. */
export async function intervene(
  context: Context,
  ref: OperationRef,
  command: Command,
  wait = 0,
): Promise<Intervention> {
  const { ledger, workflows } = context;
  const { id, summary } = await find(context, ref);
  // A ledger restored from a backup would answer "none" for what it has forgotten sending. The workflow remembers.
  const mayAnswerNone = !isClosed(summary) && !NEEDS_NO_WITNESS.has(command.type);
  const witness = mayAnswerNone ? await readWitness(context, id, HISTORY_PATIENCE) : undefined;
  const written = await write(ledger, id, [command], witness?.seen);
  if (written?.events.length) await workflows.bestEffort(workflows.signal(id));

  const row = await find(context, ref);
  if (written?.refusal) {
    const message = explainRefusal(command, written.refusal, outcomeOf(row), written.snapshot.history);
    throw new OncewardError('conflict', message, { operationId: id });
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
