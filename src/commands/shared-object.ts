import { find, type Context, type OperationRef } from '../client/context';
import { list, type ListRequest, type Page } from '../client/list';
import type { Answered } from './answer';

/** Another operation of the same action that has this object. Its ID was then most likely copied from the wrong row. */
export async function otherOwner(
  read: (request: ListRequest) => Promise<Page>,
  { tenant, action, operationId }: OperationRef & { action: string },
  objectId: string,
): Promise<string | undefined> {
  const { operations } = await read({ tenant, action, identifier: objectId });
  return operations.find((other) => other.operationId !== operationId && other.objectId === objectId)?.operationId;
}

/** Adds a warning to the answer of a command in which a person gave such an ID. */
export async function warnIfShared(
  context: Context,
  ref: OperationRef,
  objectId: string | undefined,
  answer: Answered,
): Promise<Answered> {
  if (objectId === undefined) return answer;
  const { action } = await find(context, ref);
  const other = await otherOwner((request) => list(context, request), { ...ref, action }, objectId);
  if (!other) return answer;
  return { ...answer, message: `${answer.message} Check the object ID: ${other} has it too.`, attention: true };
}
