import { userInfo } from 'node:os';
import { InvalidArgumentError, Option, type Command } from 'commander';
import type { Client } from '../../client/client';
import type { OperationRef } from '../../client/context';
import type { ListRequest } from '../../client/inspect';
import { refuse } from './command';

export type Filter = Omit<ListRequest, 'limit' | 'cursor'>;

export function withFilter(command: Command): Command {
  return command
    .option('--tenant <tenant>', 'only this tenant')
    .option('--action <action>', 'only this action')
    .option('--status <status>', 'awaiting_approval, pending, unknown, succeeded, failed, cancelled or abandoned', word)
    .option('--needs-person', 'only what awaits approval or needs an operator')
    .option('--needs-operator', 'only what needs an operator');
}

export const tenantOption = (): Option => new Option('--tenant <tenant>', 'look only in this tenant');

export const byOption = (): Option => new Option('--by <name>', 'who is doing this (default: your user name)');

export function author({ by }: { by?: string }): string {
  try {
    return by ?? process.env.SUDO_USER ?? userInfo().username;
  } catch {
    refuse('invalid_input', 'This user has no name, as in some containers: pass --by.');
  }
}

/** `Not-Executed` is `not_executed`. */
export const word = (text: string): string => text.trim().toLowerCase().replace(/[- ]/g, '_');

export function wholeNumber(text: string): number {
  if (!/^\d+$/.test(text.trim())) throw new InvalidArgumentError('Expected a whole number.');
  return Number(text);
}

export function json(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new InvalidArgumentError(`Expected JSON: ${(error as Error).message}`);
  }
}

/**
 * Finds an operation's tenant. Only a command that changes nothing may take `anyIdentifier`:
 * providers and models reuse theirs.
 */
export async function locate(
  client: Client,
  id: string,
  { tenant, anyIdentifier }: { tenant?: string; anyIdentifier?: boolean },
): Promise<OperationRef> {
  const { operations } = await client.list({ identifier: id, limit: 1000, ...(tenant !== undefined && { tenant }) });
  const exact = operations.find(({ operationId }) => operationId === id.trim());
  const found = exact ?? (anyIdentifier && operations.length === 1 ? operations[0] : undefined);
  if (found) return { tenant: found.tenant, operationId: found.operationId };

  if (operations.length === 0) refuse('not_found', `No operation${tenant ? ` of ${tenant}` : ''} has the ID ${id}.`);
  const ids = operations.slice(0, 5).map(({ operationId }) => operationId);
  const more = operations.length > ids.length ? ' and more' : '';
  refuse('invalid_input', `${id} belongs to ${ids.join(', ')}${more}. Give the operation ID.`);
}
