import { DBOS } from '@dbos-inc/dbos-sdk';
import { defineActions, isRefusal, send, TRIES } from './provider.js';

const step = { name: 'send', retriesAllowed: true, maxAttempts: TRIES, shouldRetry: (error) => !isRefusal(error) };

export async function start(settings) {
  const actions = defineActions(settings.actions);
  const workflow = DBOS.registerWorkflow(
    (action, input) => DBOS.runStep(() => send(actions[action], DBOS.workflowID, input), step),
    { name: 'write' },
  );
  DBOS.setConfig({ name: 'bench', systemDatabaseUrl: settings.databaseUrl, runAdminServer: false, logLevel: 'error' });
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
