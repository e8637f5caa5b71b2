import { Hono, type MiddlewareHandler } from 'hono';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';
import { html } from 'hono/html';
import type { CookieOptions } from 'hono/utils/cookie';
import { SESSION_LIFETIME } from '../../ledger/tokens';
import { toProblem } from '../problem';
import type { Env, Exchange, Service } from '../service';
import type { Markup } from './format';
import { isHttps } from './guards';
import { alert, page } from './layout';
import { withTicks } from './lists/ticks';
import { kept, readForm, readTyped, type Typed } from './typed';

const COOKIE = 'onceward_session';
const HOME = '/console';
const SIGN_IN = '/console/sign-in';

const NOT_CLOSED =
  'This browser has forgotten your session, but the ledger did not answer, so the session is still valid for up to 12 ' +
  'hours. If anyone may have copied its cookie, revoke your token once the ledger is back.';

export const sessionOf = (c: Exchange): string => getCookie(c, COOKIE) ?? '';

export const cookieOptions = (c: Exchange): CookieOptions => ({
  path: HOME,
  httpOnly: true,
  // Not Strict, or a link in an alert would always land on the sign-in page.
  sameSite: 'Lax',
  secure: isHttps(c),
});

/** A link that signs in with the token and goes on to `next`. */
export function signInLink(url: string, token: string, next?: string): string {
  return `${url}${SIGN_IN}?token=${token}${next ? `&next=${next}` : ''}`;
}

/** Keeps `next` only if it is a page of the console, so that a sign-in link cannot lead on to another site. */
const consolePath = (next = ''): string =>
  /^\/console([/?][!-~]*)?$/.test(next) && !next.includes('..') ? next : HOME;

function signInPage({ token, next }: Typed, problem?: string, unsent?: Typed): Markup {
  return page(
    { title: 'Sign in' },
    html`<form class="card narrow" method="post" action="${SIGN_IN}">
      <h1>Sign in</h1>
      ${problem && alert(problem)} ${unsent && kept(unsent)}
      <input type="hidden" name="next" value="${consolePath(next)}" />
      <label>Operator token <input type="password" name="token" value="${token}" required autofocus /></label>
      <button class="primary">Sign in</button>
      <p class="quiet">To make one: <code>onceward token create --role operator --all-tenants --name YOU</code></p>
    </form>`,
  );
}

export function sessionRoutes({ client, logger }: Service): Hono<Env> {
  async function signIn(c: Exchange, { token: secret = '', next }: Typed): Promise<Response> {
    const token = await client.tokens.check(secret.trim());
    if (!token) return c.html(signInPage({ next }, 'This token is unknown or revoked.'), 401);
    if (token.role !== 'operator') {
      return c.html(signInPage({ next }, 'This is an agent token. The console needs an operator token.'), 403);
    }
    const session = await client.tokens.openSession(token);
    setCookie(c, COOKIE, session, { ...cookieOptions(c), maxAge: SESSION_LIFETIME / 1000 });
    return c.redirect(consolePath(next), 303);
  }

  async function signOut(c: Exchange): Promise<Response> {
    try {
      await client.tokens.closeSession(deleteCookie(c, COOKIE, cookieOptions(c)) ?? '');
      return c.redirect(SIGN_IN, 303);
    } catch (error) {
      return c.html(signInPage({}, NOT_CLOSED), toProblem(error, logger).status);
    }
  }

  return new Hono<Env>()
    .get('/sign-in', async (c) => {
      const query = c.req.query();
      const session = sessionOf(c);
      if (!query.token && session && (await client.tokens.checkSession(session).catch(() => undefined))) {
        return c.redirect(consolePath(query.next), 303);
      }
      // Another site must not sign a browser in as someone else unseen, so its link only fills in the form.
      const isOpenedByUser = query.token && c.req.header('sec-fetch-site') === 'none';
      return isOpenedByUser ? signIn(c, query) : c.html(signInPage(query));
    })
    .post('/sign-in', async (c) => signIn(c, await readTyped(c)))
    .post('/sign-out', signOut);
}

export function requireSession({ client }: Service): MiddlewareHandler<Env> {
  return async (c, next) => {
    const session = sessionOf(c);
    const token = session && (await client.tokens.checkSession(session));
    if (token) {
      c.set('token', token);
      return next();
    }
    const { pathname, search } = new URL(c.req.url);
    const here = pathname + search;
    if (c.req.method !== 'POST') return c.redirect(`${SIGN_IN}?${new URLSearchParams({ next: here })}`, 303);
    const back = { next: withTicks(pathname, search, (await readForm(c)).getAll('id')) };
    const ended = 'Your session has ended, so nothing was recorded. Sign in and send it again.';
    return c.html(signInPage(back, ended, await readTyped(c)), 401);
  };
}
