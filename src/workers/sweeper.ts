import pLimit from 'p-limit';
import { isNotFound, type Workflows } from '../client/temporal/workflows';
import type { Context } from '../engine/context';
import { detectLostClose } from '../domain/operation/restore';
import { leaseDue, type Due } from '../ledger/jobs/due';
import { write } from '../ledger/operations/write';
import type { LedgerSteps } from './steps';

const BATCH = 50;
const CONCURRENCY = 10;

/** A job: starts or wakes the workflows of operations that are overdue. Returns whether there may be more. */
export async function sweep(context: Context, workflows: Workflows, steps: LedgerSteps): Promise<boolean> {
  const due = await leaseDue(context.ledger.database, context.taskQueue, BATCH);
  const limit = pLimit(CONCURRENCY);
  const revived = due.map((operation) => limit(() => startOrWake(context, workflows, steps, operation)));
  await Promise.all(revived.map((work) => work.catch((error: unknown) => workflows.warn(error))));
  return due.length >= BATCH;
}

async function startOrWake(
  context: Context,
  workflows: Workflows,
  steps: LedgerSteps,
  { id, closed, stuck }: Due,
): Promise<void> {
  const { ledger, taskQueue, logger } = context;
  if (closed) return workflows.signal(id);

  // A description is cheap, whereas a signal to each workflow in a backlog would only lengthen the backlog.
  const workflow = await workflows
    .call((temporal) => temporal.workflow.getHandle(id).describe())
    .catch((error: unknown) => (isNotFound(error) ? undefined : Promise.reject(error)));

  if (workflow?.status.name === 'RUNNING') {
    const busy = workflow.raw.pendingWorkflowTask || workflow.raw.pendingActivities?.length;
    if (busy) return;
    // The last signal led to no write here, so the workflow may be on a worker that has another ledger.
    if (stuck) steps.take({ id });
    return workflows.wake(id, taskQueue);
  }
  if (!workflow) return workflows.start(id, taskQueue, 'ALLOW_DUPLICATE_FAILED_ONLY');

  // A new run would know nothing of what the last one saw, so the ledger is checked against that first.
  const seen = await workflows.lastSeen(id, workflow.runId);
  const completed = workflow.status.name === 'COMPLETED';
  const written = await write(ledger, id, (_surroundings, state) => detectLostClose(state, { completed, seen }), seen);
  if (!written || written.state.closed) return;
  if (written.events.some(({ type }) => type === 'restore_detected')) {
    logger.error({ operationId: id }, 'The ledger has lost events of this operation. Was it restored from a backup?');
  }
  await workflows.start(id, taskQueue, completed ? 'ALLOW_DUPLICATE' : 'ALLOW_DUPLICATE_FAILED_ONLY');
}
