import type { TestWorkflowEnvironment } from '@temporalio/testing';
import type { Client } from '../client/client';
import { checkOptions, type ClientOptions } from '../client/settings';
import { byName } from '../domain/action/definition';
import { duration, type Duration } from '../domain/duration';
import { parse } from '../domain/errors';
import type { Worker, WorkerOptions } from '../workers/worker';
import { openWorkbench, type Servers, type WorkbenchOptions } from './workbench';

export interface TestEnvironmentOptions extends WorkbenchOptions, Omit<WorkerOptions, keyof ClientOptions> {}

export interface TestEnvironment {
  /** The worker's own client. */
  client: Client;
  /** A worker that is already running. */
  worker: Worker;
  /** Temporal's test environment, connected to the same server. */
  temporal: TestWorkflowEnvironment;
  /** Pass these to `createClient` or `createWorker` to join this ledger and task queue. */
  settings: ClientOptions;
  /** Pass these to `checkAction` or another environment to share these servers and nothing else. */
  servers: Required<Servers>;
  /**
   * Moves the ledger's clock and wakes what falls due. When it resolves, expiries are recorded, lookups that fell due
   * have been made and attempts that fell due have started: `client.wait` for their answers.
   */
  advance(by: Duration): Promise<void>;
  /** Waits for requests in flight, drops the database and stops the servers that this environment started. */
  stop(): Promise<void>;
}

/**
 * Gives a test a client and a running worker, on a ledger of its own whose clock it can move.
 *
 * @example
 * const { client, advance, stop } = await createTestEnvironment({ actions: [refund] });
 */
export async function createTestEnvironment(options: TestEnvironmentOptions): Promise<TestEnvironment> {
  // Both checks come before any server is started for nothing.
  byName(options?.actions);
  const { databaseUrl, temporal, advanceSandbox, logger, ...workerOptions } = options;
  checkOptions(workerOptions);
  const bench = await openWorkbench({ databaseUrl, temporal, advanceSandbox, logger });
  const worker = await bench.startWorker(workerOptions).catch(async (error: unknown) => {
    await bench.stop();
    throw error;
  });
  return {
    client: worker.client,
    worker,
    temporal: bench.temporal,
    settings: bench.settings,
    servers: bench.servers,
    advance: async (by) => bench.clock.advance(parse(duration, by, 'time to advance')),
    stop: bench.stop,
  };
}
