import { html } from 'hono/html';
import { count } from '../../../domain/count';
import { visibleLine } from '../../../domain/visible';
import type { Finding, ObservedCall } from '../../../queries/observed/findings';
import { clipped, facts, id, name, type Content, type Markup } from '../format';
import { data } from '../payload';
import { time } from '../time';

const LONGEST_START = 500;

/** One of the report's sentences, in which code stands between backticks. */
export const prose = (text: string): Content =>
  visibleLine(text)
    .split(/`([^`]*)`/)
    .map((part, index) => (index % 2 === 0 ? part : html`<code>${part}</code>`));

function inputOf({ erased, input, inputStart, inputLength = 0 }: ObservedCall): Markup {
  if (erased) return html`<p class="quiet">Its input and conversation were erased.</p>`;
  if (input !== undefined) return data(input);
  if (inputStart === undefined) return html`<p class="quiet">No input was kept.</p>`;
  const start = inputStart.slice(0, LONGEST_START);
  const rest = count(inputLength - start.length, 'more character');
  return html`<p><code>${clipped(start)}</code><mark>… ${rest} not shown</mark></p>`;
}

function side(title: Content, call: ObservedCall): Markup {
  const { at, conversationId, requestId, ending } = call;
  return html`<div>
    <h4>${title}</h4>
    ${facts([
      ['When', time(at)],
      ['Conversation', conversationId && id(conversationId)],
      ['Message', requestId && id(requestId)],
      ['How it ended', clipped(ending)],
    ])}
    <div class="input">${inputOf(call)}</div>
  </div>`;
}

/** A call, beside the one in its way. */
export function finding(
  { tenant, call, inWay, headline, why, told, differsIn = [] }: Finding,
  showTenant: boolean,
): Markup {
  return html`<article class="card finding">
    <h3>${headline}</h3>
    ${facts([
      ['Why', prose(why)],
      ['The model is told', told],
      ['Differs in', differsIn.map((field, index) => [index > 0 && ', ', name(field, 100)])],
      ['Tenant', showTenant && name(tenant)],
    ])}
    <div class="sides">
      ${side('This call', call)}
      ${inWay && side(inWay.tool === call.tool ? 'In its way' : html`In its way: ${name(inWay.tool)}`, inWay)}
    </div>
  </article>`;
}
