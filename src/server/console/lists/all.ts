import { html } from 'hono/html';
import { describeNoSuch, type Page } from '../../../queries/list';
import type { Token } from '../../../ledger/tokens';
import { visibleLine } from '../../../domain/visible';
import { name, type Markup, type Query } from '../format';
import { alert, page } from '../layout';
import { listFilters } from './filters';
import { rowUrl } from './place';
import { pager, row, rows } from './rows';

const SEARCH_HELP =
  "Search takes a whole target, subject or key, a conversation's or request's ID, a provider's or tool call's ID, or " +
  "the start of an operation's ID. Inside a request it sees only the addresses, phone numbers and IDs of a tool that " +
  'has no target rule. It finds nothing by data that was erased.';

function summary({ operations, incomplete, noSuch }: Page, { q, cursor, ...filters }: Query): string {
  const misspelt = describeNoSuch(noSuch, filters);
  if (misspelt) return visibleLine(misspelt);
  if (incomplete) return 'The search index is still being built, so older operations may be missing.';
  if (operations.length > 0) return 'Newest first.';
  if (cursor) return 'There are no more.';
  if (Object.keys(filters).length > 0) return `No operation matches ${q ? 'this search with ' : ''}these filters.`;
  return q ? `Nothing was found. ${SEARCH_HELP}` : 'There are no operations yet.';
}

/** Search results, or all operations. `found` is a sentence if the filter could not be read. */
export function listPage(token: Token, view: Query, actions: string[], found: Page | string): Markup {
  const results =
    typeof found === 'string'
      ? alert(found)
      : html`<p class="${found.incomplete || describeNoSuch(found.noSuch, view) ? 'note doubt' : 'quiet'}">
            ${summary(found, view)}
          </p>
          ${rows(found.operations.map((operation) => row(operation, token, { href: rowUrl('all', view, operation) })))}
          ${pager('all', view, found.cursor)}`;

  return page(
    { title: view.q ? 'Search' : 'All operations', token, section: 'All operations', search: view.q },
    html`<h1>${view.q ? html`Search for ${name(view.q)}` : 'All operations'}</h1>
      ${listFilters(token, view, actions)} ${results}`,
  );
}
