import { html } from 'hono/html';
import type { Token } from '../../client/tokens';
import type { Content, Markup } from './format';

function navigation({ name, tenant }: Token, search: string): Markup {
  return html`<nav aria-label="Console">
      <a href="/console" data-key="i">Inbox</a>
      <a href="/console/operations" data-key="a">All operations</a>
    </nav>
    <form role="search" action="/console/operations">
      <input
        type="search"
        name="q"
        value="${search}"
        maxlength="512"
        autocapitalize="off"
        spellcheck="false"
        aria-label="Search by operation, tool-call or provider ID"
        placeholder="Operation, tool-call or provider ID"
      />
      <button>Search</button>
    </form>
    <form class="who" method="post" action="/console/sign-out">
      <span>${name} · ${tenant ?? 'all tenants'}</span> <button class="link">Sign out</button>
    </form>`;
}

const KEYS = html`<footer>
  <kbd>/</kbd> search <kbd>i</kbd> inbox <kbd>a</kbd> all <kbd>j</kbd> <kbd>k</kbd> move in a list <kbd>d</kbd> decide
  <kbd>n</kbd> next
</footer>`;

export function page(
  { title, token, search = '' }: { title: string; token?: Token; search?: string },
  body: Content,
): Markup {
  return html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>${title} · Onceward</title>
        <link rel="icon" href="/console/assets/icon.svg" />
        <link rel="stylesheet" href="/console/assets/style.css" />
        <script src="/console/assets/keys.js" defer></script>
      </head>
      <body>
        <a class="skip" href="#main">Skip to the content</a>
        <header><strong>Onceward</strong>${token && navigation(token, search)}</header>
        <main id="main">${body}</main>
        ${token && KEYS}
      </body>
    </html>`;
}

export const alert = (text: Content): Markup => html`<p class="note bad" role="alert">${text}</p>`;

export function errorPage(detail: string, token?: Token): Markup {
  return page(
    { title: 'Error', token },
    html`<h1>That did not work</h1>
      ${alert(detail)}
      <p><a href="/console">Go to the inbox</a></p>`,
  );
}
