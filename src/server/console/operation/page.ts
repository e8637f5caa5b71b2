import { html } from 'hono/html';
import type { Explanation, Operation } from '../../../queries/inspect';
import { describeCalls } from '../../../commands/pause';
import { headline, why } from '../../../domain/headline';
import type { Layer } from '../../../domain/operation/diagnosis';
import type { ResultProblem } from '../../../domain/operation/events';
import { isClosed, needsPerson, type Status } from '../../../domain/operation/outcome';
import type { CarriedAnswer } from '../banner';
import { card, clipped, facts, name, pathOf, type Content, type Markup } from '../format';
import { page } from '../layout';
import { listUrl } from '../lists/place';
import { data } from '../payload';
import { ago, time } from '../time';
import type { Typed } from '../typed';
import { badge, statusLabel } from '../words';
import { answerBanner, MOVED_ON, standingOf } from './answer';
import { history } from './history';
import { identifiers } from './identifiers';
import { offers } from './offers';
import { others, retries } from './others';
import { timeline } from './timeline';
import { watchStateOf, type View } from './view';

const REQUEST_TITLES: Partial<Record<Status, string>> = {
  awaiting_approval: 'What would be sent',
  processing: 'What was sent',
  succeeded: 'What was sent',
};

const LAYERS: Record<Layer, string> = {
  transport: 'Transport',
  agent_loop: 'Agent loop',
  delivery: 'Delivery',
  replay: 'Replay',
};

const RESULT_PROBLEMS: Record<ResultProblem, string> = {
  invalid: "did not fit the action's output schema",
  too_large: 'was too large to keep',
  unstorable: 'could not be stored',
};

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
      ${badge(earlier)}`,
    html`${request(earlier)}
      <p class="risk">On the same target, ${ago(earlier.createdAt, now)}${same && ', with the same payload'}.</p>`,
  );
  return html`<div class="pair">${own}${before}</div>`;
}

function diagnosis({ findings }: Explanation): Markup {
  if (findings.length === 0) return html`<p class="quiet">No layer was seen repeating this operation.</p>`;
  return html`${facts(
      findings.map(({ layer, summary, next }) => [
        LAYERS[layer],
        html`${clipped(summary)}
          <div class="quiet">${next}</div>`,
      ]),
    )}
    <p class="quiet">Each is a lead, not a proof.</p>`;
}

function result({ result, resultProblem }: Operation): Content {
  if (resultProblem) return card('Result', html`<p>The provider's result ${RESULT_PROBLEMS[resultProblem]}.</p>`);
  return result !== undefined && card('Result', data(result));
}

function pauseNote({ operation, pause }: View): Content {
  if (!pause || isClosed(operation) || operation.status === 'processing') return undefined;
  return html`<p class="note doubt">
    <strong>${name(pause.action)} is paused</strong>, by ${name(pause.by)}, since ${time(pause.since)}.
    ${describeCalls(pause)} It can be resumed in <a href="${listUrl('inbox', {})}">the inbox</a>.
  </p>`;
}

function heading(view: View): Markup {
  const { operation } = view;
  const { action, tenant, target, link, processingSince, waiting, noWorker } = operation;
  const reason = why(operation);
  return html`<div class="top">
      <div>
        <p>
          <strong>${name(action)}</strong> ${target && target !== action && html`on <strong>${name(target)}</strong>`}
          for ${name(tenant)}
        </p>
        <h1>${headline(operation)} ${badge(operation)}</h1>
      </div>
      ${
        link &&
        html`<a class="button" href="${link.url}" target="_blank" rel="noreferrer"
          >${link.provider ? html`Look in ${name(link.provider)}` : 'Look at the provider'}
          <span aria-hidden="true">↗</span></a
        >`
      }
    </div>
    ${reason && html`<p>${clipped(reason)}</p>`}
    ${processingSince && html`<p>The provider has had it since ${time(processingSince)}. It is not sent again.</p>`}
    ${waiting?.until && html`<p>It waits until ${time(waiting.until)}${noWorker && waiting.why !== 'expiring' && ' at least'}.</p>`}
    ${pauseNote(view)} ${retries(view)}
    ${needsPerson(operation) && html`<a class="jump" href="#decide">Go to the decision</a>`}`;
}

/** The parts that the script replaces have an ID, and are there even when empty. See assets/watch.js. */
export function operationPage(view: View, answer?: CarriedAnswer, typed?: Typed): Markup {
  const { token, url, navigation, operation, events, explanation } = view;
  const { basis, version, every } = watchStateOf(view);
  const drawn = timeline(events, explanation, operation);
  const onward = navigation.next
    ? html`<a href="${navigation.next}">Next in the list</a>`
    : html`<a href="${navigation.back}">Back to the list</a>`;

  return page(
    { title: `${operation.action}: ${statusLabel(operation.status)}`, token },
    html`<nav class="way" aria-label="List" id="way" data-live>
        <a href="${navigation.back}" data-key="b"><span aria-hidden="true">←</span> ${navigation.label}</a>
        ${
          navigation.next &&
          html`<a href="${navigation.next}" data-key="n"
            >${needsPerson(operation) ? 'Skip' : 'Next'} <span aria-hidden="true">→</span></a
          >`
        }
      </nav>
      ${answer && answerBanner(answer, operation, onward)}
      <p id="unwatched" class="note doubt" hidden>
        This page gets no answer, and may be out of date. <a href="${url}">Load it again</a>
      </p>
      <p id="announce" class="unseen" aria-live="polite"></p>
      <div class="heading" id="heading" data-live>${heading(view)}</div>
      <div
        class="columns"
        data-version="${version}"
        data-basis="${basis}"
        data-standing="${standingOf(operation)}"
        data-every="${every}"
        data-moved-on="${MOVED_ON}"
      >
        <div class="first">
          <div id="requests" data-decides>${requests(view)}</div>
          <div id="progress" data-live>${result(operation)} ${drawn && card('Timeline', drawn)}</div>
        </div>
        <div class="side">
          <p id="stale" class="note doubt" role="alert" hidden>
            This has changed since you began. The form below is about how it stood before.
            <a href="${url}">Show it as it stands</a>, with your text.
          </p>
          <section class="card" id="decide" aria-label="What you can do" data-decides>${offers(view, typed)}</section>
          <div id="identifiers" data-live>${card('Identifiers', identifiers(view))}</div>
        </div>
        <div class="last" id="past" data-live>
          ${others(view)} ${card('Diagnosis', diagnosis(explanation))} ${card('History, in UTC', history(events))}
        </div>
      </div>`,
  );
}
