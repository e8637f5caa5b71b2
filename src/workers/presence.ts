import type { Dependencies } from '../engine/attempts/dependencies';
import type { Context } from '../engine/context';
import { announce, markStopped, WORKER_LEASE, type Presence } from '../ledger/jobs/workers';

export interface Registration {
  /** A chore: renews the worker's rows when they are a third of the way to lapsing. */
  renew(): Promise<boolean>;
  leave(): Promise<void>;
}

/** Tells the ledger which actions this worker has, so that decisions and retries go by what is deployed today. */
export async function registerWorker(
  { ledger: { database }, taskQueue }: Context,
  deps: Dependencies,
): Promise<Registration> {
  const policies = new Map([...deps.actions].map(([name, action]) => [name, action.policy]));
  const presence: Presence = { worker: deps.worker, taskQueue, policies };
  let renewedAt = -Infinity;

  async function renew(): Promise<boolean> {
    if (performance.now() - renewedAt < WORKER_LEASE / 3) return false;
    await announce(database, presence);
    renewedAt = performance.now();
    return false;
  }

  await renew();
  // If the ledger does not answer, the rows lapse by themselves.
  return { renew, leave: () => markStopped(database, presence).catch(() => {}) };
}
