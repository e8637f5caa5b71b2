import { resolveSettings } from '../client/settings';
import { createWorker, type Worker, type WorkerOptions } from '../workers';

/** For a process that Onceward owns. There it may set up Temporal's runtime, so that Temporal's warnings go to our log. */
export async function createOwnWorker(options: WorkerOptions): Promise<Worker> {
  const { temporal, logger } = resolveSettings(options);
  if (temporal) (await import('../workers/temporal')).installRuntime(logger);
  return createWorker(options);
}
