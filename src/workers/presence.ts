import type { Context } from '../engine/context';
import { announce, markStopped, WORKER_LEASE } from '../ledger/jobs/workers';
import type { Job } from './jobs';

export interface Presence {
  /** Renews the worker's rows when they are a third of the way to lapsing. */
  renew: Job;
  leave(): Promise<void>;
}

/** Tells the ledger which actions this worker has, so that decisions, retries and answers go by what is deployed today. */
export function presenceOf({ ledger: { database }, taskQueue, worker, actions }: Context): Presence {
  const rows = { worker, taskQueue, policies: new Map([...actions].map(([name, action]) => [name, action.policy])) };
  let renewedAt = -Infinity;
  return {
    async renew() {
      if (performance.now() - renewedAt < WORKER_LEASE / 3) return false;
      await announce(database, rows);
      renewedAt = performance.now();
      return false;
    },
    async leave() {
      renewedAt = -Infinity;
      // If the ledger does not answer, the rows lapse by themselves.
      await markStopped(database, rows).catch(() => {});
    },
  };
}
