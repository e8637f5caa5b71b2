// A job of three steps in the application's own workflow, with its worker and Onceward's in one process.
// It needs the variables that `onceward dev` prints: npx tsx examples/workflow/main.ts
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { Client } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import { faults, startFakeProvider } from 'onceward/testing';
import { createWorker, oncewardActivities } from 'onceward/worker';
import { defineActions } from './actions';
import type { handleReturn } from './workflows';

async function main(): Promise<void> {
  const provider = await startFakeProvider({ keyRetention: 'none' });
  // The refund is answered. The email is sent, and its reply is lost.
  provider.script({}, faults.dropReply());
  const actions = defineActions(provider.url);

  const onceward = await createWorker({
    actions: Object.values(actions),
    // This stands in for the people who would use the console.
    async onNeedsPerson({ tenant, operationId, action, status, attempts }) {
      console.log(`${action} is ${status}`);
      const signed = { tenant, operationId, by: 'on-call', reason: 'checked' };
      if (status === 'awaiting_approval') await onceward.client.approve(signed);
      else await onceward.client.reconcile({ ...signed, attempt: attempts, decision: 'executed' });
    },
  });
  const running = onceward.run();

  const { TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: namespace } = process.env;
  const connection = await NativeConnection.connect({ address });
  const taskQueue = 'returns';
  const worker = await Worker.create({
    connection,
    namespace,
    taskQueue,
    workflowsPath: join(__dirname, 'workflows.ts'),
    activities: oncewardActivities(onceward.client, actions),
  });

  const returnId = randomUUID();
  const job = new Client({ connection, namespace }).workflow.execute<typeof handleReturn>('handleReturn', {
    taskQueue,
    workflowId: `return-${returnId}`,
    args: [{ tenant: 'acme', returnId, amount: 250 }],
  });
  console.log(await worker.runUntil(job));
  console.log(`Objects: ${provider.count()}`);

  await Promise.all([onceward.shutdown(), running, connection.close(), provider.stop()]);
}

void main();
