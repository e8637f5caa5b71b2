import type { Client as TemporalClient } from '@temporalio/client';
import type { NativeConnection, Worker } from '@temporalio/worker';
import type { Logger } from 'pino';
import { WORKFLOW_TASK_SLOTS } from '../activities';
import type { SettingsWithTemporal } from '../client/settings';
import { connectionOptions } from '../client/temporal/settings';
import { MAX_TIMEOUT } from '../domain/action/checks';
import { messageOf, OncewardError } from '../domain/errors';
import type { Activities } from '../workflows/protocol';
import { loadSdk } from './peers';
import { workflowBundle } from './workflow-bundle';

/** Sends Temporal's own warnings to our log. The runtime is the whole process's, so `createWorker` never calls this. */
export function installRuntime(logger: Logger): void {
  const { DefaultLogger, Runtime } = loadSdk();
  const forward = new DefaultLogger('WARN', ({ level, message, meta }) => {
    const error = meta?.error === undefined ? undefined : messageOf(meta.error);
    logger[level === 'ERROR' ? 'error' : 'warn']({ operationId: meta?.workflowId as unknown, error }, message);
  });
  try {
    Runtime.install({ logger: forward, telemetryOptions: { logging: { filter: { core: 'WARN' }, forward: {} } } });
  } catch (error) {
    if ((error as Error).name !== 'IllegalStateError') throw error;
  }
}

function unreachable({ temporal: { address, namespace } }: SettingsWithTemporal): (cause: unknown) => never {
  return (cause) => {
    const reason = messageOf(cause).replace(/\s+/g, ' ').slice(0, 200);
    const advice = 'check TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE and the credentials, or run `onceward dev`';
    const message = `Temporal at ${address}, namespace ${namespace}, did not answer (${reason}): ${advice}.`;
    throw new OncewardError('unavailable', message, { cause });
  };
}

export async function connect(
  settings: SettingsWithTemporal,
): Promise<{ connection: NativeConnection; client: TemporalClient }> {
  const { namespace } = settings.temporal;
  const { Client, NativeConnection } = loadSdk();
  const connection = await NativeConnection.connect(connectionOptions(settings.temporal)).catch(unreachable(settings));
  // Worker.create checks this too, but when it fails it leaves a thread behind and the process never exits.
  await connection.workflowService.describeNamespace({ namespace }).catch(async (error: unknown) => {
    await connection.close();
    unreachable(settings)(error);
  });
  return { connection, client: new Client({ connection, namespace }) };
}

export async function createTemporalWorker(
  settings: SettingsWithTemporal & { taskQueue: string },
  connection: NativeConnection,
  activities: Activities,
): Promise<Worker> {
  const { Worker } = loadSdk();
  return Worker.create({
    connection,
    namespace: settings.temporal.namespace,
    taskQueue: settings.taskQueue,
    workflowBundle: await workflowBundle(),
    activities,
    maxConcurrentWorkflowTaskExecutions: WORKFLOW_TASK_SLOTS,
    maxConcurrentLocalActivityExecutions: WORKFLOW_TASK_SLOTS,
    // Attempts mostly wait on a provider, and a slow one must leave room for the others.
    maxConcurrentActivityTaskExecutions: 1000,
    // The default grows with the machine's memory, which operations that wait for days would fill.
    maxCachedWorkflows: 500,
    // A workflow waits this long for the worker that last ran it, which a deploy may have stopped. The default is 10 s.
    stickyQueueScheduleToStartTimeout: '3s',
    shutdownGraceTime: MAX_TIMEOUT,
  }).catch(unreachable(settings));
}
