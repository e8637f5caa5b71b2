import { setTimeout as sleep } from 'node:timers/promises';
import { createDatabase } from '../../dist/local/database.js';
import { figure, table, target } from '../support/report.js';
import { timed } from '../support/timing.js';
import { withUsage } from '../support/usage.js';

const BACKLOG = 5000;
const IDLE_SECONDS = 30;

/** How fast a worker with no Temporal sends a backlog, and what it costs once there is nothing left to do. */
export async function idle(stack) {
  const provider = await stack.provider();
  const databaseUrl = (await createDatabase(stack.postgres.url)).url;
  const actions = { write: { url: provider.url, contract: 'none' } };
  const worker = await stack.child('speed/idle-process.js', { databaseUrl, actions });
  const time = await timed(async () => {
    await worker.call('submit', BACKLOG);
    while (provider.objects.length < BACKLOG) await sleep(20);
  });
  // Its hooks and the search index are still catching up.
  await sleep(15_000);
  const groups = { node: [worker.pid], postgres: [stack.postgres.pid] };
  const { node, postgres } = await withUsage(groups, () => sleep(IDLE_SECONDS * 1000));
  if (provider.objects.length !== BACKLOG) throw new Error(`${provider.objects.length} objects, not ${BACKLOG}`);

  const share = ({ cpu }) => cpu / (IDLE_SECONDS * 10);
  table(
    ['A backlog, operations a second', 'Idle: worker, % of a core', 'PostgreSQL, % of a core', 'Worker MB'],
    [[(BACKLOG / time) * 1000, share(node), share(postgres), node.megabytes].map(figure)],
  );
  return [target('An idle worker with no Temporal', share(node), '% of a core', { atMost: 1 })];
}
