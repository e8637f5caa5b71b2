import {
  ApplicationFailure,
  Client,
  WorkflowExecutionAlreadyStartedError,
  WorkflowFailedError,
} from '@temporalio/client';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import pg from 'pg';
import { attempt, defineActions, isRefusal, lookUp, send, termsOf } from './provider.js';

function effectOfFailure(error) {
  if (!(error instanceof WorkflowFailedError)) throw error;
  // A regular activity's failure is wrapped once more than a local one's.
  return [error.cause, error.cause?.cause].some((cause) => cause?.type === 'Refused') ? 'none' : 'possible';
}

export async function start({ temporal, taskQueue, databaseUrl, bundle, workflowType, eager, ...settings }) {
  const actions = defineActions(settings.actions);
  const pool = new pg.Pool({ connectionString: databaseUrl });
  await pool.query('create table if not exists claims (key text primary key, input json, result json)');

  const activities = {
    send: ({ action, key, input }) =>
      send(actions[action], key, input).catch((error) => {
        throw isRefusal(error) ? ApplicationFailure.nonRetryable(error.message, 'Refused') : error;
      }),
    attempt: ({ action, key, input, notAfter }) => attempt(actions[action], key, input, notAfter),
    lookUp: ({ action, key, input }) => lookUp(actions[action], key, input),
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

  const careful = workflowType === 'careful';
  let workflowIdOfLast;
  return {
    async run(action, key, input) {
      const workflowId = (workflowIdOfLast = key);
      const options = { workflowId, taskQueue, workflowIdReusePolicy: 'REJECT_DUPLICATE', requestEagerStart: eager };
      const request = { action, key, input, ...(careful && { terms: termsOf(actions[action]) }) };
      await workflow.start(workflowType, { ...options, args: [request] }).catch((error) => {
        if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
      });
      return workflow.result(workflowId).then((result) => (careful ? result : 'happened'), effectOfFailure);
    },
    lastWorkflowId: () => workflowIdOfLast,
  };
}
