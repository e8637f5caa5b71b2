import type { z } from 'zod';
import type { Token } from '../../ledger/tokens';
import type { Action } from '../../domain/action/definition';
import { parse } from '../../domain/errors';
import { parsingOf } from '../../domain/size';
import { authenticate, requireOperator, requireOwnTenant } from '../access';
import { Problem } from '../problem';
import { readJson, readQuery, readWait } from '../request';
import type { Exchange, Service } from '../service';

export interface Call<Fields = unknown> extends Service {
  c: Exchange;
  token: Token;
  /** The body of a POST, or the query of a GET. */
  fields: Fields;
  /** From the `Prefer` header, in milliseconds. */
  wait?: number;
}

/** One endpoint. The router and the OpenAPI document are both made from these. */
export interface Route<Fields extends z.ZodObject = z.ZodObject> {
  name: string;
  method: 'get' | 'post';
  path: string;
  summary: string;
  operatorOnly?: boolean;
  /** It takes an `Idempotency-Key`. */
  keyed?: boolean;
  /** It honours `Prefer: wait`. */
  waits?: boolean;
  fields?: Fields;
  answer: z.ZodType;
  answerTo(call: Call<z.output<Fields>>): Promise<object>;
}

export const route = <Fields extends z.ZodObject>(definition: Route<Fields>): Route => definition;

export async function handle(service: Service, route: Route, c: Exchange): Promise<Response> {
  const token = await authenticate(service, c);
  if (route.operatorOnly) requireOperator(token);
  const isGet = route.method === 'get';
  const given = isGet ? readQuery(c) : await readBody(c, token, route);
  const fields = route.fields ? parse(route.fields, given, isGet ? 'query' : 'body', parsingOf(given)) : {};
  const wait = route.waits ? readWait(c) : undefined;
  return c.json(await route.answerTo({ ...service, c, token, fields, wait }));
}

/** Who is calling comes from the token, whatever the body says. */
async function readBody(c: Exchange, token: Token, { fields }: Route): Promise<unknown> {
  const body = await readJson(c);
  if (typeof body !== 'object' || body === null || Array.isArray(body)) {
    throw new Problem(400, 'The body must be a JSON object. If it is a string, it may have been encoded twice.');
  }
  const { tenant, by: _, ...rest } = body as Record<string, unknown>;
  requireOwnTenant(token, tenant ?? undefined);
  // Ignoring an actor would act with the token's rights, where the caller meant someone else's.
  if (rest.actor != null && !fields?.shape.actor) {
    throw new Problem(400, "This request takes no actor: it is made in the token's name.");
  }
  if (fields?.shape.tenant) rest.tenant = tenant ?? null;
  // Most languages write an optional field that is not set as null.
  return Object.fromEntries(Object.entries(rest).filter(([name, value]) => value !== null || name === 'input'));
}

export function findAction({ actions }: Service, name: string): Action | undefined {
  return actions.get(name) ?? [...actions.values()].find(({ formerly }) => formerly?.includes(name));
}

export function actionNamed(service: Service, name: string): Action {
  const action = findAction(service, name);
  if (action) return action;
  throw new Problem(400, `There is no action ${JSON.stringify(name.slice(0, 100))}. GET /v1/actions lists them.`);
}
