// A worker with no Temporal that has an action and both hooks, so that every job has something to look for.
import { createWorker } from '../../dist/workers/index.js';
import { defineActions } from '../contenders/provider.js';

export async function start({ databaseUrl, actions }) {
  const { write } = defineActions(actions);
  const worker = await createWorker({
    databaseUrl,
    temporal: false,
    actions: [write],
    onSettled() {},
    onNeedsPerson() {},
  });
  void worker.run();
  return {
    async submit(count) {
      const keys = Array.from({ length: count }, () => crypto.randomUUID());
      await Promise.all(
        keys.map((key) => worker.client.submit(write, { tenant: 'acme', key, input: { target: key } })),
      );
    },
  };
}
