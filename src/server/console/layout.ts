import { html } from 'hono/html';
import type { Token } from '../../ledger/tokens';
import { visible, visibleLine } from '../../domain/visible';
import { name, type Content, type Markup } from './format';

const SECTIONS = [
  { label: 'Inbox', href: '/console', key: 'i' },
  { label: 'All operations', href: '/console/operations', key: 'a' },
  { label: 'Overview', href: '/console/overview', key: 'o' },
  { label: 'Observed', href: '/console/observed', key: 'w' },
] as const;

interface Frame {
  title: string;
  token?: Token;
  section?: (typeof SECTIONS)[number]['label'];
  /** What is in the search box. */
  search?: string;
}

function navigation(token: Token, { section, search }: Frame): Markup {
  return html`<nav aria-label="Console">
      ${SECTIONS.map(
        ({ label, href, key }) =>
          html`<a href="${href}" data-key="${key}" aria-current="${label === section ? 'page' : 'false'}">${label}</a>`,
      )}
    </nav>
    <form role="search" action="/console/operations">
      <input
        type="search"
        name="q"
        value="${search}"
        autocapitalize="off"
        spellcheck="false"
        aria-label="Search by target, subject, key or any ID"
        placeholder="Target, subject, key or any ID"
      />
      <button>Search</button>
    </form>
    <form class="who" method="post" action="/console/sign-out">
      <span>${name(token.name)} · ${name(token.tenant ?? 'all tenants')}</span> <button class="link">Sign out</button>
    </form>`;
}

const KEYS = html`<footer>
  <kbd>/</kbd> search <kbd>i</kbd> inbox <kbd>a</kbd> all <kbd>o</kbd> overview <kbd>w</kbd> observed <kbd>j</kbd>
  <kbd>k</kbd> move <kbd>x</kbd> select <kbd>A</kbd> <kbd>D</kbd> <kbd>R</kbd> approve, deny or recheck those
  <kbd>d</kbd> decide <kbd>n</kbd> next <kbd>b</kbd> back to the list
</footer>`;

export function page(frame: Frame, body: Content): Markup {
  const { title, token } = frame;
  return html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>${visibleLine(title)} · Onceward</title>
        <link rel="icon" href="/console/assets/icon.svg" />
        <link rel="stylesheet" href="/console/assets/style.css" />
        <script src="/console/assets/console.js" type="module"></script>
      </head>
      <body>
        <a class="skip" href="#main">Skip to the content</a>
        <header><strong class="brand">Onceward</strong>${token && navigation(token, frame)}</header>
        <main id="main">${body}</main>
        ${token && KEYS}
      </body>
    </html>`;
}

export const alert = (text: string): Markup => html`<p class="note bad" role="alert">${visible(text)}</p>`;

export function errorPage(detail: string, token?: Token, more?: Content): Markup {
  return page(
    { title: 'Error', token },
    html`<h1>That did not work</h1>
      ${alert(detail)} ${more}
      <p><a href="/console">Go to the inbox</a></p>`,
  );
}
