import {
  ApplicationFailure,
  Client,
  WorkflowExecutionAlreadyStartedError,
  WorkflowFailedError,
} from '@temporalio/client';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import pg from 'pg';
import { defineActions, isRefusal, send } from './provider.js';

export async function start({ temporal, taskQueue, databaseUrl, bundle, workflowType, eager, ...settings }) {
  const actions = defineActions(settings.actions);
  const pool = new pg.Pool({ connectionString: databaseUrl });
  await pool.query('create table if not exists claims (key text primary key, input json, result json)');

  const activities = {
    send: ({ action, key, input }) =>
      send(actions[action], key, input).catch((error) => {
        throw isRefusal(error) ? ApplicationFailure.nonRetryable(error.message) : error;
      }),
    async claim({ key, input }) {
      const upsert = 'insert into claims values ($1, $2) on conflict (key) do update set key = $1 returning result';
      return (await pool.query(upsert, [key, input])).rows[0].result;
    },
    async record({ key }, result) {
      await pool.query('update claims set result = $2 where key = $1', [key, result]);
    },
  };

  Runtime.install({ logger: new DefaultLogger('ERROR'), telemetryOptions: { logging: { filter: { core: 'ERROR' } } } });
  const connection = await NativeConnection.connect({ address: temporal.address });
  const worker = await Worker.create({ connection, taskQueue, activities, workflowBundle: { codePath: bundle } });
  void worker.run();
  const { workflow } = new Client({ connection });

  let workflowIdOfLast;
  return {
    async run(action, key, input) {
      const workflowId = (workflowIdOfLast = key);
      const options = { workflowId, taskQueue, workflowIdReusePolicy: 'REJECT_DUPLICATE', requestEagerStart: eager };
      await workflow.start(workflowType, { ...options, args: [{ action, key, input }] }).catch((error) => {
        if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
      });
      return workflow.result(workflowId).then(
        () => 'happened',
        (error) => (error instanceof WorkflowFailedError ? 'none' : Promise.reject(error)),
      );
    },
    lastWorkflowId: () => workflowIdOfLast,
  };
}
