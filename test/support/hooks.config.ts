import { appendFileSync } from 'node:fs';
import { fakeAction } from '../../src/testing/fake-action';
import type { Operation } from '../../src/queries/inspect';

/** Each call of a hook adds a line to the file HOOK_CALLS. With HOOKS_HANG, it then never returns. */
const hook =
  (name: string) =>
  async ({ operationId, status }: Operation) => {
    appendFileSync(process.env.HOOK_CALLS!, `${operationId} ${name} ${status}\n`);
    console.log('noise from a hook');
    if (process.env.HOOKS_HANG) await new Promise(() => {});
  };

export default {
  actions: [fakeAction({ url: process.env.PROVIDER_URL!, contract: 'none', needsApproval: () => true })],
  onSettled: hook('onSettled'),
  onNeedsPerson: hook('onNeedsPerson'),
};
