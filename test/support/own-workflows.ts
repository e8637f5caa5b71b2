// An application's workflows, for test/release/own-workflows.test.ts.
import { continueAsNew, log } from '@temporalio/workflow';
import { proxyActions } from 'onceward/workflow';
import type { ActionRequest } from '../../src/workflows/actions';
import type { Action } from 'onceward';

export { handleReturn } from '../../examples/workflow/workflows';

export async function callOne(action: string, request: ActionRequest, continues = 0): Promise<unknown> {
  log.info('The application logs this');
  const outcome = await proxyActions<Action[]>({ tenant: 'acme' })[action]!(request);
  return continues > 0 ? continueAsNew<typeof callOne>(action, request, continues - 1) : outcome;
}
