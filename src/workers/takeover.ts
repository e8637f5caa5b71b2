import type { Dependencies } from '../engine/attempts/dependencies';
import { takeStep } from '../engine/step';
import type { Context } from '../engine/context';
import { fingerprintOf } from '../domain/action/fingerprint';
import { leaseMisplaced, releaseLease } from '../ledger/jobs/takeover';

/** The steps that a worker takes over at one time. */
const SLOTS = 50;

/**
 * Temporal gives a step to any worker on the queue: perhaps another service's, an older version, or one with another
 * ledger. A worker that can take such a step does so itself, through the same fence, and then wakes the workflow.
 */
export class Takeover {
  readonly #underWay = new Set<Promise<unknown>>();
  readonly #schemas: Map<string, string>;

  constructor(
    private readonly context: Context,
    private readonly deps: Dependencies,
  ) {
    this.#schemas = new Map([...deps.actions].map(([name, action]) => [name, fingerprintOf(action.input)]));
  }

  /** Takes over the steps at which other workers have stalled. Returns whether there may be more. */
  async collect(): Promise<boolean> {
    const { ledger, taskQueue } = this.context;
    const free = SLOTS - this.#underWay.size;
    if (free <= 0) return false;
    const ids = await leaseMisplaced(ledger.database, taskQueue, this.#schemas, free);
    for (const id of ids) this.#begin(id);
    if (ids.length < free) return false;
    await Promise.race(this.#underWay);
    return true;
  }

  /** Takes over the step of an operation whose workflow does not move it, if there is room. */
  offer(operationId: string): void {
    if (this.#underWay.size < SLOTS) this.#begin(operationId);
  }

  /** Resolves once the steps under way are recorded. */
  async finish(): Promise<void> {
    await Promise.all(this.#underWay);
  }

  #begin(operationId: string): void {
    const work = this.#take(operationId)
      .catch((error: unknown) => this.context.workflows.warn(error))
      .finally(() => this.#underWay.delete(work));
    this.#underWay.add(work);
  }

  async #take(operationId: string): Promise<void> {
    const { ledger, workflows } = this.context;
    // Only the workflow can show that the ledger was restored, so nothing is sent unless Temporal answers.
    const seen = await workflows.lastSeen(operationId);
    const recorded = await takeStep(this.deps, { operationId, seen });
    const why = recorded?.state.stalled?.why;
    // What waits for its limit is the dispatcher's from here on.
    if (!why || why === 'limit') await releaseLease(ledger.database, operationId);
    if (!why) await workflows.signal(operationId);
  }
}
