// Restores the ledger from a backup as the runbook says, where the guarantee says that this is noticed: Temporal's workers
// sent all that is forgotten, their workflows were told, and nothing else is wrong.
import { RESTORED_TENANT, type Intent } from './intents';
import { readEntries, readOpen } from './ledger';
import type { Entry } from './records';
import type { Stage } from './stage';

const PATIENCE = { timeout: 90_000, every: 250 };

/** Returns the operations as they stood before the ledger forgot them. */
export async function restoreFromBackup(
  stage: Stage,
  intents: Intent[],
  say: (line: string) => void,
): Promise<Entry[]> {
  const { queue, pool, clients } = stage;
  const read = () => readEntries(stage, `o.tenant = '${RESTORED_TENANT}'`);
  /** The judge reports what follows from a wait in vain. */
  async function waitFor(what: string, check: () => unknown) {
    if (!(await stage.until(check, PATIENCE))) say(`Waited in vain for ${what}`);
  }
  async function deliver(some: Intent[]) {
    const before = queue.unfinished.size;
    for (const intent of some) queue.start(intent.target, () => queue.call(intent, 0));
    await waitFor('the jobs', () => queue.unfinished.size <= before);
  }
  const isAnyIn = async (statuses: string[]) =>
    (await readOpen(pool)).some(
      ({ tenant, summary }) => tenant === RESTORED_TENANT && statuses.includes(summary.status),
    );

  stage.providers.healthy = true;
  await deliver(intents.filter(({ habit }) => habit === 'approved_later'));
  await stage.backUp();

  for (const { outcome } of await read()) {
    const approval = { tenant: RESTORED_TENANT, operationId: outcome.operationId, by: 'approver' };
    await waitFor('an approval', () => clients.served.approve(approval).catch(() => false));
  }
  await deliver(intents.filter(({ habit }) => habit !== 'approved_later'));
  await waitFor('the sends', async () => !(await isAnyIn(['pending', 'unknown'])));
  const forgotten = await read();
  for (const { outcome } of forgotten) {
    const describe = () => stage.withTemporal(({ workflow }) => workflow.getHandle(outcome.operationId).describe());
    await waitFor('a workflow to close', async () => (await describe().catch(() => undefined))?.closeTime);
  }

  await stage.stopProcesses();
  await stage.restore();
  await waitFor('the recheck', () => clients.served.recheck({ by: 'operator' }).catch(() => false));
  await stage.startProcesses([stage.settingsOf('worker')]);
  await waitFor('the restore to be noticed', async () => !(await isAnyIn(['awaiting_approval'])));
  // The job queue was restored too, and delivers every job again.
  await deliver(intents);
  return forgotten;
}
