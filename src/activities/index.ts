import { Context } from '@temporalio/activity';
import type { Bookmark, Dependencies } from '../engine/attempts/dependencies';
import { execute } from '../engine/attempts/execute';
import { lookup } from '../engine/attempts/lookup';
import { readFull } from '../ledger/operations/requests';
import type { Activities, Progress } from '../workflows/protocol';
import { advance } from './advance';
import { toProgress } from './progress';
import { Slots } from './slots';

export { WORKFLOW_TASK_SLOTS } from './slots';

const HEARTBEAT_EVERY = 5000;

/** Temporal's side of `attempts/`: each activity takes one step, and tells the workflow the next. */
export function createActivities(deps: Dependencies): Activities {
  const slots = new Slots();

  async function executeLocally(bookmark: Bookmark, attempt: number): Promise<Progress> {
    const row = await readFull(deps.ledger.database, bookmark.operationId);
    // With no room, the workflow is told to take the same step as a regular activity.
    if (row && !slots.hasRoomFor(row.action)) return { step: { kind: 'execute', attempt }, seen: bookmark.seen };
    return toProgress(deps, bookmark, row && (await slots.hold(row.action, execute(deps, bookmark, row, attempt))));
  }

  async function executeRegularly(bookmark: Bookmark, attempt: number): Promise<Progress> {
    const row = await readFull(deps.ledger.database, bookmark.operationId);
    return toProgress(deps, bookmark, row && (await execute(deps, bookmark, row, attempt)));
  }

  async function lookUp(bookmark: Bookmark): Promise<Progress> {
    const row = await readFull(deps.ledger.database, bookmark.operationId);
    return toProgress(deps, bookmark, row && (await lookup(deps, bookmark, row)));
  }

  return {
    execute(bookmark, attempt) {
      if (Context.current().info.isLocal) return executeLocally(bookmark, attempt);
      return heartbeating(executeRegularly(bookmark, attempt));
    },
    lookup: (bookmark) => heartbeating(lookUp(bookmark)),
    advance: async (bookmark, decisions) => toProgress(deps, bookmark, await advance(deps, bookmark, decisions)),
  };
}

/** Lets Temporal notice a dead worker in seconds. Cancellation is ignored: a request in flight must be recorded. */
function heartbeating(work: Promise<Progress>): Promise<Progress> {
  const context = Context.current();
  const timer = setInterval(() => context.heartbeat(), HEARTBEAT_EVERY);
  return work.finally(() => clearInterval(timer));
}
