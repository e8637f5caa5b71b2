import { Hono } from 'hono';
import { scopeOf } from '../../access';
import { onCode } from '../../problem';
import type { Env, Service } from '../../service';
import { toNumber } from '../submit';
import { observedPage } from './page';

const messageIfInvalid = onCode('invalid_input', ({ message }) => message);

export function observedRoutes({ client }: Service): Hono<Env> {
  return new Hono<Env>().get('/', async (c) => {
    const { token } = c.var;
    const given = (name: string): string | undefined => c.req.query(name)?.trim() || undefined;
    const filter = { tool: given('tool'), since: given('since'), cursor: given('cursor') };
    const view = { ...filter, tenant: given('tenant'), limit: given('limit') };
    const request = { ...filter, ...scopeOf(token, view.tenant), limit: toNumber(view.limit) };
    const report = await client.observed(request).catch(messageIfInvalid);
    return c.html(observedPage(token, view, report), typeof report === 'string' ? 400 : 200);
  });
}
