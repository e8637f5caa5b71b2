// A process that the tour can kill: an Onceward worker, or one naive call.
import { messageOf } from '../../domain/errors';
import type { LocalSettings } from '../local-servers';
import { naiveRetry, tourActions } from './actions';

export type Job = { url: string } & ({ settings: LocalSettings } | { naiveTarget: string });

async function work(job: Job): Promise<void> {
  const actions = tourActions(job.url);
  if ('naiveTarget' in job) return naiveRetry(actions.ticket, job.naiveTarget);
  const { createOwnWorker } = await import('../own-worker');
  const worker = await createOwnWorker({ ...job.settings, actions: Object.values(actions) });
  process.send!({});
  await worker.run();
}

process.on('disconnect', () => process.exit());
// The job comes as a message because it holds a password, and anyone can read a process's arguments.
process.once('message', (job: Job) => {
  work(job).then(
    () => process.send!({}),
    (error: unknown) => process.send!({ error: messageOf(error) }),
  );
});
