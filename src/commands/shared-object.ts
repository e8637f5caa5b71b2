import type { Context, OperationRef } from '../engine/context';
import { list, type ListRequest, type Page } from '../queries/list';
import type { Answered } from './answer';

/** Another of the tenant's operations that has this object. Its ID may then have been copied from the wrong row. */
export async function otherOwner(
  read: (request: ListRequest) => Promise<Page>,
  { tenant, operationId }: OperationRef,
  objectId: string,
): Promise<string | undefined> {
  const { operations } = await read({ tenant, identifier: objectId });
  return operations.find((other) => other.operationId !== operationId && other.objectId === objectId)?.operationId;
}

/** Adds a warning to the answer of a command in which a person gave such an ID. */
export async function warnIfShared(
  context: Context,
  tenant: string,
  objectId: string | undefined,
  answer: Answered,
): Promise<Answered> {
  if (objectId === undefined) return answer;
  const ref = { tenant, operationId: answer.operationId };
  const other = await otherOwner((request) => list(context, request), ref, objectId);
  return other ? { ...answer, message: `${answer.message} Check the object ID: ${other} has it too.` } : answer;
}
