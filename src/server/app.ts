import { createMcpHandler } from '@modelcontextprotocol/server';
import { Hono } from 'hono';
import { createMcpServer } from '../agents/mcp/server';
import { authenticate, tenantOf } from './access';
import { attemptRoutes } from './api/attempts';
import { commandRoutes } from './api/commands';
import { toOpenApi } from './api/openapi';
import { runRoute } from './api/operations';
import { readRoutes } from './api/reads';
import { handle } from './api/route';
import { turnRoutes } from './api/turns';
import { createConsole } from './console/app';
import { Problem, toProblem } from './problem';
import { readJson } from './request';
import type { Env, Exchange, Service } from './service';

const ROUTES = [runRoute, ...readRoutes, ...commandRoutes, ...turnRoutes, ...attemptRoutes];

export function createApp(service: Service): Hono<Env> {
  const { client, logger } = service;
  const app = new Hono<Env>({ strict: false });
  const openApi = toOpenApi(ROUTES);

  for (const route of ROUTES) app[route.method](route.path, (c) => handle(service, route, c));
  app.post('/mcp', (c) => answerMcp(service, c));
  app.get('/openapi.json', (c) => c.json(openApi));
  app.get('/healthz', (c) => c.json({ status: 'ok' }));
  // Temporal is not asked: while it is down, operations are still accepted and repeats answered.
  app.get('/readyz', async (c) => {
    await client.list({ limit: 1 });
    return c.json({ status: 'ok' });
  });
  app.get('/metrics', async (c) => {
    const { tenant } = await authenticate(service, c);
    if (tenant !== null) throw new Problem(403, 'Metrics cover all tenants, so they need a token for all tenants.');
    return c.text(await client.metrics(), 200, { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' });
  });
  app.get('/', (c) => c.redirect('/console'));
  app.route('/console', createConsole(service));

  app.notFound(({ req }) => {
    const allow = ['GET', 'POST'].filter((method) => app.router.match(method, req.path)[0].length > 0).join(', ');
    if (allow) return new Problem(405, `This path takes ${allow}.`).toResponse({ allow });
    return new Problem(404, 'There is no such path. GET /openapi.json lists them.').toResponse();
  });
  app.onError((error) => toProblem(error, logger).toResponse());
  return app;
}

/** Streamable HTTP with no sessions: each request gets a server that acts for its own token. */
async function answerMcp(service: Service, c: Exchange): Promise<Response> {
  const token = await authenticate(service, c);
  // The conversation goes by the token's name, so that it survives the token being replaced.
  const caller = { tenant: tenantOf(token), actor: token.name, credential: token.name };
  const parsedBody = await readJson(c);
  // Made outside the handler, which would hide the error about an action that cannot be a tool.
  const server = createMcpServer({ client: service.client, actions: [...service.actions.values()], ...caller });
  return createMcpHandler(() => server).fetch(c.req.raw, { parsedBody });
}
