import { setTimeout as sleep } from 'node:timers/promises';
import { namesOf, type Action } from '../domain/action/definition';
import { messageOf } from '../domain/errors';
import { rateAllowsAt } from '../domain/operation/permits';
import type { Context } from '../engine/context';
import { TIMED_OUT } from '../engine/deadline';
import { executeWhenRoom } from '../engine/limits/queued';
import { bookmarkOf, takeDueSteps } from '../engine/loop';
import type { Change } from '../ledger/ledger';
import { keyOf, readUsage, scopeOf, type LimitScope } from '../ledger/limits/permits';
import { leaseNext, readQueues, type Queue } from '../ledger/jobs/queued';
import { releaseLease } from '../ledger/jobs/takeover';
import type { JobRun } from './jobs';
import { asJob } from './steps';

/** The most operations of one lane that a worker holds ready for the fence. */
const MOST_IN_HAND = 10;

/** How long it waits for room with one, before it lets other workers have it. */
const PATIENCE = 5000;

/** The queues that share one limit. */
interface Lane {
  key: string;
  action: Action;
  scope?: LimitScope;
  /** They take turns, so that where tenants share a limit, one's backlog does not keep out the others. */
  queues: Map<string, Queue>;
  inHand: number;
}

/**
 * The workflow of an operation that waits for its limit sleeps, so that a backlog costs Temporal nothing. Workers take
 * such operations from the ledger as room comes, through the same fence, and then wake their workflows.
 */
export class Dispatcher {
  readonly #lanes = new Map<string, Lane>();
  private readonly context: Context;

  constructor(private readonly run: JobRun) {
    const { ledger } = (this.context = run.context);
    // An operation that this worker has just queued need not wait for the next round.
    const serveQueued = ({ action, tenant, summary }: Change): void => {
      if (summary.cause === 'limit') this.#serve({ action, tenant });
    };
    ledger.on('change', serveQueued);
    run.stopped.addEventListener('abort', () => ledger.off('change', serveQueued));
  }

  /** A job: serves every queue whose action this worker has. */
  async collect(): Promise<boolean> {
    const { ledger, taskQueue } = this.context;
    for (const queue of await readQueues(ledger.database, taskQueue)) this.#serve(queue);
    return false;
  }

  #serve(queue: Queue): void {
    const action = this.context.actions.get(queue.action);
    if (!action) return;
    const scope = scopeOf(action, queue.tenant);
    const key = scope ? keyOf(scope) : action.name;
    const lane = this.#lanes.get(key) ?? { key, action, scope, queues: new Map(), inHand: 0 };
    lane.queues.set(`${queue.action}/${queue.tenant}`, queue);
    this.#takeAnother(lane);
  }

  /** Leases one more operation, unless the lane already holds as many as could be sent at once. */
  #takeAnother(lane: Lane): void {
    const { concurrency = Infinity, rate } = lane.scope?.limit ?? {};
    const most = Math.min(MOST_IN_HAND, concurrency, rate?.count ?? Infinity);
    if (lane.inHand >= most || this.run.stopped.aborted) return;

    lane.inHand++;
    this.#lanes.set(lane.key, lane);
    let isInHand = true;
    const letGo = (goOn: boolean): void => {
      if (!isInHand) return;
      isInHand = false;
      lane.inHand--;
      if (goOn) this.#takeAnother(lane);
      if (lane.inHand === 0) this.#lanes.delete(lane.key);
    };
    const failed = (error: unknown): void => {
      this.context.logger.warn({ error: messageOf(error) }, 'An operation that waits for its limit was not taken');
      letGo(false);
    };
    this.run.underWay.add(this.#dispatch(lane, () => letGo(true)).then(letGo, failed));
  }

  /** Returns whether the lane should go on at once. Otherwise the next round takes it up again. */
  async #dispatch(lane: Lane, onFenced: () => void): Promise<boolean> {
    const { context } = this;
    const { ledger, waker } = context;
    const operationId = (await this.#isRoomNear(lane)) && (await this.#lease(lane));
    if (!operationId) return false;
    this.#takeAnother(lane);

    const job = await asJob(context, operationId);
    if (!job) return false;
    const giveUp = sleep(PATIENCE, undefined, { signal: this.run.stopped, ref: false }).catch(() => {});
    // It has waited in the ledger already, so it goes before this process's own callers.
    const place = { scope: lane.scope, since: 0, giveUp, onFenced };
    let recorded = await executeWhenRoom(context, job.bookmark, place, job.runner);
    if (recorded === TIMED_OUT) {
      await releaseLease(ledger.database, operationId);
      return true;
    }

    // An operation that is still marked as waiting for the limit has another step to take first, such as a lookup. If
    // that is not due yet, its lease keeps it out of the queue meanwhile.
    if (recorded?.state.stalled?.why === 'limit') {
      recorded = await takeDueSteps(context, bookmarkOf(recorded), job.runner, this.run.stopped);
    }
    const state = recorded?.state;
    if (state && !state.closed && state.stalled?.why !== 'limit') await releaseLease(ledger.database, operationId);
    void waker.wake(operationId, context.taskQueue);
    return true;
  }

  async #isRoomNear({ scope }: Lane): Promise<boolean> {
    if (!scope?.limit.rate || scope.limit.rate.period < PATIENCE) return true;
    const { now, ...usage } = await readUsage(this.context.ledger.database, scope);
    return rateAllowsAt(usage, now) - now < PATIENCE;
  }

  async #lease({ action, queues }: Lane): Promise<string | undefined> {
    const { ledger, taskQueue } = this.context;
    for (const [name, queue] of queues) {
      queues.delete(name);
      const id = await leaseNext(ledger.database, taskQueue, queue, namesOf(action));
      if (!id) continue;
      queues.set(name, queue);
      return id;
    }
    return undefined;
  }
}
