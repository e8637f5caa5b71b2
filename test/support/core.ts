import { spawn, type ChildProcess } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client as PgClient } from 'pg';
import pino from 'pino';
import { createClient, type Action, type Client } from 'onceward';
import { startFakeProvider } from 'onceward/testing';
import type { FakeProviderOptions } from '../../src/testing/fake-store';
import { createWorker, type WorkerOptions } from 'onceward/worker';
import type { Servers } from './servers';
import type { ProcessAction } from './worker-process';

export const tenant = 'acme';
export const silent = pino({ level: 'silent' });

/** False in the second run of the suites that jest.release.config.js runs both ways. */
export const hasTemporal = !('withoutTemporal' in globalThis);
const mode = hasTemporal ? {} : ({ temporal: false, inline: false } as const);

export const quickRetry = { initialDelay: 50, maxDelay: 200 };

/** A request with a key and a target of its own. */
export function request(target: string = randomUUID()) {
  return { tenant, key: randomUUID(), input: { target, amount: 100 }, wait: '60s' };
}

export const ref = ({ operationId }: { operationId?: string }) => ({ tenant, operationId: operationId! });

export async function eventTypes(client: Client, outcome: { operationId: string }) {
  return (await client.events(ref(outcome))).map(({ type }) => type);
}

/** Polls until `check` gives something truthy. */
export async function until<T>(check: () => T | Promise<T>, timeout = 60_000): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + timeout; Date.now() < deadline; await sleep(50)) {
    const value = await check();
    if (value) return value;
  }
  throw new Error(`Still not true: ${check.toString()}`);
}

/** Waits for an operation's workflow to end, and returns its status. */
export function workflowEnd({ temporal }: Servers, { operationId }: { operationId: string }) {
  return until(async () => {
    const { status } = await temporal.client.workflow.getHandle(operationId).describe();
    return status.name !== 'RUNNING' && status.name;
  });
}

export async function sql(databaseUrl: string, text: string, values?: unknown[]) {
  const connection = new PgClient(databaseUrl);
  await connection.connect();
  try {
    return (await connection.query(text, values)).rows;
  } finally {
    await connection.end();
  }
}

/** Starts things for one test, and stops them after it. */
export function useFixtures(servers: Servers) {
  const stops: (() => unknown)[] = [];
  let taskQueue: string;
  beforeEach(() => void (taskQueue = `test-${randomUUID()}`));
  afterEach(async () => {
    for (const stop of stops.splice(0).reverse()) await stop();
  });

  const settings = () => ({ ...servers.settings, ...mode, taskQueue, logger: silent });
  return {
    settings,
    defer: (stop: () => unknown) => void stops.push(stop),

    async provider(options?: FakeProviderOptions) {
      const provider = await startFakeProvider(options);
      stops.push(() => provider.stop());
      return provider;
    },

    async worker(actions: Action[], options: Partial<WorkerOptions> = {}) {
      const worker = await createWorker({ ...settings(), actions, ...options });
      void worker.run();
      stops.push(() => worker.shutdown());
      return worker;
    },

    async client(options: Partial<WorkerOptions> = {}) {
      const client = await createClient({ ...settings(), ...options });
      stops.push(() => client.close());
      return client;
    },

    async workerProcess(...actions: ProcessAction[]): Promise<ChildProcess> {
      const script = require.resolve('./worker-process');
      const child = spawn(
        process.execPath,
        [
          '--import',
          'tsx',
          script,
          JSON.stringify(actions.map((action) => ({ withoutTemporal: !hasTemporal, ...action }))),
        ],
        {
          env: { ...process.env, ...servers.env, ONCEWARD_TASK_QUEUE: taskQueue },
          stdio: ['ignore', 'pipe', 'inherit'],
        },
      );
      stops.push(() => child.kill('SIGKILL'));
      await once(child.stdout, 'data');
      return child;
    },
  };
}
