import type { z } from 'zod';
import type { Context } from '../engine/context';
import type { Role } from '../ledger/tokens';
import { OncewardError } from '../domain/errors';
import { NOTHING_RECORDED, type Answer } from './answer';
import { readRequest } from './request';

/** One command. The client, the HTTP routes with their OpenAPI document, the CLI and the console are made from these. */
export interface CommandSpec<Schema extends z.ZodObject = z.ZodObject, Result extends Answer = Answer> {
  /** The client's method. Paths and the CLI spell it with hyphens. */
  name: string;
  summary: string;
  /** The role that a token needs; an operator may do all that an agent may. With null, the command has no HTTP route. */
  role: Role | null;
  /** The request. Its fields' descriptions are the CLI's help, and the OpenAPI document's. */
  schema: Schema;
  /** The fields that the CLI takes as arguments, and not as options. */
  arguments: string[];
  /** It reads, starts or signals a workflow. The others need only the ledger. */
  usesTemporal?: boolean;
  /** The result, for the OpenAPI document. */
  answer: z.ZodType<Result>;
  /** `confinedTo` is the one tenant that the author may learn anything of, if there is such a limit. */
  run(context: Context, request: z.output<Schema>, confinedTo?: string): Promise<Result>;
}

export function defineCommand<Schema extends z.ZodObject, Result extends Answer>(
  command: CommandSpec<Schema, Result>,
): CommandSpec<Schema, Result> {
  return command;
}

/** `clearFlag` is `clear-flag`. */
export const hyphenated = (name: string): string => name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);

/** Checks a request and carries it out. A refusal's message can be shown to a person as it is. */
export async function runCommand<Schema extends z.ZodObject, Result extends Answer>(
  context: Context,
  command: CommandSpec<Schema, Result>,
  request: unknown,
  confinedTo?: string,
): Promise<Result> {
  try {
    return await command.run(context, readRequest(command.schema, request), confinedTo);
  } catch (error) {
    // After `unavailable`, nobody knows whether it was recorded.
    if (!(error instanceof OncewardError) || error.code === 'unavailable') throw error;
    const { code, message, operationId, tooLarge } = error;
    throw new OncewardError(code, `${NOTHING_RECORDED} ${message}`, { operationId, tooLarge });
  }
}
