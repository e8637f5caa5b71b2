import { html } from 'hono/html';
import { count } from '../../../domain/count';
import { visibleLine } from '../../../domain/visible';
import type { Token } from '../../../ledger/tokens';
import { columnsFor } from '../../../queries/observed/figures';
import type { Observed, ObservedTool } from '../../../queries/observed/report';
import { card, name, number, withQuery, type Content, type Markup, type Query } from '../format';
import { alert, page } from '../layout';
import { field } from '../lists/filters';
import { time } from '../time';
import type { Tone } from '../words';
import { finding, prose } from './finding';

const PATH = '/console/observed';
const MOST_TOOLS = 1000;

/** Another part of the report, for the same tenant and time. */
const urlOf = ({ tenant, since }: Query, more: Query = {}): string => withQuery(PATH, { tenant, since, ...more });

function filters(token: Token, view: Query, tools: string[]): Markup {
  return html`<form class="filters card" action="${PATH}" aria-label="Filters">
    ${field('Tool', 'tool', view.tool, 'All', tools)}
    ${token.tenant === null && field('Tenant', 'tenant', view.tenant, 'All')}
    ${field('Since (UTC)', 'since', view.since, '2h, or a date', ['1h', 'today', 'yesterday', '7d'])}
    <div class="buttons">
      <button>Filter</button> ${(view.tool ?? view.tenant ?? view.since) && html`<a href="${PATH}">Clear</a>`}
    </div>
  </form>`;
}

/** Green only if there is something to go by, and nothing to look into. */
function toneOf({ total: { calls, stopped, paged, resends, dropped }, advice }: Observed): Tone {
  if (stopped + paged + resends + dropped + advice.length > 0) return 'doubt';
  return calls > 0 ? 'good' : 'nothing';
}

function toolTable({ tools, total, moreTools, firstAt, lastAt }: Observed, view: Query): Markup {
  const columns = columnsFor(total);
  const row = (tool: ObservedTool): Markup =>
    html`<tr>
      <th scope="row"><a href="${urlOf(view, { tool: tool.tool })}">${name(tool.tool)}</a></th>
      ${columns.map(
        ({ figure, heading }) =>
          html`<td class="${tool[figure] === 0 ? 'zero' : ''}" data-label="${heading}">${number(tool[figure])}</td>`,
      )}
    </tr>`;
  const showMore =
    tools.length < MOST_TOOLS
      ? html`<a href="${urlOf(view, { limit: String(Math.min(MOST_TOOLS, tools.length + moreTools)) })}">Show them</a>`
      : 'Name one in the filter.';
  return html`<section class="card" aria-label="Tools">
    <table class="totals observed-tools">
      <thead>
        <tr>
          <th scope="col">Tool</th>
          ${columns.map(({ heading }) => html`<th scope="col">${heading}</th>`)}
        </tr>
      </thead>
      <tbody>
        ${tools.map(row)}
      </tbody>
    </table>
    ${moreTools > 0 && html`<p>Not shown: ${count(moreTools, 'more tool')}. ${showMore}</p>`}
    ${firstAt !== undefined && lastAt !== undefined && html`<p class="quiet">From ${time(firstAt)} to ${time(lastAt)}.</p>`}
  </section>`;
}

function changes({ advice }: Observed): Markup {
  const items = advice.map(
    ({ message, code }) =>
      html`<li>
        <p>${prose(message)}</p>
        <p><code class="id">${visibleLine(code)}</code></p>
      </li>`,
  );
  return card(
    'What to change',
    html`<ol class="advice">
        ${items}
      </ol>
      <p class="quiet">
        A rule goes among those that you pass to <code>protect</code>, or under <code>tools</code> in the config of the
        proxy. After a change, use “Since” to leave out the calls before it.
      </p>`,
  );
}

function findingsOf(token: Token, view: Query, { tool, findings, moreFindings, cursor }: ObservedTool): Content {
  if (findings.length === 0) return undefined;
  const next = cursor && html`<a href="${urlOf(view, { tool, cursor })}">Show the next</a>`;
  return html`<section aria-label="Calls of ${visibleLine(tool)}">
    <h2>${name(tool)}</h2>
    ${findings.map((one) => finding(one, token.tenant === null))}
    ${next && html`<p>Not shown: ${count(moreFindings, 'more call')}. ${next}</p>`}
  </section>`;
}

function body(token: Token, view: Query, report: Observed): Markup {
  const { summary, tools, advice } = report;
  return html`<div class="note verdict ${toneOf(report)}">${summary.map((one) => html`<p>${prose(one)}</p>`)}</div>
    ${tools.length > 0 && toolTable(report, view)} ${advice.length > 0 && changes(report)}
    ${tools.map((tool) => findingsOf(token, view, tool))}`;
}

/** `report` is a sentence if the filter could not be read. */
export function observedPage(token: Token, view: Query, report: Observed | string): Markup {
  const tools = typeof report === 'string' ? [] : report.tools.map(({ tool }) => tool);
  return page(
    { title: 'Observed', token, section: 'Observed' },
    html`<h1>Observed</h1>
      <p>What the guard would have done for ${name(token.tenant ?? view.tenant ?? 'all tenants')}, had it been on.</p>
      ${filters(token, view, tools)} ${typeof report === 'string' ? alert(report) : body(token, view, report)}`,
  );
}
