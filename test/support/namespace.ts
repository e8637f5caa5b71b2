import { randomUUID } from 'node:crypto';
import type { Servers } from './servers';

/** Temporal settings for a new namespace, for a test whose task queue or operation IDs are fixed. */
export async function createNamespace({ temporal, settings }: Servers) {
  const namespace = `test-${randomUUID()}`;
  const workflowExecutionRetentionPeriod = { seconds: 86_400 as never };
  await temporal.connection.workflowService.registerNamespace({ namespace, workflowExecutionRetentionPeriod });
  return { address: settings.temporal.address, namespace };
}
