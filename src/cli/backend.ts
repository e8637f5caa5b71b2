import { createClient, type Client } from '../client/client';
import type { Config } from './config';

/** A client, and the worker that runs its actions if this process has one. */
export interface Backend {
  client: Client;
  /** Settles when the worker stops. With no worker it never settles. */
  running: Promise<void>;
  stop(): Promise<void>;
}

/** Runs the actions in this process. Without Temporal there can be no worker, so each call runs its action inline. */
export async function startBackend(config: Config): Promise<Backend> {
  if (config.temporal === false) return startClient(config);
  const { createOwnWorker } = await import('./own-worker');
  const worker = await createOwnWorker(config);
  return { client: worker.client, running: worker.run(), stop: () => worker.shutdown() };
}

export async function startClient(config: Config): Promise<Backend> {
  const client = await createClient(config);
  return { client, running: new Promise(() => {}), stop: () => client.close() };
}
