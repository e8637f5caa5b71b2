import { fingerprintOf } from '../domain/action/fingerprint';
import { messageOf } from '../domain/errors';
import { jobMayStep, type Bookmark } from '../domain/operation/restore';
import type { Runner } from '../engine/attempts/runner';
import type { Context } from '../engine/context';
import { takeDueSteps } from '../engine/loop';
import { recall, RECALL_PATIENCE } from '../engine/restore';
import { asWorker } from '../engine/step';
import { leaseDueSteps, leaseMisplaced, releaseLease } from '../ledger/jobs/takeover';
import type { JobRun } from './jobs';

/** The most operations whose steps a worker takes from the ledger at one time. */
const SLOTS = 200;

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
  readonly #inHand = new Map<string, Promise<void>>();
  readonly #schemas: Map<string, string>;

  constructor(private readonly run: JobRun) {
    this.#schemas = new Map([...run.context.actions].map(([name, action]) => [name, fingerprintOf(action.input)]));
  }

  /** A job for a worker with no Temporal, which has every step to take. */
  takeDue(): Promise<boolean> {
    const { ledger, taskQueue, actions } = this.run.context;
    return this.#fill((free) => leaseDueSteps(ledger.database, taskQueue, [...actions.keys()], free));
  }

  /** A job: takes over the steps at which other workers have stalled, for want of the action or of its right version. */
  takeMisplaced(): Promise<boolean> {
    const { ledger, taskQueue } = this.run.context;
    return this.#fill((free) => leaseMisplaced(ledger.database, taskQueue, this.#schemas, free), true);
  }

  /** Takes an operation's due steps, if there is room. */
  take(operationId: string, isMisplaced = false): void {
    if (this.#inHand.size >= SLOTS || this.#inHand.has(operationId)) return;
    const work = this.#takeSteps(operationId, isMisplaced)
      .catch((error: unknown) =>
        this.run.context.logger.warn({ operationId, error: messageOf(error) }, 'A step was not taken'),
      )
      .finally(() => this.#inHand.delete(operationId));
    this.#inHand.set(operationId, work);
    this.run.underWay.add(work);
  }

  async #fill(lease: (free: number) => Promise<string[]>, isMisplaced = false): Promise<boolean> {
    // Leasing one at a time, as slots come free, would cost a statement for each.
    while (this.#inHand.size > SLOTS * 0.9 && !this.run.stopped.aborted) await Promise.race(this.#inHand.values());
    if (this.run.stopped.aborted) return false;
    const free = SLOTS - this.#inHand.size;
    const ids = await lease(free);
    for (const id of ids) this.take(id, isMisplaced);
    return ids.length === free;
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
