import { get } from '../../../queries/inspect';
import { list } from '../../../queries/list';
import type { BegunTask, Params } from '../writes/call';
import { isFromThisEnvironment } from '../writes/environment';
import type { Parts } from './parts';

/** Finds the operation of a task that an earlier proxy began. */
export async function findEarlierTasks({ catalog, requests }: Parts, params: Params): Promise<BegunTask[]> {
  const taskId = String(params?.taskId);
  const request = await requests.outsideCalls();
  const { context } = request.client;
  const { tenant } = request.options;
  const { operations } = await list(context, { tenant, search: taskId, status: 'processing' });
  const names = [...(await catalog.tools(params)).keys()];
  const found: BegunTask[] = [];
  for (const { operationId, action, objectId } of operations) {
    const name = names.find((one) => action.endsWith(`.${one}`) && catalog.protect(one).action.name === action);
    if (name === undefined || objectId !== taskId) continue;
    if (!(await isFromThisEnvironment(operationId, action, request))) continue;
    const { input } = await get(context, { tenant, operationId });
    const call = { name, arguments: input, _meta: params?._meta };
    found.push({ taskId, operationId, tool: catalog.protect(name), params: call, request });
  }
  return found;
}
