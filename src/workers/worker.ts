import { createActivities } from '../activities';
import { keepUp } from '../queries/catch-up';
import { Client } from '../client/client';
import { closeContext, openContext } from '../engine/context';
import { applyMissedReports } from '../engine/late';
import { eraseRequested } from '../engine/erasure';
import { requireTemporal, resolveSettings, type ClientOptions } from '../client/settings';
import { byAnyName, type Action } from '../domain/action/definition';
import { runChore } from './chore';
import { Dispatcher } from './dispatcher';
import { subscribeHooks, type Hooks } from './hooks';
import { registerWorker } from './presence';
import { sweep } from './sweeper';
import { Takeover } from './takeover';
import { connect, createTemporalWorker } from './temporal';

export interface WorkerOptions extends ClientOptions, Hooks {
  /** The actions that this worker can run. */
  actions: readonly Action[];
}

export interface Worker {
  /** Starts operations on this worker directly, which saves a trip through Temporal's queue. */
  readonly client: Client;
  /** Works until `shutdown`, SIGTERM or SIGINT, and resolves once requests in flight are recorded. */
  run(): Promise<void>;
  /** Takes no more work, and resolves once requests in flight are recorded. */
  shutdown(): Promise<void>;
}

/**
 * Connects to the ledger and to Temporal. The worker takes no work until `run` is called.
 *
 * @example
 * const worker = await createWorker({ actions: [refund], onNeedsPerson: ({ operationId }) => page(operationId) });
 * await worker.run();
 */
export async function createWorker(options: WorkerOptions): Promise<Worker> {
  const actions = byAnyName(options?.actions);
  const settings = requireTemporal(resolveSettings(options), 'a worker');
  const { logger } = settings;
  const { connection, client: temporal } = await connect(settings);
  const undo =
    (close?: () => Promise<void>) =>
    async (error: unknown): Promise<never> => {
      await Promise.all([connection.close(), close?.()]);
      throw error;
    };
  const context = await openContext(settings, temporal, actions).catch(undo());
  const { ledger, deps } = context;
  const deliver = await subscribeHooks(context, options).catch(undo(() => ledger.close()));

  const activities = createActivities(deps);
  const takeover = new Takeover(context, deps);
  const registration = await registerWorker(context, deps).catch(undo(() => ledger.close()));
  const worker = await createTemporalWorker(
    { ...settings, taskQueue: context.taskQueue },
    connection,
    activities,
  ).catch(undo(() => ledger.close()));

  async function work(): Promise<void> {
    const stopping = new AbortController();
    const dispatcher = new Dispatcher(context);
    const chores = Promise.all([
      ...[
        () => sweep(context, takeover),
        () => takeover.collect(),
        () => dispatcher.collect(),
        () => eraseRequested(context),
        () => applyMissedReports(context),
        () => keepUp(context),
        registration.renew,
      ].map((chore) => runChore(chore, stopping.signal, logger)),
      deliver(stopping.signal),
    ]);
    try {
      await worker.run();
    } finally {
      stopping.abort();
      await chores;
      await Promise.all([takeover.finish(), dispatcher.finish()]);
      await registration.leave();
      await closeContext(context);
      await connection.close();
    }
  }

  let running: Promise<void> | undefined;
  const run = (): Promise<void> => (running ??= work());
  return {
    client: new Client(context),
    run,
    shutdown(): Promise<void> {
      // Temporal frees a worker only by running it to its end.
      const stopped = run();
      if (worker.getState() === 'RUNNING') worker.shutdown();
      return stopped;
    },
  };
}
