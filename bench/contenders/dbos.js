import { DBOS } from '@dbos-inc/dbos-sdk';
import pg from 'pg';
import { defineActions, isRefusal, send, TRIES } from './provider.js';

const step = { name: 'send', retriesAllowed: true, maxAttempts: TRIES, shouldRetry: (error) => !isRefusal(error) };

export async function start(settings) {
  const actions = defineActions(settings.actions);
  const workflow = DBOS.registerWorkflow(
    (action, input) => DBOS.runStep(() => send(actions[action], DBOS.workflowID, input), step),
    { name: 'write' },
  );
  // Its own pool would close its connections while the other contenders have their rounds.
  const systemDatabasePool = new pg.Pool({ connectionString: settings.databaseUrl, idleTimeoutMillis: 0 });
  const database = { systemDatabaseUrl: settings.databaseUrl, systemDatabasePool };
  DBOS.setConfig({ name: 'bench', ...database, runAdminServer: false, logLevel: 'error' });
  await DBOS.launch();
  return {
    async run(action, key, input) {
      const handle = await DBOS.startWorkflow(workflow, { workflowID: key })(action, input);
      return handle.getResult().then(
        () => 'happened',
        () => 'none',
      );
    },
  };
}
