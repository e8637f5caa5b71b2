import { userInfo } from 'node:os';
import { InvalidArgumentError, Option } from 'commander';
import type { Client } from '../../client/client';
import type { OperationRef } from '../../client/context';
import { refuse } from './command';

export const tenantOption = (): Option => new Option('--tenant <tenant>', 'look only in this tenant');

/** The author of a command that names none. */
export function userName(isOptional: boolean): string | undefined {
  try {
    return process.env.SUDO_USER ?? userInfo().username;
  } catch {
    if (isOptional) return undefined;
    refuse('invalid_input', 'This user has no name, as in some containers: pass --by, or --source.');
  }
}

export function wholeNumber(text: string): number {
  if (!/^\d+$/.test(text.trim())) throw new InvalidArgumentError('Expected a whole number.');
  return Number(text);
}

/**
 * Finds an operation's tenant. Only a command that changes nothing may take `anyIdentifier`, which is whatever a search
 * takes: providers and models reuse their IDs.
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

  if (operations.length === 0) refuse('not_found', `No operation${tenant ? ` of ${tenant}` : ''} has the ID ${id}.`);
  const ids = operations.slice(0, 5).map(({ operationId }) => operationId);
  const more = operations.length > ids.length ? ' and more' : '';
  refuse('invalid_input', `${id} belongs to ${ids.join(', ')}${more}. Give the operation ID.`);
}
