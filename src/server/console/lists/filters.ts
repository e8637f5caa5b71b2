import { html } from 'hono/html';
import { describeNoSuch, type Page } from '../../../queries/list';
import type { Token } from '../../../ledger/tokens';
import { STATUSES } from '../../../domain/operation/outcome';
import { visibleLine } from '../../../domain/visible';
import { hidden, type Content, type Markup, type Query } from '../format';
import { statusLabel } from '../words';
import { listUrl } from './place';

/** A text field, with suggestions if there are any. Wrapped tools and tenants are in no list, so anything may be typed. */
export function field(label: string, name: string, value?: string, hint = '', suggestions: string[] = []): Markup {
  return html`<label
    >${label}
    <input
      name="${name}"
      value="${value}"
      placeholder="${hint}"
      ${suggestions.length > 0 && html`list="${name}-suggestions"`}
      autocapitalize="off"
      spellcheck="false"
    />
    ${
      suggestions.length > 0 &&
      html`<datalist id="${name}-suggestions">
        ${suggestions.map((one) => html`<option value="${one}"></option>`)}
      </datalist>`
    }
  </label>`;
}

/** Keeps a page that is empty because of a misspelling from passing for good news. */
export function noSuchNote(noSuch: Page['noSuch'], view: Query): Content {
  const misspelt = describeNoSuch(noSuch, view);
  return misspelt && html`<p class="note doubt" role="alert">${visibleLine(misspelt)}</p>`;
}

/** For an operator of all tenants: narrows a page to one of them. */
export function tenantFilter(token: Token, path: string, { tenant, cursor: _, ...rest }: Query): Content {
  if (token.tenant !== null) return undefined;
  return html`<form class="inline" action="${path}">
    ${hidden(rest)} ${field('Tenant', 'tenant', tenant, 'All')} <button>Show</button>
  </form>`;
}

export function listFilters(token: Token, view: Query, actions: string[]): Markup {
  const { q, cursor: _, ...filters } = view;
  const statuses = STATUSES.map(
    (status) => html`<option value="${status}" ${status === view.status && 'selected'}>${statusLabel(status)}</option>`,
  );
  return html`<form class="filters card" action="${listUrl('all', {})}" aria-label="Filters">
    ${hidden({ q })} ${field('Action', 'action', view.action, 'Any', actions)}
    ${token.tenant === null && field('Tenant', 'tenant', view.tenant, 'All')}
    <label
      >Status
      <select name="status">
        <option value="">Any</option>
        ${statuses}
      </select></label
    >
    ${field('Since (UTC)', 'since', view.since, '2h, or a date', ['1h', 'today', 'yesterday', '7d'])}
    ${field('Until (UTC)', 'until', view.until, 'Now')}
    <div class="buttons">
      <label class="check"
        ><input type="checkbox" name="flagged" value="true" ${view.flagged && 'checked'} /> Flagged</label
      >
      <button>Filter</button>
      ${Object.keys(filters).length > 0 && html`<a href="${listUrl('all', { q })}">Clear</a>`}
    </div>
  </form>`;
}
