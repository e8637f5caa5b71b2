import { deleteCookie, getSignedCookie, setSignedCookie } from 'hono/cookie';
import { html } from 'hono/html';
import type { Answer } from '../../commands/answer';
import { visible } from '../../domain/visible';
import type { Exchange } from '../service';
import type { Content, Markup } from './format';
import { cookieOptions, sessionOf } from './session';

const COOKIE = 'onceward_banner';
const LIFETIME_SECONDS = 60;
/** A cookie holds 4 KB. */
const MAX_MESSAGE = 900;

export const isSuccess = ({ change, attention }: { change: string; attention: boolean }): boolean =>
  change !== 'none' && !attention;

/** What a command said. It is green only if what was asked for is now true. */
export function banner(answer: Answer, onward?: Content): Markup {
  return html`<div
    class="banner note ${isSuccess(answer) ? 'good' : 'doubt'}"
    role="${isSuccess(answer) ? 'status' : 'alert'}"
    ${answer.change !== 'none' && 'data-recorded'}
  >
    <span>${visible(answer.message)}</span> ${onward}
  </div>`;
}

/** Redirects to a page that shows the answer once. The answer travels in a signed cookie, so that no link can fake one. */
export async function redirectWith(
  c: Exchange,
  url: string,
  { change, attention, message }: Answer,
): Promise<Response> {
  const shown = message.length > MAX_MESSAGE ? `${message.slice(0, MAX_MESSAGE)}…` : message;
  const carried = { path: url.split('?')[0], change, attention, message: shown };
  const value = Buffer.from(JSON.stringify(carried)).toString('base64url');
  await setSignedCookie(c, COOKIE, value, sessionOf(c), { ...cookieOptions(c), maxAge: LIFETIME_SECONDS });
  return c.redirect(url, 303);
}

/** Takes the answer out of the cookie if it is meant for this page. Another tab's page leaves it there. */
export async function takeAnswer(c: Exchange): Promise<Answer | undefined> {
  const value = await getSignedCookie(c, sessionOf(c), COOKIE);
  if (!value) return undefined;
  const { path, ...answer } = JSON.parse(Buffer.from(value, 'base64url').toString()) as Answer & { path: string };
  if (path !== c.req.path) return undefined;
  deleteCookie(c, COOKIE, cookieOptions(c));
  return answer;
}
