import { randomUUID } from 'node:crypto';
import type { TestWorkflowEnvironment } from '@temporalio/testing';
import pino, { type Logger } from 'pino';
import { openContext } from '../client/context';
import { resolveSettings, type Settings, type TemporalOptions } from '../client/settings';
import { messageOf, OncewardError } from '../domain/errors';
import type { Worker, WorkerOptions } from '../workers/worker';
import { Clock, type AdvanceSandbox } from './clock';
import { createDatabase } from '../local/database';
import { startPostgres } from '../local/postgres';
import { startTemporal } from '../local/temporal';

/** Servers to use instead of throwaway ones. `DATABASE_URL` and `TEMPORAL_ADDRESS` are never used unasked. */
export interface Servers {
  /** A PostgreSQL server on which the kit may create a database, and drop it again. The one named is left alone. */
  databaseUrl?: string;
  /** The kit uses task queues of its own. Fields left out come from the `TEMPORAL_*` variables. */
  temporal?: TemporalOptions;
}

export interface WorkbenchOptions extends Servers {
  /** Called whenever the ledger's clock moves, to move the provider's as far: `provider.advance` for a fake one. */
  advanceSandbox?: AdvanceSandbox;
  /** By default, errors go to standard error. */
  logger?: Logger;
}

/** A ledger with a movable clock, and a Temporal to drive it. */
export interface Workbench {
  servers: Required<Servers>;
  settings: Settings & { taskQueue: string };
  temporal: TestWorkflowEnvironment;
  clock: Clock;
  /** Starts a running worker, which `stop` shuts down. */
  startWorker(options: WorkerOptions): Promise<Worker>;
  stop(): Promise<void>;
}

type Stop = () => Promise<unknown>;

export async function openWorkbench(options: WorkbenchOptions): Promise<Workbench> {
  const stops: Stop[] = [];
  const stop = async (): Promise<void> => {
    const failures: unknown[] = [];
    for (const each of stops.splice(0).reverse()) await each().catch((error: unknown) => failures.push(error));
    if (failures.length > 0) throw failures[0];
  };
  try {
    return { ...(await assemble(options, (each) => stops.push(each))), stop };
  } catch (error) {
    await stop().catch(() => {});
    throw error;
  }
}

async function assemble(options: WorkbenchOptions, defer: (stop: Stop) => void): Promise<Omit<Workbench, 'stop'>> {
  // Loaded here, so that a test which needs only the fake provider does not load Temporal's native code.
  const { TestWorkflowEnvironment } = await import('@temporalio/testing');
  const { installRuntime } = await import('../workers/temporal');
  const { createWorker } = await import('../workers/worker');

  const servers = await provideServers(options, defer);
  const logger = options.logger ?? pino({ name: 'onceward', level: 'error' }, process.stderr);
  const named = resolveSettings({ ...servers, logger });
  const database = await createDatabase(named.databaseUrl).catch(unusable('PostgreSQL could not make a database'));
  defer(database.drop);
  const settings = { ...named, databaseUrl: database.url, taskQueue: `onceward-test-${randomUUID()}` };

  installRuntime(logger);
  const { address, namespace, ...credentials } = settings.temporal;
  const connectionOptions = { ...credentials, metadata: { 'temporal-namespace': namespace } };
  const temporal = await TestWorkflowEnvironment.createFromExistingServer({
    address,
    namespace,
    connectionOptions,
  }).catch(unusable(`Temporal at ${address} did not answer`));
  defer(() => temporal.teardown());

  const context = await openContext(settings);
  defer(() => Promise.all([context.workflows.close(), context.ledger.close()]));
  if (options.temporal) {
    // Otherwise they would wait on that server for ever, for a ledger that is gone.
    defer(async () => {
      const all = await context.ledger.database.query<{ id: string }>('select id from onceward.operations');
      await Promise.allSettled(all.map(({ id }) => temporal.client.workflow.getHandle(id).terminate('Test over')));
    });
  }

  return {
    servers,
    settings,
    temporal,
    clock: await Clock.install(context, options.advanceSandbox),
    async startWorker(workerOptions) {
      const worker = await createWorker({ ...settings, ...workerOptions });
      // `shutdown` reports whatever ended the run.
      worker.run().catch(() => {});
      defer(() => worker.shutdown());
      return worker;
    },
  };
}

async function provideServers(
  { databaseUrl, temporal }: Servers,
  defer: (stop: Stop) => void,
): Promise<Required<Servers>> {
  if (databaseUrl === undefined) {
    const server = await startPostgres();
    defer(() => server.stop());
    databaseUrl = server.url;
  }
  if (temporal === undefined) {
    const server = await startTemporal();
    defer(() => server.stop());
    // Credentials in the environment are for some other Temporal.
    temporal = { address: server.address, namespace: server.namespace, apiKey: '', tls: false };
  }
  return { databaseUrl, temporal };
}

function unusable(what: string): (cause: unknown) => never {
  return (cause) => {
    throw new OncewardError('unavailable', `${what} for the test (${messageOf(cause)}).`, { cause });
  };
}
