import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../domain/errors';
import { Background } from '../engine/background';
import type { Context } from '../engine/context';

const PAUSE = 1000;

/** Does, or begins, one batch of what is due. It returns whether there may be more. */
export type Job = () => Promise<boolean>;

/** The same for work that is needed less often than every round. After a failure it is tried again in the next. */
export function every(period: number, work: () => Promise<void>): Job {
  let doneAt = -Infinity;
  return async () => {
    if (performance.now() - doneAt < period) return false;
    await work();
    doneAt = performance.now();
    return false;
  };
}

/** One run of a worker's background jobs. */
export class JobRun {
  /** What jobs have begun, such as steps and calls of hooks. */
  readonly underWay = new Background();
  readonly #stopping = new AbortController();
  readonly stopped: AbortSignal;

  constructor(
    readonly context: Context,
    stopWith?: AbortSignal,
  ) {
    this.stopped = stopWith ? AbortSignal.any([this.#stopping.signal, stopWith]) : this.#stopping.signal;
    setMaxListeners(0, this.stopped);
  }

  /** Runs each job over and over, until `stop`: at once while it says that there is more, and else after a pause. */
  async repeat(jobs: Job[]): Promise<void> {
    await Promise.all(jobs.map((job) => this.#repeat(job)));
    await this.underWay.ended();
  }

  /** Runs the jobs in order, until a whole round changes no operation. */
  async once(jobs: Job[]): Promise<void> {
    let hasChanged = true;
    const noteChange = (): void => void (hasChanged = true);
    this.context.ledger.on('change', noteChange);
    try {
      while (hasChanged) {
        hasChanged = false;
        for (const job of jobs) {
          for (let more = true; more && !this.stopped.aborted;) more = await job();
          await this.underWay.ended();
        }
      }
    } finally {
      this.context.ledger.off('change', noteChange);
      this.stop();
      await this.underWay.ended();
    }
  }

  stop(): void {
    this.#stopping.abort();
  }

  async #repeat(job: Job): Promise<void> {
    let failing = false;
    while (!this.stopped.aborted) {
      let more = false;
      try {
        more = await job();
        failing = false;
      } catch (error) {
        if (!failing) this.context.logger.warn({ error: messageOf(error) }, 'Background work failed; trying again');
        failing = true;
      }
      if (!more) await sleep(PAUSE, undefined, { signal: this.stopped }).catch(() => {});
    }
  }
}
