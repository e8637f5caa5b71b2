import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Action } from 'onceward';

/** One operation's calls to an action, made as a worker makes them. */
export function operation(action: Action, args: unknown, tenant = 'acme') {
  const operationId = `op_${randomBytes(16).toString('hex')}`;
  const firstSentAt = new Date();
  const freeze = (given: unknown): unknown => JSON.parse(JSON.stringify(action.input.parse(given)));
  const context = async (signal = AbortSignal.timeout(60_000)) => ({
    operationId,
    tenant,
    signal,
    prepared: await action.prepare?.({ tenant }),
  });
  return {
    operationId,
    execute: async (options: { input?: unknown; signal?: AbortSignal } = {}) =>
      action.execute(freeze(options.input ?? args), {
        ...(await context(options.signal)),
        idempotencyKey: operationId,
        attempt: 1,
      }),
    lookup: async (objectId?: string) => action.lookup!(freeze(args), { ...(await context()), firstSentAt, objectId }),
  };
}

/** What the ledger would make of an attempt. */
export function verdict(attempt: Promise<unknown>) {
  return attempt.then(
    () => 'succeeded',
    (error: Error & { retryable?: boolean }) => {
      if (error.name === 'NoEffectError') return error.retryable ? 'retryable' : 'rejected';
      if (error.name === 'UncertainError') return 'uncertain';
      throw error;
    },
  );
}

export async function until(condition: () => boolean) {
  for (const deadline = Date.now() + 30_000; !condition(); await sleep(5)) {
    if (Date.now() > deadline) throw new Error(`Still not true: ${condition.toString()}`);
  }
}

/** Returns a function that starts a server, and closes it after the test. */
export function closing() {
  const open: { close(): unknown }[] = [];
  afterEach(() => Promise.all(open.splice(0).map((server) => server.close())));
  return async <Server extends { close(): unknown }>(starting: Promise<Server>) => {
    open.push(await starting);
    return starting;
  };
}
