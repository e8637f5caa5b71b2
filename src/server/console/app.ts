import { Hono } from 'hono';
import { scopeOf } from '../access';
import { toProblem } from '../problem';
import type { Env, Service } from '../service';
import { ASSETS } from './assets';
import { withoutStop } from './format';
import { GUARDS } from './guards';
import { errorPage } from './layout';
import { listRoutes } from './lists/routes';
import { observedRoutes } from './observed/routes';
import { operationRoutes } from './operation/routes';
import { overviewPage } from './overview/page';
import { requireSession, sessionRoutes } from './session';
import { kept, readTyped } from './typed';

const UNANSWERED = 'The service got no answer. Try again in a moment.';
const UNANSWERED_FORM =
  'The service got no answer, so your form may or may not have been recorded. Go back and see; it is safe to send it again.';

export function createConsole(service: Service): Hono<Env> {
  const { client, logger } = service;
  const app = new Hono<Env>();

  app.use(...GUARDS);
  app.get('*', async (c, next) => {
    const { pathname, search } = new URL(c.req.url);
    const meant = withoutStop(pathname);
    return meant === pathname ? next() : c.redirect(meant + search, 303);
  });
  for (const [name, { type, text }] of Object.entries(ASSETS)) {
    app.get(`/assets/${name}`, (c) => c.body(text, 200, { 'content-type': `${type}; charset=utf-8` }));
  }
  app.route('/', sessionRoutes(service));
  app.use(requireSession(service));
  app.route('/', listRoutes(service));
  app.route('/operations', operationRoutes(service));
  app.route('/observed', observedRoutes(service));
  app.get('/overview', async (c) => {
    const { token } = c.var;
    const tenant = c.req.query('tenant')?.trim() || undefined;
    return c.html(overviewPage(token, { tenant }, await client.overview(scopeOf(token, tenant))));
  });

  app.all('*', (c) => c.html(errorPage('There is no such page.', c.var.token), 404));
  app.onError(async (error, c) => {
    const { status, message } = toProblem(error, logger);
    if (status < 500) return c.html(errorPage(message, c.var.token), status);
    if (c.req.method !== 'POST' || c.req.path.endsWith('/sign-in')) {
      return c.html(errorPage(UNANSWERED, c.var.token), status);
    }
    const typed = await readTyped(c).catch(() => undefined);
    return c.html(errorPage(UNANSWERED_FORM, c.var.token, kept(typed)), status);
  });
  return app;
}
