import { randomUUID } from 'node:crypto';
import type { Client as TemporalClient } from '@temporalio/client';
import type { Event } from '../../src/domain/operation/events';
import type { Role } from './child';
import type { Child } from './fleet';
import { SERVED_TENANT } from './intents';
import type { Stage } from './stage';

const OUTAGE = 1000;
/** A proxy takes a moment to notice that its server has gone. */
const AFTERMATH = 1000;

const INLINE_ROLES: Role[] = ['inline', 'inline-no-temporal', 'inline-alone'];
const CALLER_ROLES: Role[] = ['caller', ...INLINE_ROLES];

/** Requests that have made their objects, and whose answers the providers are holding back. */
interface InFlight {
  caught: string[];
  release(): void;
}

/** Returns how many times it was really done. */
type Disruption = (stage: Stage, inFlight: InFlight) => Promise<number>;

/** A worker that sent one of the requests, if it can be had. The steady one is always left awake. */
async function sender({ clients, fleet }: Stage, { caught }: InFlight) {
  const senders = await Promise.all(
    caught.slice(0, 10).map(async (operationId) => {
      const events: Event[] = await clients.served.events({ tenant: SERVED_TENANT, operationId }).catch(() => []);
      const attempts = events.filter((event) => event.type === 'attempt_started');
      return fleet.named(attempts.at(-1)?.worker ?? '');
    }),
  );
  const workers = fleet.awake('worker').filter(({ steady }) => !steady);
  return workers.find((worker) => senders.includes(worker)) ?? workers[0];
}

export const killWorker =
  (alone: boolean): Disruption =>
  async (stage, inFlight) => {
    const worker = await stage.until(() => sender(stage, inFlight));
    stage.providers.healthy = alone;
    stage.kills.push({ at: Date.now(), alone });
    await worker!.kill();
    return 1;
  };

/** One process of each role, whichever of them have requests in flight. */
async function oneOfEach(stage: Stage, roles: Role[], harm: (child: Child) => unknown) {
  const harmOne = (role: Role) =>
    stage.until(() => {
      const child = stage.fleet.awake(role).find(({ steady }) => !steady);
      if (child) harm(child);
      return child;
    });
  await Promise.all(roles.map(harmOne));
  return roles.length;
}

const restartPostgres =
  (crash: boolean): Disruption =>
  async (stage, { release }) => {
    await stage.stopPostgres({ crash });
    release();
    await stage.pause(OUTAGE);
    await stage.resumePostgres();
    return 1;
  };

const restartTemporal =
  (wipe: boolean): Disruption =>
  async (stage, { release }) => {
    await stage.stopTemporal({ wipe });
    release();
    await stage.resumeTemporal();
    return 1;
  };

/**
 * Tries the workflows of the requests in flight, of some operations in doubt and of some that are over. After a wipe there
 * may be none, and an inline caller's has no task to reset, so it goes on to older ones, and gives up in the end.
 */
const toWorkflows =
  (harm: (temporal: TemporalClient, workflowId: string) => Promise<unknown>): Disruption =>
  (stage, { caught, release }) => {
    let limit = 1;
    const tryAll = async () => {
      limit = Math.min(2 * limit, 16);
      const some = (['pending', 'unknown', 'succeeded'] as const).map((status) =>
        stage.clients.served.list({ tenant: SERVED_TENANT, status, limit }).then(
          ({ operations }) => operations.map(({ operationId }) => operationId),
          () => [],
        ),
      );
      const ids = [...new Set([...caught.slice(0, 3), ...(await Promise.all(some)).flat()])];
      const results = await stage.withTemporal((temporal) => Promise.allSettled(ids.map((id) => harm(temporal, id))));
      release();
      return results.filter(({ status }) => status === 'fulfilled').length;
    };
    return stage.until(tryAll, { timeout: 30_000, every: 500 });
  };

/** Back to before the first attempt, so that it runs again. */
async function reset(temporal: TemporalClient, workflowId: string) {
  const { events } = await temporal.workflow.getHandle(workflowId).fetchHistory();
  await temporal.workflowService.resetWorkflowExecution({
    namespace: temporal.options.namespace,
    workflowExecution: { workflowId },
    workflowTaskFinishEventId: events!.find((event) => event.workflowTaskStartedEventAttributes)!.eventId,
    requestId: randomUUID(),
    reason: 'chaos',
  });
}

export const DISRUPTIONS = {
  'workers killed': killWorker(false),
  'workers frozen': async (stage, inFlight) => {
    const worker = await stage.until(() => sender(stage, inFlight));
    stage.freezes.push(stage.fleet.freeze(worker!, stage.plan.freeze));
    return 1;
  },
  'workers with no Temporal killed': (stage) => oneOfEach(stage, ['worker-no-temporal'], (worker) => worker.kill()),
  'callers killed': (stage) => {
    const roles = CALLER_ROLES.filter((role) => role !== 'inline-alone' || !stage.sparesTools);
    return oneOfEach(stage, roles, (caller) => caller.kill());
  },
  'proxies or their servers killed': async ({ hosts, sparesTools }) => {
    const [one, other] = hosts.values();
    const kills = [one!.kill('server'), ...(sparesTools ? [] : [other!.kill('proxy')])];
    return (await Promise.all(kills)).length;
  },
  'inline callers frozen': (stage) =>
    oneOfEach(stage, INLINE_ROLES, (caller) => stage.freezes.push(stage.fleet.freeze(caller, stage.plan.freeze))),
  'PostgreSQL restarts': restartPostgres(false),
  'PostgreSQL crashes': restartPostgres(true),
  'Temporal restarts': restartTemporal(false),
  'Temporal wipes': restartTemporal(true),
  'workflows terminated': toWorkflows((temporal, id) => temporal.workflow.getHandle(id).terminate('chaos')),
  'workflows reset': toWorkflows(reset),
} satisfies Record<string, Disruption>;

export type DisruptionName = keyof typeof DISRUPTIONS;
export const DISRUPTION_NAMES = Object.keys(DISRUPTIONS) as DisruptionName[];

/** Waits for a request to be in flight, and strikes while it is. */
export async function strike(stage: Stage, disruption: Disruption, name: string) {
  const inFlight = stage.providers.hold();
  try {
    await stage.until(() => inFlight.caught.length > 0, { timeout: stage.plan.gap + 3000 });
    inFlight.widen();
    // Long enough for others to join it, and well inside the action's timeout.
    await stage.pause(400);
    const aimed = inFlight.caught.length > 0;
    const from = Date.now();
    const done = await disruption(stage, inFlight);
    const lasts = name.endsWith('frozen') ? stage.plan.freeze : 0;
    stage.outages.push({ name, from, until: Date.now() + lasts + AFTERMATH });
    return { done, aimed };
  } finally {
    inFlight.release();
  }
}
