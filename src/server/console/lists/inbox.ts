import { html } from 'hono/html';
import { NEEDS, type Waiting } from '../../../queries/inbox';
import { count, type Answer } from '../../../commands/answer';
import { visibleLine } from '../../../domain/visible';
import { banner } from '../banner';
import { hidden, name, number, withQuery, type Content, type Markup } from '../format';
import { page } from '../layout';
import { IGNORE_ENTER } from '../operation/fields';
import { time, waited } from '../time';
import { NEED_WORDS } from '../words';
import { noSuchNote, tenantFilter } from './filters';
import { listUrl, rowUrl } from './place';
import { pager, row, rows } from './rows';
import { SELECTION } from './selection';
import { actionTable, needTiles, pauseForm, pauseNotes, type InboxView } from './totals';

function summary({ view, inbox: { total, oldestSince, now, noSuch } }: InboxView): Content {
  if (noSuch === 'tenant' && view.tenant) return undefined;
  const whose = view.tenant && html` of ${name(view.tenant)}`;
  if (oldestSince === undefined) return html`Nothing${whose} needs a person.`;
  return html`${count(total, 'operation')}${whose} ${total === 1 ? 'waits' : 'wait'} for a person. The oldest has waited
  ${time(oldestSince, waited(oldestSince, now))}.`;
}

/** Says what a filter leaves out, so that an emptied list is not taken for an empty inbox. */
function filterNote({ view, inbox: { matching, total, operations, noSuch } }: InboxView): Content {
  if (noSuch === 'tenant') return undefined;
  const everything = html`<a href="${listUrl('inbox', { tenant: view.tenant })}">Show all ${number(total)}</a>`;
  if (noSuch === 'action') return total > 0 && html`<p class="note">${everything}</p>`;
  if (matching > 0 && operations.length === 0) {
    return html`<p class="note">Nothing is left on this page. ${everything}</p>`;
  }
  if (total === 0 || (!view.action && !view.need)) return undefined;
  const need = NEEDS.find((one) => one === view.need);
  const others = total - matching;
  return html`<p class="note">
    <strong>${matching > 0 ? `Showing the ${number(matching)}` : 'There are none left'}</strong>
    ${view.action && html`of ${name(view.action)}`} ${need ? NEED_WORDS[need].title.toLowerCase() : 'in the inbox'}.
    ${others > 0 && html`${count(others, 'other')} still ${others === 1 ? 'waits' : 'wait'}. ${everything}`}
  </p>`;
}

function waitingRow({ token, view, inbox }: InboxView, operation: Waiting): Markup {
  const { operationId, need, action, target, waitingSince } = operation;
  const box = html`<input
    type="checkbox"
    name="id"
    value="${operationId}"
    aria-label="Select ${visibleLine(target || action)}"
  />`;
  return row(operation, token, {
    href: rowUrl('inbox', view, operation),
    when: time(waitingSince, `for ${waited(waitingSince, inbox.now)}`),
    select: need === 'flag' ? html`<span class="select"></span>` : html`<label class="select">${box}</label>`,
  });
}

/** Approving and denying go through a page that shows each request in full. */
function selectionBar({ view, inbox: { operations } }: InboxView): Content {
  const [approvals, decisions] = ['approval', 'decision'].map((need) => operations.some((one) => one.need === need));
  if (!approvals && !decisions) return undefined;
  const basedOn = operations.flatMap(({ basis }) => basis ?? []).join();
  return html`<div class="bar">
    <label class="check" hidden><input type="checkbox" id="select-all" /> <span id="selected"></span></label>
    ${
      approvals &&
      html`<button name="command" value="approve" data-key="A">Approve…</button>
        <button name="command" value="deny" data-key="D">Deny…</button>`
    }
    ${
      decisions &&
      html`<button
        name="command"
        value="recheck"
        data-key="R"
        formmethod="post"
        formaction="${withQuery(SELECTION, { ...view, basedOn })}"
      >
        Recheck selected
      </button>`
    }
  </div>`;
}

function waitingList(inboxView: InboxView): Markup {
  const { view, inbox } = inboxView;
  const groups = NEEDS.map((need) => {
    const waiting = inbox.operations.filter((operation) => operation.need === need);
    if (waiting.length === 0) return undefined;
    return html`<h2>${NEED_WORDS[need].title} <span class="quiet">oldest first</span></h2>
      ${rows(waiting.map((operation) => waitingRow(inboxView, operation)))}`;
  });
  return html`<form class="waiting" action="${SELECTION}" autocomplete="off">
      ${IGNORE_ENTER} ${hidden(view)} ${selectionBar(inboxView)} ${groups}
    </form>
    ${pager('inbox', view, inbox.cursor)}`;
}

export function inboxPage(inboxView: InboxView, answer?: Answer): Markup {
  const { token, view, inbox } = inboxView;
  return page(
    { title: inbox.total > 0 ? `(${number(inbox.total)}) Inbox` : 'Inbox', token, section: 'Inbox' },
    html`${answer && banner(answer)}
      <div class="top">
        <div>
          <h1>Inbox</h1>
          <p>${summary(inboxView)}</p>
        </div>
        ${tenantFilter(token, listUrl('inbox', {}), view)}
      </div>
      ${noSuchNote(inbox.noSuch, view)} ${pauseNotes(inboxView)}
      ${inbox.total > 0 && [needTiles(inboxView), actionTable(inboxView)]} ${pauseForm(inboxView)}
      ${filterNote(inboxView)} ${waitingList(inboxView)}`,
  );
}
