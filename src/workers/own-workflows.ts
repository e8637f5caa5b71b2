// The activities behind `proxyActions`, which run on the application's own Temporal worker.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '../client/client';
import type { SubmitRequest } from '../engine/submit';
import { byAnyName, type Action } from '../domain/action/definition';
import type { OncewardError } from '../domain/errors';
import { isClosed, type Outcome } from '../domain/operation/outcome';
import type { Called, OncewardActivities } from '../workflows/actions';
import { loadSdk } from './peers';

/** How long an activity holds its slot. Most operations close within it. */
const WAIT = 1000;
const LEAST_PAUSE = 1000;
/** Temporal Cloud bills for each try. This is also how late a call may return if its worker stopped meanwhile. */
const LONGEST_PAUSE = 900_000;
const WATCH_EVERY = 20_000;

/**
 * What a worker needs so that its workflows can use `proxyActions`.
 *
 * @example
 * await Worker.create({ taskQueue, workflowsPath, activities: { ...mine, ...oncewardActivities(client, actions) } });
 */
export function oncewardActivities(
  client: Client,
  actions: readonly Action[] | Record<string, Action>,
): OncewardActivities {
  const { ApplicationFailure, Context } = loadSdk('oncewardActivities');
  const byName = byAnyName(Object.values(actions ?? {}));
  const known = Array.isArray(actions) ? byName : new Map(Object.entries(actions ?? {}));

  async function submit(action: Action, request: SubmitRequest): Promise<Outcome> {
    try {
      return await client.run(action, { ...request, wait: WAIT });
    } catch (error) {
      // After a retry or a reset, an `authorize` that reads "already refunded" refuses the very call that refunded.
      const operationId = (error as OncewardError).earlier?.operationId;
      if (operationId === undefined) throw error;
      const ref = { tenant: request.tenant, operationId };
      if (request.key !== undefined && (await client.get(ref)).key !== request.key) throw error;
      return { ...(await client.wait({ ...ref, wait: 0 }, action)), repeat: true };
    }
  }

  /** An operator may have retried a failure before the workflow heard of it. The retry then speaks for it. */
  async function latest({ action, tenant, operationId }: Called): Promise<Outcome> {
    const outcome = await client.wait({ tenant, operationId, wait: WAIT }, known.get(action));
    const isRetried = outcome.retriedAs !== undefined && outcome.status === 'failed';
    return isRetried ? latest({ action, tenant, operationId: outcome.retriedAs as string }) : outcome;
  }

  return {
    async oncewardSubmit(name, request) {
      const action = known.get(name);
      if (!action) {
        const given = [...known.keys()].join(', ') || 'none';
        const message = `This worker was not given the action ${name}. Its oncewardActivities have: ${given}.`;
        throw ApplicationFailure.nonRetryable(message, 'invalid_input');
      }
      const outcome = await submit(action, request).catch(toFailure);
      return { outcome, closed: isClosed(outcome) && outcome.retriedAs === undefined };
    },

    async oncewardOutcome(called) {
      const outcome = await latest(called).catch(toFailure);
      if (isClosed(outcome)) return outcome;
      const pause = pauseBeforeNextTry();
      // If the watch fails, as it does when this worker stops, the next try still comes.
      if (pause > WATCH_EVERY) completeOnceClosed(() => latest(called), pause).catch(() => {});
      throw stillOpen(outcome, pause);
    },

    async oncewardCancel({ tenant, operationId }) {
      const by = `workflow ${Context.current().info.workflowExecution?.workflowId}`.slice(0, 255).trim();
      await client.cancel({ tenant, operationId, by }).catch((error: OncewardError) => {
        // It is too late, as the outcome will say.
        if (error.code !== 'conflict') toFailure(error);
      });
    },
  };
}

/**
 * The wait is the pause between an activity's tries, which holds no slot and adds nothing to the workflow's history.
 * It is a tenth of the time waited so far.
 */
function pauseBeforeNextTry(): number {
  const waited = Date.now() - loadSdk().Context.current().info.scheduledTimestampMs;
  return Math.min(Math.max(Math.round(waited / 10), LEAST_PAUSE), LONGEST_PAUSE);
}

/** Reads the ledger during a long pause, which costs nothing in Temporal, and cuts the pause short. */
async function completeOnceClosed(read: () => Promise<Outcome>, pause: number): Promise<void> {
  const { client, info } = loadSdk().Context.current();
  for (const end = performance.now() + pause; performance.now() + WATCH_EVERY < end;) {
    await sleep(WATCH_EVERY, undefined, { ref: false });
    const outcome = await read();
    if (isClosed(outcome))
      return client.activity.complete({ ...info.workflowExecution, activityId: info.activityId }, outcome);
  }
}

function stillOpen({ operationId, status }: Outcome, pause: number): Error {
  return loadSdk().ApplicationFailure.create({
    type: 'open',
    message: `${operationId} is ${status}`,
    nextRetryDelay: pause,
    category: 'BENIGN',
  });
}

/** Only `unavailable` can end otherwise next time. */
function toFailure(error: unknown): never {
  const { name, code, message } = error as OncewardError;
  if (name !== 'OncewardError') throw error;
  throw loadSdk().ApplicationFailure.create({ type: code, message, nonRetryable: code !== 'unavailable' });
}
