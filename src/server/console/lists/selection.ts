// The pages for rows that were selected in the inbox: what a command would cover, and then each row's result.
import { html } from 'hono/html';
import type { Operation } from '../../../queries/inspect';
import type { Token } from '../../../ledger/tokens';
import { count } from '../../../commands/answer';
import type { Batched, BatchResult } from '../../../commands/batch';
import { NO_WORKER } from '../../../domain/operation/causes';
import { visible, visibleLine } from '../../../domain/visible';
import { banner, isSuccess } from '../banner';
import { hidden, pathOf, shortId, type Content, type Markup } from '../format';
import { page } from '../layout';
import { IGNORE_ENTER, reasonField } from '../operation/fields';
import { data, isShownWhole } from '../payload';
import { time } from '../time';
import { origin, row, rows, title } from './rows';

export const SELECTION = '/console/selection';

interface Selection {
  token: Token;
  operations: Operation[];
  /** The list that they were selected in. */
  back: string;
}

interface Review extends Selection {
  command: 'approve' | 'deny';
  /** This page's own address, to which signing in again leads back. */
  url: string;
  ticked: string[];
  basedOn: string;
}

const backLink = (back: string): Markup => html`<a href="${back}" data-key="b">Back to the inbox</a>`;

/** Why the operation cannot be approved or denied from this page, if there is a reason. */
function whyLeftOut({ status, payload, follows }: Operation, command: Review['command']): string | undefined {
  if (status !== 'awaiting_approval') return 'It does not await approval.';
  if (command === 'deny') return undefined;
  if (follows) return 'It is in addition to another operation on its target. Open it to see both.';
  return isShownWhole(payload ?? null) ? undefined : 'Its request is too long to show here. Open it to read all of it.';
}

function request(operation: Operation, token: Token, ticked: string[]): Markup {
  const { operationId, payload, erased, createdAt, callerOnly, noWorker } = operation;
  return html`<section class="card request">
    <label class="check">
      <input type="checkbox" name="id" value="${operationId}" ${ticked.includes(operationId) && 'checked'} />
      <span><strong>${title(operation)}</strong> <span class="quiet">${origin(operation, token)}</span></span>
    </label>
    ${!erased && data(payload)}
    ${callerOnly && html`<p class="quiet">Once approved, it runs only when its caller makes the same call again.</p>`}
    ${noWorker && html`<p class="quiet">${NO_WORKER}</p>`}
    <p class="quiet">${time(createdAt)} · <a href="${pathOf(operationId)}">${shortId(operationId)}</a></p>
  </section>`;
}

export function reviewPage({ token, operations, back, command, url, ticked, basedOn }: Review): Markup {
  const label = command === 'approve' ? 'Approve' : 'Deny';
  const covered = operations.filter((operation) => !whyLeftOut(operation, command));
  const leftOut = operations.flatMap((operation) => {
    const reason = whyLeftOut(operation, command);
    return reason ? [row(operation, token, { note: html`<span class="risk">${reason}</span>` })] : [];
  });
  const heading = covered.length > 0 ? `${label} ${count(covered.length, 'operation')}?` : `Nothing to ${command} here`;
  const sends = covered.some(({ callerOnly, noWorker }) => callerOnly ?? noWorker) ? 'allows' : 'sends';
  const effect =
    command === 'approve' ? `Approving ${sends} exactly what is shown.` : 'Denying closes each with nothing sent.';

  return page(
    { title: heading, token, section: 'Inbox' },
    html`<p>${backLink(back)}</p>
      <h1>${heading}</h1>
      ${leftOut.length > 0 && [html`<h2>Left out: ${leftOut.length}</h2>`, rows(leftOut)]}
      ${
        covered.length > 0 &&
        html`<form
          method="post"
          action="${url}"
          data-form="${command} ${operations[0]?.operationId}"
          autocomplete="off"
        >
          ${IGNORE_ENTER} ${hidden({ basedOn })}
          <p><span class="risk">${effect}</span> Untick any that should go on waiting.</p>
          <div class="requests">${covered.map((operation) => request(operation, token, ticked))}</div>
          <div class="card" id="decide">
            ${reasonField('Reason (optional)')}
            <button class="primary" name="command" value="${command}">${label} those ticked</button>
          </div>
        </form>`
      }`,
  );
}

export function resultsPage({ token, operations, back }: Selection, answer: Batched): Markup {
  const resultRow = (result: BatchResult): Content => {
    const operation = operations.find(({ operationId }) => operationId === result.operationId);
    const note = html`<span class="result ${isSuccess(result) ? 'good' : 'doubt'}">${visible(result.message)}</span>`;
    return operation
      ? row(operation, token, { note })
      : html`<li class="row"><p>${visibleLine(result.operationId)} ${note}</p></li>`;
  };
  // What did not go as asked comes first, where it cannot be missed among a hundred that did.
  const results = answer.results.toSorted((a, b) => Number(isSuccess(a)) - Number(isSuccess(b)));
  return page(
    { title: 'Results', token, section: 'Inbox' },
    html`${banner(answer, backLink(back))}
      <h1 id="results">Results</h1>
      ${rows(results.map(resultRow))}`,
  );
}
