import type { MiddlewareHandler } from 'hono';
import { csrf } from 'hono/csrf';
import { secureHeaders } from 'hono/secure-headers';
import type { Exchange } from '../service';

const NONE = ["'none'"];
const SELF = ["'self'"];

const headers = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: NONE,
    baseUri: NONE,
    frameAncestors: NONE,
    styleSrc: SELF,
    scriptSrc: SELF,
    imgSrc: SELF,
    formAction: SELF,
  },
  // With `no-referrer`, browsers send `Origin: null` with a form.
  referrerPolicy: 'same-origin',
  xFrameOptions: 'DENY',
  // HSTS covers the whole host name, so it is for the name's owner to set.
  strictTransportSecurity: false,
});

const noStore: MiddlewareHandler = (c, next) => {
  c.header('cache-control', 'no-store');
  return next();
};

/** What the first of a chain of proxies saw. A form on another site cannot set these headers. */
const forwarded = (c: Exchange, name: 'proto' | 'host'): string | undefined =>
  c.req.header(`x-forwarded-${name}`)?.split(',')[0]?.trim();

/** Whether the browser reached the service over TLS, which a proxy has ended. */
export const isHttps = (c: Exchange): boolean =>
  forwarded(c, 'proto') === 'https' || c.req.header('origin')?.startsWith('https:') === true;

const sameOrigin = csrf({
  origin: (origin, c) =>
    origin === `${isHttps(c) ? 'https' : 'http'}://${forwarded(c, 'host') ?? c.req.header('host')}`,
});

/** The middleware that runs before every page of the console. */
export const GUARDS = [headers, noStore, sameOrigin];
