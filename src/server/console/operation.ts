import { html } from 'hono/html';
import type { Explanation, Listed, Operation } from '../../client/inspect';
import type { Token } from '../../client/tokens';
import type { Event } from '../../domain/operation/events';
import { isClosed, needsPerson, type Status } from '../../domain/operation/outcome';
import { ago, badge, clipped, data, facts, id, instant, pathOf, toText, type Content, type Markup } from './format';
import { forms, type Typed } from './forms';
import { history } from './history';
import { alert, page } from './layout';
import { timeline } from './timeline';
import { headline, why } from './words';

export interface View {
  token: Token;
  operation: Operation;
  events: Event[];
  explanation: Explanation;
  /** The operation that this one `follows`. */
  earlier?: Operation;
  /** Another one that needs a person. */
  next?: Listed;
  /** What the operator's last form did, or why it did nothing. */
  done?: string;
  refusal?: string;
  typed?: Typed;
}

const MAX_IDS = 10;

const REQUEST_TITLES: Partial<Record<Status, string>> = {
  awaiting_approval: 'What would be sent',
  succeeded: 'What was sent',
};

const card = (title: Content, body: Content): Markup =>
  html`<section class="card">
    <h2>${title}</h2>
    ${body}
  </section>`;

function request({ operationId, payload, erased }: Operation): Markup {
  if (erased) return html`<p class="quiet">The request was erased.</p>`;
  return html`${data(payload)}
    <p class="quiet"><a href="${pathOf(operationId)}/payload">All of it, as JSON</a></p>`;
}

function requests({ operation, earlier, explanation: { now } }: View): Markup {
  const own = card(REQUEST_TITLES[operation.status] ?? 'What was to be sent', request(operation));
  if (!earlier) return own;
  const same = !earlier.erased && JSON.stringify(earlier.payload) === JSON.stringify(operation.payload);
  const before = card(
    html`<a href="${pathOf(earlier.operationId)}">The ${operation.generation > 0 ? 'other' : 'earlier'} operation</a>
      ${badge(earlier.status)}`,
    html`${request(earlier)}
      <p class="risk">On the same target, ${ago(earlier.createdAt, now)}${same && ', with the same payload'}.</p>`,
  );
  return html`<div class="pair">${own}${before}</div>`;
}

function identifiers({ operation, events, explanation }: View): Markup {
  const list = (values: unknown[]): Content => {
    const all = [...new Set(values)].filter((value): value is string => typeof value === 'string' && value !== '');
    const shown = all.slice(-MAX_IDS).map((value) => html`${id(value)} `);
    return all.length > MAX_IDS ? [shown, `and ${all.length - MAX_IDS} earlier`] : shown;
  };
  const named = (field: string): Content => list(events.map((event) => Reflect.get(event, field)));
  const repeats = explanation.evidence.filter(({ kind }) => kind === 'repeat').map(({ ref }) => ref);
  const { operationId, toolCallId, key, actor, metadata, after, retriedAs, createdAt } = operation;
  return facts([
    ['Operation', id(operationId)],
    ['Tool call', list([toolCallId, ...repeats])],
    ['Provider request', named('requestId')],
    ['Provider object', named('objectId')],
    ['Key sent', explanation.keyWindow && named('key')],
    ["Caller's key", key && id(key)],
    ['Actor', actor && clipped(typeof actor === 'string' ? actor : toText(actor))],
    ['Run by', operation.callerOnly && 'Its caller alone, never a worker'],
    ['Accepted', `${instant(createdAt)}, ${ago(createdAt, explanation.now)}`],
    ['Retried as', retriedAs && html`<a href="${pathOf(retriedAs)}">${retriedAs}</a>`],
    ['Runs after', after?.map((other) => html`<a href="${pathOf(other)}">${other}</a> `)],
    ['Metadata', metadata && html`<code>${clipped(toText(metadata))}</code>`],
  ]);
}

function diagnosis({ findings }: Explanation): Markup {
  if (findings.length === 0) return html`<p class="quiet">No layer was seen repeating this operation.</p>`;
  return html`${facts(
      findings.map(({ layer, summary, next }) => [
        layer.replace('_', ' '),
        html`${clipped(summary)}
          <div class="quiet">${next}</div>`,
      ]),
    )}
    <p class="quiet">Each is a lead, not a proof.</p>`;
}

function result({ result, resultProblem }: Operation): Content {
  if (resultProblem)
    return card('Result', html`<p>It succeeded, but its result was ${resultProblem.replace('_', ' ')}.</p>`);
  return result !== undefined && card('Result', data(result));
}

export function operationPage(view: View): Markup {
  const { token, operation, events, explanation, next, done, refusal, typed } = view;
  const { action, tenant, target, status } = operation;
  const actions = forms(operation, events, explanation, typed);
  const onward = next && html`<a href="${pathOf(next.operationId)}" data-key="n">Next in the inbox</a>`;
  const reason = why(operation);
  const drawn = timeline(events, explanation, !isClosed(operation));

  return page(
    { title: `${action}: ${status.replace('_', ' ')}`, token },
    html`${refusal && alert(refusal)}
      ${done && html`<p class="note good" role="status">${done} ${onward ?? (!needsPerson(operation) && 'The inbox is empty.')}</p>`}
      <div class="heading">
        <p>
          <strong>${action}</strong> ${target && target !== action && html`on <strong>${clipped(target, 200)}</strong>`}
          for ${tenant}
        </p>
        <h1>${headline(operation)} ${badge(status)}</h1>
        ${reason && html`<p>${clipped(reason)}</p>`}
        ${needsPerson(operation) && html`<a class="jump" href="#decide">Go to the decision</a>`}
      </div>
      <div class="columns">
        <div class="first">${requests(view)} ${result(operation)} ${drawn && card('Timeline', drawn)}</div>
        <div class="side">
          ${actions && html`<section class="card" id="decide" aria-label="What you can do">${actions}</section>`}
          ${card('Identifiers', identifiers(view))}
        </div>
        <div class="last">${card('Diagnosis', diagnosis(explanation))} ${card('History, in UTC', history(events))}</div>
      </div>`,
  );
}
