import { Client as TemporalClient, Connection } from '@temporalio/client';
import pino from 'pino';
import { createClient } from '../../dist/index.js';
import { defineActions } from './provider.js';

export const TENANT = 'acme';

export async function connect({ databaseUrl, temporal, taskQueue, noWorker, inline }, actions) {
  if (noWorker) return createClient({ databaseUrl, temporal, taskQueue, inline });
  const { createOwnWorker } = await import('../../dist/cli/own-worker.js');
  // Each operation that needs a person is a warning, and here there are many.
  const logger = pino({ level: 'error' }, process.stderr);
  const worker = await createOwnWorker({ databaseUrl, temporal, taskQueue, actions, logger });
  void worker.run();
  return worker.client;
}

export async function start(settings) {
  const actions = defineActions(settings.actions);
  const client = await connect(settings, Object.values(actions));
  const { workflow } = new TemporalClient({ connection: Connection.lazy(settings.temporal) });
  let last;
  return {
    async run(action, key, input) {
      last = await client.run(actions[action], { tenant: TENANT, key, input, wait: '10m' });
      return last.effect;
    },
    // An inline caller ends its workflow by terminating it.
    drain: () =>
      workflow.result(last.operationId).catch((error) => {
        if (error.cause?.name !== 'TerminatedFailure') throw error;
      }),
    lastWorkflowId: () => last.operationId,
  };
}
