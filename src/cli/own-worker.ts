import { resolveSettings } from '../client/settings';
import { createWorker, type Worker, type WorkerOptions } from '../workers';
import { installRuntime } from '../workers/temporal';

/** A worker in a process that is the command's own, where Temporal's warnings can go to our log. */
export function createOwnWorker(options: WorkerOptions): Promise<Worker> {
  installRuntime(resolveSettings(options).logger);
  return createWorker(options);
}
