// The top of the inbox: how much waits, of what, and the buttons for an outage.
import { html } from 'hono/html';
import { countOf, NEEDS, type Inbox } from '../../../queries/inbox';
import { describeCalls, type Pause } from '../../../commands/pause';
import type { Token } from '../../../ledger/tokens';
import { visibleLine } from '../../../domain/visible';
import { hidden, name, number, type Content, type Markup, type Query } from '../format';
import { time, waited } from '../time';
import { NEED_WORDS } from '../words';
import { field } from './filters';
import { listUrl } from './place';

export interface InboxView {
  token: Token;
  view: Query;
  inbox: Inbox;
  pauses: Pause[];
  /** The names of the actions that the service knows. */
  actions: string[];
}

/** From this many in doubt, the likely cause is an outage. */
const MANY = 10;

const narrowed = ({ tenant }: Query, filter: Query): string => listUrl('inbox', { tenant, ...filter });

function commandForm(
  view: Query,
  command: string,
  fields: Parameters<typeof hidden>[0],
  label: string,
  of: string,
): Markup {
  return html`<form method="post" action="${listUrl('inbox', view)}">
    ${hidden(fields)}
    <button name="command" value="${command}" aria-label="${label} ${visibleLine(of)}">${label}</button>
  </form>`;
}

export function pauseNotes({ token, view, pauses }: InboxView): Content {
  return pauses.map((pause) => {
    const { action, tenant, by, since, callerOnly } = pause;
    const resume =
      token.tenant === null || tenant !== undefined
        ? commandForm(view, 'resume', { action, tenant, since }, 'Resume', tenant ? `${action} for ${tenant}` : action)
        : html`<span class="quiet">Only an operator of all tenants can resume it.</span>`;
    return html`<div class="note doubt paused">
      <span>
        <strong>${name(action)} is paused</strong> for ${name(tenant ?? 'all tenants')}, by ${name(by)}, since
        ${time(since)}. ${describeCalls(pause)}
        ${!callerOnly && html`<a href="${listUrl('all', { action, tenant, status: 'pending' })}">See what waits</a>`}
      </span>
      ${resume}
    </div>`;
  });
}

export function needTiles({ view, inbox: { totals } }: InboxView): Markup {
  const tiles = NEEDS.map((need) => {
    const count = countOf(totals.filter((total) => total.need === need));
    const current = view.need === need && !view.action;
    return html`<a
      class="tile ${count > 0 ? NEED_WORDS[need].tone : 'nothing'}"
      href="${narrowed(view, current ? {} : { need })}"
      aria-current="${String(current)}"
    >
      <b>${number(count)}</b> <strong>${NEED_WORDS[need].title}</strong>
      <span class="quiet">${NEED_WORDS[need].means}</span>
    </a>`;
  });
  return html`<nav class="tiles" aria-label="Totals by kind">${tiles}</nav>`;
}

function actionRow({ token, view, inbox, pauses }: InboxView, action: string): Markup {
  const totals = inbox.totals.filter((total) => total.action === action);
  const oldest = Math.min(...totals.map(({ oldestSince }) => oldestSince));
  const tenant = token.tenant ?? view.tenant;
  const paused = pauses.some(
    (pause) => pause.action === action && (pause.tenant === undefined || pause.tenant === tenant),
  );
  const cells = NEEDS.map((need) => {
    const count = totals.find((total) => total.need === need)?.count;
    if (!count) return html`<td class="zero">0</td>`;
    return html`<td data-label="${NEED_WORDS[need].title}">
      <a href="${narrowed(view, { action, need })}">${number(count)}</a>
    </td>`;
  });
  return html`<tr aria-current="${String(view.action === action)}">
    <th scope="row"><a href="${narrowed(view, { action })}">${name(action)}</a></th>
    ${cells}
    <td data-label="Oldest">${time(oldest, waited(oldest, inbox.now))}</td>
    <td>
      <div class="buttons">
        ${totals.some(({ need }) => need === 'decision') && commandForm(view, 'recheck', { action, tenant }, 'Recheck all', action)}
        ${paused ? html`<span class="badge doubt">paused</span>` : commandForm(view, 'pause', { action, tenant }, 'Pause', action)}
      </div>
    </td>
  </tr>`;
}

export function actionTable(inboxView: InboxView): Markup {
  const { totals, operations } = inboxView.inbox;
  const actions = [...new Set(totals.map(({ action }) => action))];
  const outage = totals.some(({ need, count }) => need === 'decision' && count >= MANY);
  const noWorker = operations.some(({ need, noWorker }) => need === 'decision' && noWorker);
  return html`<section class="card">
    <table class="totals" aria-label="Totals by action">
      <thead>
        <tr>
          <th scope="col">Action</th>
          ${NEEDS.map((need) => html`<th scope="col">${NEED_WORDS[need].title}</th>`)}
          <th scope="col">Oldest</th>
          <td></td>
        </tr>
      </thead>
      <tbody>
        ${actions.map((action) => actionRow(inboxView, action))}
      </tbody>
    </table>
    ${
      outage &&
      html`<p class="quiet">
        Was there an outage? Once the provider is back${noWorker && ' and a worker with the action runs'},
        <strong>Recheck all</strong> settles what a lookup or a safe resend can. Decide only the rest.
      </p>`
    }
  </section>`;
}

/** For an action that has nothing in the inbox yet, as at the start of an outage. */
export function pauseForm({ token, view, actions }: InboxView): Markup {
  const tenant = token.tenant ?? view.tenant;
  return html`<details class="pause">
    <summary>Pause an action</summary>
    <form class="inline" method="post" action="${listUrl('inbox', view)}">
      ${hidden({ tenant })} ${field('Action', 'action', view.action, '', actions)}
      <button name="command" value="pause">Pause for ${name(tenant ?? 'all tenants')}</button>
    </form>
  </details>`;
}
