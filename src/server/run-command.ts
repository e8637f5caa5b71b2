import type { z } from 'zod';
import type { Client } from '../client/client';
import type { OperationRef } from '../engine/context';
import type { Token } from '../ledger/tokens';
import type { Answer } from '../commands/answer';
import type { CommandSpec } from '../commands/command';
import type { Actor } from '../domain/action/definition';
import { actorOf, isActorOf, requireOperator, scopeOf } from './access';
import { Problem } from './problem';

type Fields = Record<string, unknown> & { tenant?: string; operationId?: string; source?: string; actor?: Actor };

/** Gives a command in a token's name. This is where the API and the console keep a token to its role and its tenant. */
export async function runCommandAs<Schema extends z.ZodObject, Result extends Answer>(
  client: Client,
  token: Token,
  command: CommandSpec<Schema, Result>,
  { tenant, ...fields }: Fields,
): Promise<Result> {
  if (command.role === null) throw new Problem(403, `No token may ${command.name}.`);
  if (command.role === 'operator') requireOperator(token);

  const scope = scopeOf(token, tenant);
  const ref = fields.operationId === undefined ? undefined : await client.tokens.reach(token, fields.operationId);
  const { shape } = command.schema;
  // A report that names a source, or only an object, passes on the provider's word and is not the person's own.
  const isOwnWord = !('source' in shape) || (!fields.source && ref !== undefined);
  const request = {
    ...fields,
    ...ref,
    ...scope,
    ...('by' in shape && isOwnWord && { by: token.name }),
    ...('source' in shape && { source: fields.source ? `${token.name}: ${fields.source}` : token.name }),
    ...('actor' in shape && ref && { actor: await retryingActor(client, token, ref, fields.actor) }),
  };
  return client.runCommand(command, request, token.tenant ?? undefined);
}

/** The actor in whose name a retry is asked for. An agent token that names no end user may retry anything that it made. */
async function retryingActor(
  client: Client,
  token: Token,
  ref: OperationRef,
  user?: Actor,
): Promise<Actor | undefined> {
  if (user !== undefined) return actorOf(token, user);
  if (token.role !== 'agent') return undefined;
  const { actor: owner } = await client.get(ref);
  return isActorOf(token, owner) ? owner : token.name;
}
