// What the answer to a write says that the provider made.
import type { Receipt } from '../../domain/action/definition';
import { saysProcessing, type HttpRules } from './reply';
import type { HttpReply } from './transport';

export interface HttpReceipt<Result = unknown> extends Receipt<Result> {
  objectId: string;
  /** Why the object, which the provider made, has already come to nothing. */
  failed?: string;
}

export function isSuccess({ status }: HttpReply): boolean {
  return status >= 200 && status < 300;
}

/** Gives `undefined` for an answer that proves nothing. `read` is the definition's own `receipt`. */
export function receiptOf<Result>(
  reply: HttpReply,
  rules: HttpRules,
  read: () => HttpReceipt<Result>,
): Partial<HttpReceipt<Result>> | undefined {
  if (!isSuccess(reply)) return undefined;
  if (saysProcessing(reply, rules)) {
    // It may have no body, and name the object in a header. With no ID, nothing could ever settle it.
    const found = identified(read);
    return found && { ...found, processing: true };
  }
  const found = reply.body === undefined ? undefined : identified(read);
  if (found) return found;
  return statusesThatProveSuccess(rules).includes(reply.status) ? {} : undefined;
}

function statusesThatProveSuccess({ provesEffect, processing, contract }: HttpRules): readonly number[] {
  if (provesEffect) return provesEffect;
  // From a provider that answers later, the unread body of a 201 may have said that the object is processing or has failed.
  const answersLater = processing !== undefined || (contract !== 'none' && contract.completesWithin !== undefined);
  return answersLater ? [204] : [201, 204];
}

function identified<Result>(read: () => HttpReceipt<Result>): HttpReceipt<Result> | undefined {
  try {
    const found = read();
    return found.objectId ? { ...found, objectId: String(found.objectId) } : undefined;
  } catch {
    return undefined;
  }
}
