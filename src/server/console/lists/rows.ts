import { html } from 'hono/html';
import type { Listed } from '../../../ledger/lists/listed';
import type { Token } from '../../../ledger/tokens';
import { headline, why } from '../../../domain/headline';
import { isClosed } from '../../../domain/operation/outcome';
import { visibleLine } from '../../../domain/visible';
import { name, pathOf, shortId, type Content, type Markup, type Query } from '../format';
import { time } from '../time';
import { badge } from '../words';
import { listUrl, type ListName } from './place';

type Row = Listed & { erased: boolean; target?: string; preview?: string };

interface RowOptions {
  href?: string;
  /** In place of the time at which it was accepted. */
  when?: Markup;
  /** In place of why it stands where it does. */
  note?: Content;
  select?: Content;
}

/** What tells an operation from the others of its action. */
export function title({ action, target, erased }: Row): Markup {
  if (erased) return html`<span class="quiet">Erased</span>`;
  return name(target || action);
}

export const origin = ({ action, tenant }: Row, token: Token): Markup =>
  html`${name(action)}${token.tenant === null && html` · ${name(tenant)}`}`;

export function row(operation: Row, token: Token, { href, when, note, select }: RowOptions = {}): Markup {
  const { operationId, preview, createdAt } = operation;
  const standing = why(operation) || (isClosed(operation) ? '' : `${headline(operation)}.`);
  return html`<li class="row" id="${operationId}">
    ${select}
    <a href="${href ?? pathOf(operationId)}" data-row>
      <span class="what"
        ><strong>${title(operation)}</strong> <span class="quiet">${origin(operation, token)}</span></span
      >
      <span class="gist">
        ${preview && html`<span class="preview">${visibleLine(preview)}</span>`}
        ${note ?? html`<span class="why quiet">${visibleLine(standing)}</span>`}
      </span>
      <span class="state">${badge(operation)}</span>
      <span class="when">${when ?? time(createdAt)} ${shortId(operationId)}</span>
    </a>
  </li>`;
}

export const rows = (items: Content): Markup =>
  html`<ul class="rows">
    ${items}
  </ul>`;

export function pager(list: ListName, view: Query, cursor?: string): Markup {
  return html`<p class="chips">
    ${view.cursor && html`<a class="chip" href="${listUrl(list, { ...view, cursor: undefined })}">First page</a>`}
    ${cursor && html`<a class="chip" href="${listUrl(list, { ...view, cursor })}" data-key="n">Next page</a>`}
  </p>`;
}
