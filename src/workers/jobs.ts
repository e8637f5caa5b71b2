import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../domain/errors';
import { Background } from '../engine/background';
import type { Context } from '../engine/context';
import { TIMED_OUT, within } from '../engine/deadline';

export const PAUSE = 1000;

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

  /** Runs the jobs in rounds, until nothing is due. One job makes work for another, so that takes two quiet rounds. */
  async once(jobs: Job[]): Promise<void> {
    let quietRounds = 0;
    const noteChange = (): void => void (quietRounds = -1);
    this.context.ledger.on('change', noteChange);
    try {
      while (quietRounds < 2 && !this.stopped.aborted) {
        let more = false;
        for (const job of jobs) more = (await job()) || more;
        // Work that takes long must not hold up the other jobs. This timer is also what keeps the process alive.
        const isQuiet = !more && (await within(PAUSE, () => this.underWay.ended())) !== TIMED_OUT;
        quietRounds = isQuiet ? quietRounds + 1 : 0;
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
