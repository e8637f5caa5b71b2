import { fork } from 'node:child_process';
import { once } from 'node:events';
import type { Job } from './child';

export interface TourProcess {
  /** Resolves when a worker is polling, or a naive call has finished. */
  ready(): Promise<void>;
  kill(): Promise<void>;
}

export function startProcess(job: Job): TourProcess {
  const child = fork(require.resolve('./child'), { stdio: ['ignore', 'ignore', 'ignore', 'ipc'] });
  const exited = once(child, 'exit');
  const report = Promise.race([once(child, 'message'), exited.then(() => [{ error: 'it exited' }])]);
  child.send(job);
  return {
    async ready() {
      const [{ error }] = await report;
      if (error) throw new Error(`The tour's worker failed: ${error}`);
    },
    async kill() {
      child.kill('SIGKILL');
      await exited;
    },
  };
}
