import { z } from 'zod';
import { answeredSchema } from '../../commands/answer';
import * as answers from './answers';
import type { Route } from './route';

/** Answers that get a name, so that generated clients share one type for each. */
const NAMED = {
  Outcome: answers.outcome,
  Answered: answeredSchema,
  Operation: answers.operation,
  Page: answers.page,
  Explanation: answers.explanation,
  Problem: answers.problem,
};

const text = { type: 'string' };
const PATH_PARAMETER = /:(\w+)/g;
const KEY = {
  name: 'Idempotency-Key',
  in: 'header',
  schema: text,
  description: 'Names the intent. It is required unless the action has a key of its own, or the body names a turn',
};
const PREFER = { name: 'Prefer', in: 'header', schema: text, description: '`wait=N` waits for up to N seconds' };

function toSchema(schema: z.ZodType, io: 'input' | 'output' = 'input'): z.core.JSONSchema.BaseSchema {
  const { $schema: _, ...rest } = z.toJSONSchema(schema, { io });
  return rest;
}

function content(schema: z.ZodType, type = 'application/json'): object {
  const [name] = Object.entries(NAMED).find(([, named]) => named === schema) ?? [];
  return { [type]: { schema: name ? { $ref: `#/components/schemas/${name}` } : toSchema(schema) } };
}

function describe({ name, method, path, summary, operatorOnly, keyed, waits, fields, answer }: Route): object {
  const query = method === 'get' && fields ? toSchema(fields, 'output').properties : undefined;
  const parameters = [
    ...[...path.matchAll(PATH_PARAMETER)].map(([, name]) => ({ name, in: 'path', required: true, schema: text })),
    ...(keyed ? [KEY] : []),
    ...(waits ? [PREFER] : []),
    ...Object.entries(query ?? {}).map(([name, schema]) => ({ name, in: 'query', schema })),
  ];
  const answered = (description: string): object => ({ description, content: content(answer) });
  return {
    operationId: name,
    summary,
    ...(operatorOnly && { description: 'Needs an operator token.' }),
    parameters,
    ...(method === 'post' &&
      fields && { requestBody: { required: !fields.safeParse({}).success, content: content(fields) } }),
    responses: {
      ...(keyed && waits
        ? { 200: answered('Closed: read `status`'), 202: answered('Still open') }
        : { 200: answered('Done') }),
      default: { description: 'An RFC 9457 problem', content: content(answers.problem, 'application/problem+json') },
    },
  };
}

/** OpenAPI 3.1 uses JSON Schema as it is, so zod's own conversion is all that it needs. */
export function toOpenApi(routes: readonly Route[]): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes) {
    const path = route.path.replace(PATH_PARAMETER, '{$1}');
    paths[path] = { ...paths[path], [route.method]: describe(route) };
  }
  return {
    openapi: '3.1.0',
    info: { title: 'Onceward', version: '1' },
    security: [{ token: [] }],
    paths,
    components: {
      securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
      schemas: Object.fromEntries(Object.entries(NAMED).map(([name, schema]) => [name, toSchema(schema)])),
    },
  };
}
