import { html } from 'hono/html';
import type { Listed } from '../../client/inspect';
import type { Page } from '../../client/list';
import type { Token } from '../../client/tokens';
import { STATUSES } from '../../domain/operation/outcome';
import { ago, badge, instant, pathOf, plural, span, type Content, type Markup } from './format';
import { page } from './layout';
import { why } from './words';

type Query = Record<string, string | undefined>;

/** From this many in doubt, the likely cause is an outage. */
const MANY = 10;

function link(path: string, query: Query): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}

function chip(href: string, current: boolean, label: Content): Markup {
  return html`<a class="chip" href="${href}" aria-current="${String(current)}">${label}</a>`;
}

function row(operation: Listed, token: Token, time: Markup): Markup {
  const { operationId, action, tenant, status } = operation;
  return html`<li>
    <a href="${pathOf(operationId)}" data-row>
      <span class="what"
        ><strong>${action}</strong> ${token.tenant === null && html`<span class="quiet">${tenant}</span>`}</span
      >
      <span class="state">${badge(status)}</span>
      <span class="why">${why(operation)}</span>
      <code class="quiet">${operationId.slice(0, 11)}…</code>
      ${time}
    </a>
  </li>`;
}

const more = (path: string, query: Query, cursor?: string): Content =>
  cursor && html`<p><a class="chip" href="${link(path, { ...query, cursor })}" data-key="n">Next page</a></p>`;

function countByAction(operations: Listed[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const { action } of operations) counts.set(action, (counts.get(action) ?? 0) + 1);
  return counts;
}

function outageHint(operations: Listed[]): Content {
  const doubtful = countByAction(operations.filter(({ status }) => status === 'unknown'));
  const [action] = [...doubtful].find(([, count]) => count >= MANY) ?? [];
  if (!action) return undefined;
  return html`<p class="note">
    Was there an outage? Once the provider is back,
    <code>onceward recheck --action ${action}</code> settles what a lookup or a safe resend can. Decide only the rest.
  </p>`;
}

export function inboxPage(token: Token, { operations, cursor }: Page, query: Query): Markup {
  const now = Date.now();
  const counts = countByAction(operations);
  const total = `${cursor ? 'Over ' : ''}${plural(operations.length, 'operation')}`;
  const waited = ({ waitingSince = now }: Listed): Markup =>
    html`<time title="Since ${instant(waitingSince)}">for ${span(Math.max(1000, now - waitingSince))}</time>`;
  const chips = [...counts].map(([action, count]) =>
    chip(link('/console', { action }), action === query.action, html`${action} <b>${count}</b>`),
  );

  return page(
    { title: operations.length > 0 ? `(${operations.length}${cursor ? '+' : ''}) Inbox` : 'Inbox', token },
    html`<h1>Inbox</h1>
      <p class="quiet">
        ${operations.length > 0 ? `${total} waiting for a person, oldest first.` : 'Nothing needs a person.'}
      </p>
      ${(counts.size > 1 || query.action) && html`<p class="chips">${chip('/console', !query.action, 'All actions')}${chips}</p>`}
      ${outageHint(operations)}
      <ul class="rows">
        ${operations.map((operation) => row(operation, token, waited(operation)))}
      </ul>
      ${more('/console', query, cursor)}`,
  );
}

export function listPage(token: Token, { operations, cursor }: Page, query: Query): Markup {
  const path = '/console/operations';
  const now = Date.now();
  const { q: search } = query;
  const title = search ? 'Search' : 'All operations';
  const created = ({ createdAt }: Listed): Markup =>
    html`<time title="${instant(createdAt)}">${ago(createdAt, now)}</time>`;
  const chips = [undefined, ...STATUSES].map((status) =>
    chip(
      link(path, { ...query, status, cursor: undefined }),
      status === query.status,
      status?.replace('_', ' ') ?? 'Any status',
    ),
  );
  const none = search
    ? "No operation has this ID. Search takes a whole operation ID, tool-call ID, or provider's request or object ID."
    : 'There are none.';

  return page(
    { title, token, search },
    html`<h1>${title}</h1>
      <p class="quiet">${operations.length > 0 ? 'Newest first.' : none}</p>
      ${!search && html`<p class="chips">${chips}</p>`}
      <ul class="rows">
        ${operations.map((operation) => row(operation, token, created(operation)))}
      </ul>
      ${more(path, query, cursor)}`,
  );
}
