import { fingerprintOf } from '../domain/action/fingerprint';
import { messageOf } from '../domain/errors';
import { jobMayStep, type Bookmark } from '../domain/operation/restore';
import type { Runner } from '../engine/attempts/runner';
import type { Context } from '../engine/context';
import { within } from '../engine/deadline';
import { takeDueSteps } from '../engine/loop';
import { recall, RECALL_PATIENCE } from '../engine/restore';
import { asWorker } from '../engine/step';
import { leaseDueSteps, leaseMisplaced, releaseLease, type Leased } from '../ledger/jobs/takeover';
import { PAUSE, type JobRun } from './jobs';

/** A worker takes no more operations from the ledger while it has this many in hand, in all or of one action. */
const MOST_IN_HAND = 1000;
const MOST_OF_ONE_ACTION = 200;
const BATCH = 100;

/** How a job takes an operation's steps. There is no way unless Temporal, if it is used, answers. */
export async function asJob(
  context: Context,
  operationId: string,
): Promise<{ bookmark: Bookmark; runner: Runner } | undefined> {
  const { remembered, bookmark, maySend } = await recall(context, operationId, { wait: RECALL_PATIENCE });
  if (!jobMayStep(remembered)) return undefined;
  // A workflow that is there is woken straight after the step, so it need not be told before.
  return {
    bookmark,
    runner: { ...asWorker(context), maySend: remembered.workflow === 'exists' ? undefined : maySend },
  };
}

/** Takes the steps that no workflow brings to this worker. They pass the same fence. */
export class LedgerSteps {
  readonly #inHand = new Map<string, { action?: string; work: Promise<void> }>();

  constructor(private readonly run: JobRun) {}

  /** A job for a worker with no Temporal, which has every step to take. */
  takeDue(): Promise<boolean> {
    const { ledger, taskQueue } = this.run.context;
    return this.#fill((actions) => leaseDueSteps(ledger.database, taskQueue, [...actions.keys()], BATCH));
  }

  /** A job: takes over the steps at which other workers have stalled, for want of the action or of its right version. */
  takeMisplaced(): Promise<boolean> {
    const { ledger, taskQueue } = this.run.context;
    return this.#fill((actions) => {
      const schemas = new Map([...actions].map(([name, { input }]) => [name, fingerprintOf(input)]));
      return leaseMisplaced(ledger.database, taskQueue, schemas, BATCH);
    }, true);
  }

  /** Takes an operation's due steps, unless it has them in hand already. */
  take({ id, action }: { id: string; action?: string }, isMisplaced = false): void {
    if (this.#inHand.has(id)) return;
    const { context, underWay } = this.run;
    const work = this.#takeSteps(id, isMisplaced)
      .catch((error: unknown) =>
        context.logger.warn({ operationId: id, error: messageOf(error) }, 'A step was not taken'),
      )
      .finally(() => this.#inHand.delete(id));
    this.#inHand.set(id, { action, work });
    underWay.add(work);
  }

  /** Leases for the actions that have room, so that a slow provider holds up only its own. */
  async #fill(lease: (actions: Context['actions']) => Promise<Leased[]>, isMisplaced = false): Promise<boolean> {
    const { actions } = this.run.context;
    const held = [...this.#inHand.values()];
    const withRoom = new Map(
      [...actions].filter(([name]) => held.filter(({ action }) => action === name).length < MOST_OF_ONE_ACTION),
    );
    const isFull = held.length >= MOST_IN_HAND;
    const leased = isFull ? [] : await lease(withRoom);
    for (const operation of leased) this.take(operation, isMisplaced);
    if (leased.length === BATCH) return true;
    if (!isFull && withRoom.size === actions.size) return false;
    await within(PAUSE, () => Promise.race(held.map(({ work }) => work)));
    return true;
  }

  async #takeSteps(operationId: string, isMisplaced: boolean): Promise<void> {
    const { context, stopped } = this.run;
    const job = await asJob(context, operationId);
    const recorded = job && (await takeDueSteps(context, job.bookmark, job.runner, stopped));
    if (!recorded) return;
    const why = recorded.state.stalled?.why;
    // If it is still misplaced, its lease keeps it from being taken again at once.
    if (isMisplaced && (why === 'unknown_action' || why === 'schema_mismatch')) return;
    await releaseLease(context.ledger.database, operationId);
    if (!why) await context.waker.wake(operationId, context.taskQueue);
  }
}
