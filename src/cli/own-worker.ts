import { resolveSettings } from '../client/settings';
import { createWorker, type Worker, type WorkerOptions } from '../workers';
import { installRuntime } from '../workers/temporal';

/** For a process that Onceward owns. There it may set up Temporal's runtime, so that Temporal's warnings go to our log. */
export function createOwnWorker(options: WorkerOptions): Promise<Worker> {
  installRuntime(resolveSettings(options).logger);
  return createWorker(options);
}
