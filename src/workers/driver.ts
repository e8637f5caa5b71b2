import type { Workflows } from '../client/temporal/workflows';
import type { Context } from '../engine/context';
import { dropOldWakeups } from '../ledger/jobs/due';
import { every, type Job } from './jobs';
import type { LedgerSteps } from './steps';

/** What brings due steps to a worker: Temporal, or the ledger alone. All else is the same for both. */
export interface Driver {
  workflows?: Workflows;
  prepare?(context: Context): Promise<void>;
  jobs(context: Context, steps: LedgerSteps): Job[];
  /** Resolves after `stop`, SIGTERM or SIGINT. */
  run(): Promise<void>;
  stop(): void;
  close(): Promise<void>;
}

const SIGNALS = ['SIGTERM', 'SIGINT'];

export function ledgerDriver(): Driver {
  let stop!: () => void;
  const stopped = new Promise<void>((resolve) => (stop = resolve));
  return {
    jobs: ({ ledger, taskQueue }, steps) => [
      () => steps.takeDue(),
      every(60_000, () => dropOldWakeups(ledger.database, taskQueue)),
    ],
    async run() {
      for (const signal of SIGNALS) process.on(signal, stop);
      await stopped;
      for (const signal of SIGNALS) process.off(signal, stop);
    },
    stop,
    close: async () => {},
  };
}
