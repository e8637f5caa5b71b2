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

/** An answer on its way to a page. `standing` is how its operation stood when it was given. */
export type CarriedAnswer = Answer & { standing?: string };

/** What a command said. It is green only if what was asked for is now true. */
export function banner(answer: Answer, onward?: Content, tone = isSuccess(answer) ? 'good' : 'doubt'): Markup {
  // The first sentence says what was recorded, and stays true. The rest can go out of date: see assets/watch.js.
  const [recorded = '', ...rest] = visible(answer.message).split(/(?<=\.) /);
  return html`<div
    class="banner note ${tone}"
    role="${isSuccess(answer) ? 'status' : 'alert'}"
    ${answer.change !== 'none' && 'data-recorded'}
  >
    <span>${recorded} <span class="standing">${rest.join(' ')}</span></span> ${onward}
  </div>`;
}

/** Redirects to a page that shows the answer once. The answer travels in a signed cookie, so that no link can fake one. */
export async function redirectWith(
  c: Exchange,
  url: string,
  { change, attention, message, standing }: CarriedAnswer,
): Promise<Response> {
  const shown = message.length > MAX_MESSAGE ? `${message.slice(0, MAX_MESSAGE)}…` : message;
  const carried = { path: url.split('?')[0], change, attention, standing, message: shown };
  const value = Buffer.from(JSON.stringify(carried)).toString('base64url');
  await setSignedCookie(c, COOKIE, value, sessionOf(c), { ...cookieOptions(c), maxAge: LIFETIME_SECONDS });
  return c.redirect(url, 303);
}

/** Takes the answer out of the cookie if it is meant for this page. Another tab's page leaves it there. */
export async function takeAnswer(c: Exchange): Promise<CarriedAnswer | undefined> {
  const value = await getSignedCookie(c, sessionOf(c), COOKIE);
  if (!value) return undefined;
  const { path, ...answer } = JSON.parse(Buffer.from(value, 'base64url').toString()) as CarriedAnswer & {
    path: string;
  };
  if (path !== c.req.path) return undefined;
  deleteCookie(c, COOKIE, cookieOptions(c));
  return answer;
}
