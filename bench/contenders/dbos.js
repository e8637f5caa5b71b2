import { DBOS } from '@dbos-inc/dbos-sdk';
import pg from 'pg';
import { behindMarker, TRIES, writeCarefully } from './careful.js';
import { attempt, defineActions, isRefusal, isSafeToRetry, lookUp, send, termsOf } from './provider.js';

const retries = { retriesAllowed: true, maxAttempts: TRIES };

function oneStep(action, key, input) {
  const options = { name: 'send', ...retries, shouldRetry: (error) => isSafeToRetry(action, error) };
  return DBOS.runStep(() => send(action, key, input), options).then(
    () => 'happened',
    (error) => (isRefusal(error) ? 'none' : 'possible'),
  );
}

/** Against DBOS's advice, but it saves the step's reads and writes, and a lone request is as safe as in a step. */
const noStep = (action, key, input) => send(action, key, input).then(() => 'happened');

function careful(action, key, input) {
  const step = (name, work) => DBOS.runStep(work, { name });
  return writeCarefully(termsOf(action), {
    now: () => DBOS.now(),
    sleep: (ms) => DBOS.sleep(ms),
    lookUp: () => DBOS.runStep(() => lookUp(action, key, input), { name: 'lookUp', ...retries }),
    sendOnce: (notAfter) => behindMarker(step, () => attempt(action, key, input, notAfter)),
  });
}

export async function start(settings) {
  const actions = defineActions(settings.actions);
  const write = { oneStep, noStep, careful }[settings.way ?? 'oneStep'];
  const workflow = DBOS.registerWorkflow((action, input) => write(actions[action], DBOS.workflowID, input), {
    name: 'write',
  });
  // Its own pool would close its connections while the other contenders have their rounds.
  const pool = { connectionString: settings.databaseUrl, max: settings.poolSize, idleTimeoutMillis: 0 };
  const systemDatabasePool = new pg.Pool(pool);
  const database = { systemDatabaseUrl: settings.databaseUrl, systemDatabasePool };
  DBOS.setConfig({ name: 'bench', ...database, runAdminServer: false, logLevel: 'error' });
  await DBOS.launch();
  return {
    async run(action, key, input) {
      const handle = await DBOS.startWorkflow(workflow, { workflowID: key })(action, input);
      return handle.getResult();
    },
    /** The input of the first call under this key, which is the one that ran. */
    firstInput: async (key) => (await DBOS.getWorkflowStatus(key)).input[1],
  };
}
