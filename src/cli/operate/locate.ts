import type { Client } from '../../client/client';
import type { OperationRef } from '../../engine/context';
import { OncewardError } from '../../domain/errors';

/**
 * Finds an operation's tenant. With `anyIdentifier`, `id` may be whatever a search takes. That is only for commands
 * that change nothing, because providers and models reuse their IDs.
 */
export async function locate(
  client: Client,
  id: string,
  { tenant, anyIdentifier }: { tenant?: string; anyIdentifier?: boolean },
): Promise<OperationRef> {
  const scope = { limit: 1000, ...(tenant !== undefined && { tenant }) };
  let { operations } = await client.list({ ...scope, identifier: id });
  if (operations.length === 0 && anyIdentifier) ({ operations } = await client.list({ ...scope, search: id }));
  const exact = operations.find(({ operationId }) => operationId === id.trim());
  const found = exact ?? (anyIdentifier && operations.length === 1 ? operations[0] : undefined);
  if (found) return { tenant: found.tenant, operationId: found.operationId };

  if (operations.length === 0) {
    throw new OncewardError('not_found', `No operation${tenant ? ` of ${tenant}` : ''} has the ID ${id}.`);
  }
  const ids = operations.slice(0, 5).map(({ operationId }) => operationId);
  const more = operations.length > ids.length ? ' and more' : '';
  throw new OncewardError('invalid_input', `${id} belongs to ${ids.join(', ')}${more}. Give the operation ID.`);
}
