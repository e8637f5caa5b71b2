import type { Context as ActivityContext } from '@temporalio/activity';
import type { DueStep } from '../domain/operation/next-step';
import type { Bookmark } from '../domain/operation/restore';
import type { Context } from '../engine/context';
import { asWorker, takeStep } from '../engine/step';
import { readFull } from '../ledger/operations/requests';
import type { Activities, Progress } from '../workflows/protocol';
import { advance } from './advance';
import { toProgress } from './progress';
import { Slots } from './slots';

export { WORKFLOW_TASK_SLOTS } from './slots';

const HEARTBEAT_EVERY = 5000;

/** Temporal's side of the engine: each activity takes one step, and tells the workflow the next. */
export function createActivities(context: Context, current: () => ActivityContext): Activities {
  const runner = asWorker(context);
  const slots = new Slots();

  async function takeLocally(bookmark: Bookmark, step: DueStep): Promise<Progress> {
    const row = await readFull(context.ledger.database, bookmark.operationId);
    // With no room, the workflow is told to take the same step as a regular activity.
    if (row && !slots.hasRoomFor(row.action)) return { step, seen: bookmark.seen };
    const recorded = row && (await slots.hold(row.action, takeStep(context, bookmark, step, runner, row)));
    return toProgress(context, bookmark, recorded);
  }

  /** Heartbeats let Temporal notice a dead worker in seconds. Cancellation is ignored: a request in flight must be recorded. */
  async function take(bookmark: Bookmark, step: DueStep): Promise<Progress> {
    const activity = current();
    const timer = setInterval(() => activity.heartbeat(), HEARTBEAT_EVERY);
    const recorded = await takeStep(context, bookmark, step, runner).finally(() => clearInterval(timer));
    return toProgress(context, bookmark, recorded);
  }

  return {
    execute: (bookmark, attempt) =>
      (current().info.isLocal ? takeLocally : take)(bookmark, { kind: 'execute', attempt }),
    lookup: (bookmark) => take(bookmark, { kind: 'lookup' }),
    advance: async (bookmark, decisions) => toProgress(context, bookmark, await advance(context, bookmark, decisions)),
  };
}
