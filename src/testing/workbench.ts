import { randomUUID } from 'node:crypto';
import type { TestWorkflowEnvironment } from '@temporalio/testing';
import pino, { type Logger } from 'pino';
import { openContext } from '../client/open';
import {
  checkOptions,
  requireTemporal,
  resolveSettings,
  type SettingsWithTemporal,
  type TemporalOptions,
} from '../client/settings';
import { connectionOptions } from '../client/temporal/settings';
import { Workflows } from '../client/temporal/workflows';
import { messageOf, OncewardError } from '../domain/errors';
import { explainFailure, INSUFFICIENT_PRIVILEGE } from '../ledger/connection/failure';
import { requirePeers } from '../workers/peers';
import type { Worker, WorkerOptions } from '../workers/worker';
import { Clock, type AdvanceSandbox } from './clock';
import { createDatabase } from '../local/database';
import { startPostgres } from '../local/postgres';
import { startTemporal } from '../local/temporal';

/** Servers to use instead of throwaway ones. `DATABASE_URL` and `TEMPORAL_ADDRESS` are never used unasked. */
export interface Servers {
  /** A PostgreSQL server on which the kit may create a database, and drop it again. The one named is left alone. */
  databaseUrl?: string;
  /** A Temporal server on which the kit uses task queues of its own. Fields left out come from `TEMPORAL_*`. */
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
  settings: SettingsWithTemporal & { taskQueue: string };
  temporal: TestWorkflowEnvironment;
  clock: Clock;
  /** Starts a running worker, which `stop` shuts down. */
  startWorker(options: WorkerOptions): Promise<Worker>;
  stop(): Promise<void>;
}

type Stop = () => Promise<unknown>;

export async function openWorkbench(options: WorkbenchOptions): Promise<Workbench> {
  // Before any server is started for nothing.
  checkOptions({ databaseUrl: options.databaseUrl, temporal: options.temporal });
  requirePeers('The test kit', 'testing');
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
  const given = requireTemporal(resolveSettings({ ...servers, logger }), 'the test kit');
  const database = await createDatabase(given.databaseUrl).catch((cause: unknown) => {
    // The ledger's advice on privileges is about its schema, which is not what is missing here.
    const denied = (Object(cause) as { code?: string }).code === INSUFFICIENT_PRIVILEGE;
    const reason = denied ? `The role needs CREATEDB (${messageOf(cause)}).` : explainFailure(cause);
    throw new OncewardError('unavailable', `PostgreSQL could not make a database for the test. ${reason}`, { cause });
  });
  defer(database.drop);
  const settings = { ...given, databaseUrl: database.url, taskQueue: `onceward-test-${randomUUID()}` };

  installRuntime(logger);
  const { address, namespace } = settings.temporal;
  const temporal = await TestWorkflowEnvironment.createFromExistingServer({
    address,
    namespace,
    connectionOptions: connectionOptions(settings.temporal),
  }).catch((cause: unknown) => {
    const message = `Temporal at ${address} did not answer for the test (${messageOf(cause)}).`;
    throw new OncewardError('unavailable', message, { cause });
  });
  defer(() => temporal.teardown());

  const workflows = new Workflows(settings);
  const context = { ...(await openContext(settings, undefined, workflows)), workflows };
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
    // With every field given, none comes from the environment or a profile, which are for some other Temporal.
    temporal = { address: server.address, namespace: server.namespace, apiKey: '', tls: false, metadata: {} };
  }
  return { databaseUrl, temporal };
}
