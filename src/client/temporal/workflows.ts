import type { Client as TemporalClient, WorkflowStartOptions } from '@temporalio/client';
import { TIMED_OUT, within } from '../../engine/deadline';
import { messageOf } from '../../domain/errors';
import { ATTEMPT_SIGNAL, RECONCILE_SIGNAL, WORKFLOW_TYPE, type Bookmark } from '../../workflows/protocol';
import { Background } from '../../engine/background';
import { DISMISSED, lastMarkIn } from './marks';
import { requireTemporal, type Settings, type SettingsWithTemporal } from '../settings';
import { connectionOptions } from './settings';

const CALL_DEADLINE = 10_000;
/** How long a caller waits for Temporal. The operation is in the ledger already, so the sweeper covers a failure. */
const CALLER_WAIT = 1000;
const WARN_EVERY = 30_000;

type ReusePolicy = 'REJECT_DUPLICATE' | 'ALLOW_DUPLICATE_FAILED_ONLY' | 'ALLOW_DUPLICATE';

/** How a history that does not exist yet is reported. */
const GRPC_NOT_FOUND = 5;
const GRPC_UNAVAILABLE = 14;

export function isNotFound(error: unknown): boolean {
  const { name, code } = error as Error & { code?: unknown };
  return name === 'WorkflowNotFoundError' || code === GRPC_NOT_FOUND;
}

export const isAlreadyStarted = (error: unknown): boolean =>
  (error as Error).name === 'WorkflowExecutionAlreadyStartedError';

/** By default Temporal would run a finished ID again, and the new run would know nothing of what the last one saw. */
function startOptions(bookmark: Bookmark, taskQueue: string): WorkflowStartOptions {
  return { workflowId: bookmark.operationId, args: [bookmark], taskQueue, workflowIdReusePolicy: 'REJECT_DUPLICATE' };
}

/** Starts and wakes operations' workflows. */
export class Workflows {
  readonly #settings: SettingsWithTemporal;
  readonly #workersClient?: TemporalClient;
  readonly #backgroundCalls = new Background();
  #ownClient?: Promise<TemporalClient>;
  #warnedAt = -Infinity;

  constructor(settings: Settings, workersClient?: TemporalClient) {
    this.#settings = requireTemporal(settings, 'a workflow');
    this.#workersClient = workersClient;
  }

  /** Makes one call with a deadline. A process that only answers repeats never loads Temporal's client. */
  async call<T>(request: (temporal: TemporalClient) => Promise<T>): Promise<T> {
    const temporal = await this.#client();
    return temporal.withDeadline(Date.now() + CALL_DEADLINE, () => request(temporal));
  }

  async start(operationId: string, taskQueue: string, workflowIdReusePolicy: ReusePolicy): Promise<void> {
    // Only a client on a worker's own connection can start eagerly.
    const options = {
      ...startOptions({ operationId }, taskQueue),
      requestEagerStart: this.#workersClient !== undefined,
    };
    await this.call(({ workflow }) => workflow.start(WORKFLOW_TYPE, { ...options, workflowIdReusePolicy }));
  }

  /**
   * Starts the workflow of an attempt that this process sends itself. Until the attempt's deadline the workflow could
   * only wait, so its first task is put off until then.
   */
  async startLater(bookmark: Bookmark, taskQueue: string, untilDeadline: number): Promise<void> {
    const options = { ...startOptions(bookmark, taskQueue), startDelay: Math.max(0, Math.ceil(untilDeadline)) };
    await this.call(({ workflow }) => workflow.start(WORKFLOW_TYPE, options));
  }

  /** Makes an open operation's workflow read the ledger now. Only this kind of signal ends the delay of `startLater`. */
  async wake(operationId: string, taskQueue: string): Promise<void> {
    const options = { ...startOptions({ operationId }, taskQueue), signal: RECONCILE_SIGNAL };
    await this.call(({ workflow }) => workflow.signalWithStart(WORKFLOW_TYPE, options));
  }

  /** Makes a workflow read the ledger, and never starts one. After `startLater` it is heard only at the end of the delay. */
  async signal(operationId: string): Promise<void> {
    await this.call(({ workflow }) => workflow.getHandle(operationId).signal(RECONCILE_SIGNAL));
  }

  /**
   * Ends the workflow of an operation that its caller has closed, and leaves the last mark in its history. Only a worker
   * could complete the workflow instead. There may be none, and its task would cost Temporal half as much again.
   */
  async dismiss({ operationId, seen }: Bookmark): Promise<void> {
    const { defaultPayloadConverter } = await import('@temporalio/client');
    // A workflow's handle cannot pass details.
    await this.call(({ workflowService, options }) =>
      workflowService.terminateWorkflowExecution({
        namespace: options.namespace,
        identity: options.identity,
        workflowExecution: { workflowId: operationId },
        reason: DISMISSED,
        details: { payloads: [defaultPayloadConverter.toPayload({ seen })] },
      }),
    );
  }

  async noteAttempt({ operationId, seen }: Bookmark): Promise<void> {
    await this.call(({ workflow }) => workflow.getHandle(operationId).signal(ATTEMPT_SIGNAL, { seen }));
  }

  /** The last event that a workflow, open or closed, has seen or been told of. Reading its history needs no worker. */
  async lastSeen(operationId: string, runId?: string): Promise<Bookmark['seen']> {
    return lastMarkIn(await this.call(({ workflow }) => workflow.getHandle(operationId, runId).fetchHistory()));
  }

  /**
   * Lets a call that the caller can do without run on by itself. Resolves with its result, or soon with nothing.
   * Loading Temporal's client is not part of the wait, or a process's first request would leave before its workflow starts.
   */
  async bestEffort<T>(call: Promise<T>, wait = CALLER_WAIT): Promise<T | undefined> {
    const tracked = call.catch((error: unknown): undefined => {
      this.warn(error);
    });
    this.#backgroundCalls.add(tracked);
    await Promise.allSettled([this.#ownClient]);
    const result = await within(wait, () => tracked);
    return result === TIMED_OUT ? undefined : result;
  }

  warn(error: unknown, consequence = 'operations wait in the ledger'): void {
    const { cause } = error as Error;
    // The work was done by someone else, or is left to the sweeper.
    const harmless = isAlreadyStarted(error) || isNotFound(error);
    if (harmless || performance.now() - this.#warnedAt < WARN_EVERY) return;
    this.#warnedAt = performance.now();
    this.#settings.logger.warn(
      { error: messageOf(cause ?? error) },
      `Temporal at ${this.#settings.temporal.address} did not answer, so ${consequence}: check TEMPORAL_ADDRESS and TEMPORAL_NAMESPACE. If you run no Temporal, give createClient the option temporal: false.`,
    );
  }

  async close(): Promise<void> {
    await this.#backgroundCalls.ended();
    await this.#ownClient?.then(({ connection }) => connection.close());
  }

  async #client(): Promise<TemporalClient> {
    if (this.#workersClient) return this.#workersClient;
    this.#ownClient ??= this.#connect();
    return this.#ownClient;
  }

  async #connect(): Promise<TemporalClient> {
    const { Client, Connection, defaultGrpcRetryOptions, makeGrpcRetryInterceptor } =
      await import('@temporalio/client');
    const { temporal } = this.#settings;
    const retry = defaultGrpcRetryOptions();
    // One more try gets past a dropped connection. If nothing listens, ten would only keep a script from exiting.
    const interceptor = makeGrpcRetryInterceptor({
      ...retry,
      retryableDecider: (tries, status) =>
        retry.retryableDecider(tries, status) && (status.code !== GRPC_UNAVAILABLE || tries < 2),
    });
    const connection = Connection.lazy({ ...connectionOptions(temporal), interceptors: [interceptor] });
    return new Client({ connection, namespace: temporal.namespace });
  }
}
