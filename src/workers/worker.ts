import { Client } from '../client/client';
import { closeContext, openContext } from '../client/open';
import { requireTemporal, resolveSettings, type ClientOptions } from '../client/settings';
import { byAnyName, type Action } from '../domain/action/definition';
import { OncewardError } from '../domain/errors';
import { eraseRequested } from '../engine/erasure';
import { applyMissedReports } from '../engine/late';
import { announce, markStopped, WORKER_LEASE } from '../ledger/jobs/workers';
import { keepUp } from '../queries/catch-up';
import { Dispatcher } from './dispatcher';
import { subscribeHooks, type Hooks } from './hooks';
import { every, JobRun, type Job } from './jobs';
import { ledgerDriver } from './driver';
import { LedgerSteps } from './steps';
import { temporalDriver } from './temporal-driver';

export interface WorkerOptions extends ClientOptions, Hooks {
  /** The actions that this worker can run. One that only serves wrapped tools, for their hooks, has none. */
  actions: readonly Action[];
}

export interface Worker {
  /** A client on the worker's connections. With Temporal, its operations start here, and skip the queue. */
  readonly client: Client;
  /** Works until `shutdown`, SIGTERM or SIGINT, and resolves once requests in flight are recorded. */
  run(): Promise<void>;
  /** With `temporal: false`: does all that is due, and resolves once it is recorded. For cron, in place of `run`. */
  runOnce(): Promise<void>;
  /** Takes no more work, and resolves once requests in flight are recorded. */
  shutdown(): Promise<void>;
}

/**
 * Connects to the ledger and, unless `temporal` is `false`, to Temporal. The worker takes no work until `run` is called.
 *
 * @example
 * const worker = await createWorker({ actions: [refund], onNeedsPerson: ({ operationId }) => page(operationId) });
 * await worker.run();
 */
export async function createWorker(
  options: WorkerOptions | (Partial<WorkerOptions> & { temporal: false }),
): Promise<Worker> {
  const actions = byAnyName(options?.temporal === false ? (options.actions ?? []) : (options?.actions as Action[]));
  const settings = resolveSettings(options);
  const driver = settings.temporal ? await temporalDriver(requireTemporal(settings, 'a worker')) : ledgerDriver();
  const context = await openContext(settings, actions, driver.workflows).catch(async (error: unknown) => {
    await driver.close();
    throw error;
  });
  // The ledger lists each worker's actions, so that decisions, retries and answers go by what is deployed today.
  const arrive = (): Promise<void> => announce(context.ledger.database, context);
  // If the ledger does not answer, the rows lapse by themselves.
  const leave = (): Promise<void> => markStopped(context.ledger.database, context).catch(() => {});
  const close = async (): Promise<void> => {
    await leave();
    await closeContext(context);
    await driver.close();
  };

  let hookJobs: (run: JobRun) => Job[];
  try {
    hookJobs = await subscribeHooks(context, options);
    await arrive();
    await driver.prepare?.(context);
  } catch (error) {
    await close();
    throw error;
  }

  /** Every background job, in the order in which each makes work for the next. */
  function jobsOf(run: JobRun): Job[] {
    const [steps, dispatcher] = [new LedgerSteps(run), new Dispatcher(run)];
    return [
      every(WORKER_LEASE / 3, arrive),
      () => applyMissedReports(context),
      ...driver.jobs(context, steps),
      () => steps.takeMisplaced(),
      () => dispatcher.collect(),
      ...hookJobs(run),
      () => eraseRequested(context),
      () => keepUp(context),
    ];
  }

  const continuous = new JobRun(context);
  async function work(): Promise<void> {
    const jobs = continuous.repeat(jobsOf(continuous));
    try {
      await driver.run();
    } finally {
      continuous.stop();
      await jobs;
      await single;
      await close();
    }
  }

  let running: Promise<void> | undefined;
  let single: Promise<unknown> | undefined;
  return {
    client: new Client(context),
    run: () => (running ??= work()),

    async runOnce() {
      if (settings.temporal)
        throw new OncewardError('invalid_input', 'runOnce needs the option temporal: false. With Temporal, call run.');
      if (running) throw new OncewardError('invalid_input', 'runOnce cannot be called after run or shutdown.');
      const once = Promise.resolve(single).then(async () => {
        const run = new JobRun(context, continuous.stopped);
        await run.once(jobsOf(run)).finally(leave);
      });
      single = once.catch(() => {});
      return once;
    },

    shutdown() {
      // Temporal frees a worker only by running it to its end, but one that never ran takes no work on its way there.
      if (!running) continuous.stop();
      running ??= work();
      driver.stop();
      return running;
    },
  };
}
