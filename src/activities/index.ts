import { Context } from '@temporalio/activity';
import type { Activities, Progress } from '../workflows/protocol';
import { advance } from './advance';
import type { Dependencies } from '../attempts/context';
import { execute, type Admit } from '../attempts/execute';
import { lookup } from '../attempts/lookup';

export const WORKFLOW_TASK_SLOTS = 200;

const HEARTBEAT_EVERY = 5000;

export function createActivities(deps: Dependencies): Activities {
  const admitLocally = shareSlots();
  return {
    execute(visit, attempt) {
      if (Context.current().info.isLocal) return execute(deps, visit, attempt, admitLocally);
      return heartbeating(execute(deps, visit, attempt, (_, run) => run()));
    },
    lookup: (visit) => heartbeating(lookup(deps, visit)),
    advance: (visit, decisions) => advance(deps, visit, decisions),
  };
}

/** A local attempt holds a workflow-task slot. All actions may hold half of them, and one slow provider a quarter. */
function shareSlots(): Admit {
  const held = new Map<string, number>();
  let total = 0;
  const take = (action: string, slots: number): void => {
    held.set(action, (held.get(action) ?? 0) + slots);
    total += slots;
  };
  return (action, attempt) => {
    if (total >= WORKFLOW_TASK_SLOTS / 2 || (held.get(action) ?? 0) >= WORKFLOW_TASK_SLOTS / 4) return undefined;
    take(action, 1);
    return attempt().finally(() => take(action, -1));
  };
}

/** Lets Temporal notice a dead worker in seconds. Cancellation is ignored: a request in flight must be recorded. */
function heartbeating(work: Promise<Progress>): Promise<Progress> {
  const context = Context.current();
  const timer = setInterval(() => context.heartbeat(), HEARTBEAT_EVERY);
  return work.finally(() => clearInterval(timer));
}
