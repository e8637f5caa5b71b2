import { Hono } from 'hono';
import { csrf } from 'hono/csrf';
import { secureHeaders } from 'hono/secure-headers';
import type { OperationRef } from '../../client/context';
import type { Status } from '../../domain/operation/outcome';
import { scopeOf } from '../access';
import { Problem, toProblem } from '../problem';
import type { Env, Exchange, Service } from '../service';
import { ASSETS } from './assets';
import { COMMANDS } from './commands';
import { pathOf, toText, type Markup } from './format';
import { errorPage } from './layout';
import { inboxPage, listPage } from './lists';
import { operationPage, type View } from './operation';
import { readForm, requireSession, sessionRoutes } from './session';

/** A whole outage on one page, where it can be counted and searched. */
const INBOX_PAGE = 500;

const [NONE, SELF] = [["'none'"], ["'self'"]];
const headers = secureHeaders({
  contentSecurityPolicy: {
    ...{ defaultSrc: NONE, baseUri: NONE, frameAncestors: NONE },
    ...{ styleSrc: SELF, scriptSrc: SELF, imgSrc: SELF, formAction: SELF },
  },
  // With `no-referrer`, browsers send `Origin: null` with a form.
  referrerPolicy: 'same-origin',
  xFrameOptions: 'DENY',
  // That is for whoever owns the host name to set.
  strictTransportSecurity: false,
});

const UNANSWERED =
  'The service got no answer. If you sent a form, it may have been recorded: open the operation to see.';

export function createConsole(service: Service): Hono<Env> {
  const { client, logger } = service;
  const app = new Hono<Env>();
  const refOf = (c: Exchange): Promise<OperationRef> => client.tokens.reach(c.var.token, c.req.param('id') ?? '');

  async function show({ var: { token } }: Exchange, ref: OperationRef, more: Partial<View>): Promise<Markup> {
    // Read first, so that the form never names an attempt that the timeline lacks.
    const operation = await client.get(ref);
    const [events, explanation, earlier, inbox] = await Promise.all([
      client.events(ref),
      client.explain(ref),
      operation.follows ? client.get({ ...ref, operationId: operation.follows }) : undefined,
      more.done ? client.list({ ...scopeOf(token), needsPerson: true, limit: 2 }) : undefined,
    ]);
    const next = inbox?.operations.find(({ operationId }) => operationId !== ref.operationId);
    return operationPage({ token, operation, events, explanation, earlier, next, ...more });
  }

  app.use(headers, csrf(), (c, next) => (c.header('cache-control', 'no-store'), next()));
  for (const [name, { type, text }] of Object.entries(ASSETS)) {
    app.get(`/assets/${name}`, (c) => c.body(text, 200, { 'content-type': `${type}; charset=utf-8` }));
  }
  app.route('/', sessionRoutes(service));
  app.use(requireSession(service));

  app.get('/', async (c) => {
    const { action, cursor } = c.req.query();
    const found = await client.list({ ...scopeOf(c.var.token), needsPerson: true, action, cursor, limit: INBOX_PAGE });
    return c.html(inboxPage(c.var.token, found, { action }));
  });

  app.get('/operations', async (c) => {
    const { status, cursor } = c.req.query();
    // An ID copied from a log often comes with its quotes.
    const q =
      c.req
        .query('q')
        ?.replace(/^\s*(["'`])(.*)\1,?\s*$/, '$2')
        .trim() || undefined;
    const found = await client.list({ ...scopeOf(c.var.token), identifier: q, status: status as Status, cursor });
    const [first, second] = found.operations;
    if (q && first && !second && !cursor) return c.redirect(pathOf(first.operationId), 303);
    return c.html(listPage(c.var.token, found, { q, status }));
  });

  app.get('/operations/:id', async (c) =>
    c.html(await show(c, await refOf(c), { done: COMMANDS.get(c.req.query('done'))?.done })),
  );

  app.get('/operations/:id/payload', async (c) => {
    const { payload, erased } = await client.get(await refOf(c));
    if (erased) throw new Problem(404, 'The request was erased.');
    return c.text(toText(payload));
  });

  app.post('/operations/:id', async (c) => {
    const [ref, typed] = await Promise.all([refOf(c), readForm(c)]);
    const command = COMMANDS.get(typed.command);
    if (!command) throw new Problem(400, 'The form named no command.');
    // A browser counts a line break as one character, and sends it as two.
    const reason = typed.reason?.replaceAll('\r\n', '\n').trim() || undefined;
    try {
      const { operationId } = await command.give(client, { ...ref, by: c.var.token.name, reason }, typed);
      return c.redirect(`${pathOf(operationId)}?done=${typed.command}`, 303);
    } catch (error) {
      const problem = toProblem(error, logger);
      if (problem.status >= 500) throw problem;
      const refusal = `Nothing was recorded. ${problem.message} This page shows how it stands now.`;
      return c.html(await show(c, ref, { refusal, typed }), problem.status);
    }
  });

  app.all('*', (c) => c.html(errorPage('There is no such page.', c.var.token), 404));
  app.onError((error, c) => {
    const { status, message } = toProblem(error, logger);
    return c.html(errorPage(status >= 500 ? UNANSWERED : message, c.var.token), status);
  });
  return app;
}
