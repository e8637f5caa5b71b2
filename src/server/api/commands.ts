import { z } from 'zod';
import { COMMANDS } from '../../commands';
import { hyphenated, type CommandSpec } from '../../commands/command';
import { typedName } from '../../domain/fields';
import { runCommandAs } from '../run-command';
import { route, type Route } from './route';

/** What comes from the token, the path and the `Prefer` header. */
const NOT_IN_BODY = ['by', 'tenant', 'operationId', 'wait'];

const tenant = typedName.optional().describe('Only a token for all tenants need name one');
const source = typedName
  .optional()
  .describe(
    "Where the word came from. It is recorded after the token's name. Without one, a report on an operation is a person's",
  );

function toRoute(command: CommandSpec, place: 'operation' | 'top'): Route {
  const { name, summary, role, schema, answer } = command;
  const own = Object.entries<z.ZodType>(schema.shape).filter(([field]) => !NOT_IN_BODY.includes(field));
  const isOfOperation = place === 'operation';
  return route({
    name: isOfOperation ? `${name}Operation` : name,
    method: 'post',
    path: `/v1/${isOfOperation ? 'operations/:id/' : ''}${hyphenated(name)}`,
    summary,
    operatorOnly: role === 'operator',
    waits: 'wait' in schema.shape,
    fields: z.strictObject({
      ...Object.fromEntries(own),
      ...('source' in schema.shape && { source }),
      ...(!isOfOperation && { tenant }),
    }) as z.ZodObject,
    answer,
    answerTo: ({ client, token, c, fields, wait }) =>
      runCommandAs(client, token, command, {
        ...fields,
        ...(isOfOperation && { operationId: c.req.param('id') ?? '' }),
        ...(wait !== undefined && { wait }),
      }),
  });
}

/** A command that takes an operation ID has a route under the operation. If it works without an ID, it has one under `/v1`. */
function routesOf(command: CommandSpec): Route[] {
  if (command.role === null) return [];
  const id = command.schema.shape.operationId as z.ZodType | undefined;
  if (id === undefined) return [toRoute(command, 'top')];
  const isOptional = z.object({ id }).safeParse({}).success;
  return isOptional ? [toRoute(command, 'operation'), toRoute(command, 'top')] : [toRoute(command, 'operation')];
}

export const commandRoutes: Route[] = COMMANDS.flatMap(routesOf);
