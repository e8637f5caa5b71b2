// The client and the worker, each loaded only by a command that runs it.
import type { Client } from '../client/client';
import type { Config } from './config';

/** A client, and the worker that runs its actions if this process has one. */
export interface Backend {
  client: Client;
  /** Settles when the worker stops, as it does by itself on SIGINT or SIGTERM. With no worker it never settles. */
  running: Promise<void>;
  stop(): Promise<void>;
}

export async function startWorker(config: Config): Promise<Backend> {
  const { createOwnWorker } = await import('./own-worker');
  const worker = await createOwnWorker(config);
  return { client: worker.client, running: worker.run(), stop: () => worker.shutdown() };
}

/** The config's hooks are for whichever process runs its worker. */
export async function startClient(config: Config): Promise<Backend> {
  const { createClient } = await import('../client/create');
  const options = { ...config, onSettled: undefined, onNeedsPerson: undefined };
  const client = await createClient(options);
  return { client, running: new Promise(() => {}), stop: () => client.close() };
}
