import type { Worker } from '@temporalio/worker';
import { createActivities } from '../activities';
import type { SettingsWithTemporal } from '../client/settings';
import { Workflows } from '../client/temporal/workflows';
import type { Driver } from './driver';
import { loadSdk } from './peers';
import { sweep } from './sweeper';
import { connect, createTemporalWorker } from './temporal';

/** Workflows bring the steps, and the sweeper sees to it that every open operation has one. */
export async function temporalDriver(settings: SettingsWithTemporal): Promise<Driver> {
  const { connection, client } = await connect(settings);
  const workflows = new Workflows(settings, client);
  let worker: Worker;
  return {
    workflows,
    async prepare(context) {
      const { taskQueue } = context;
      const activities = createActivities(context, () => loadSdk().Context.current());
      worker = await createTemporalWorker({ ...settings, taskQueue }, connection, activities);
    },
    jobs: (context, steps) => [() => sweep(context, workflows, steps)],
    run: () => worker.run(),
    stop() {
      if (worker.getState() === 'RUNNING') worker.shutdown();
    },
    close: () => connection.close(),
  };
}
