import { html } from 'hono/html';
import { count } from '../../commands/answer';
import { visible, visibleLine } from '../../domain/visible';

export type Markup = ReturnType<typeof html>;

/** What can be put in a template. Text is escaped there, and the rest are left out. */
export type Content = Markup | string | number | false | null | undefined | Content[];

export type Query = Record<string, string | undefined>;

export const pathOf = (operationId: string): string => `/console/operations/${encodeURIComponent(operationId)}`;

export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}

/** A link that was pasted into a sentence takes the sentence's punctuation along. */
export const withoutStop = (text: string): string => text.replace(/[.,;:!)\]]{1,5}$/, '');

export const number = (value: number): string => value.toLocaleString('en');

/** An identifier, which one click selects for copying. */
export const id = (text: string): Markup => html`<code class="id">${visibleLine(text)}</code>`;

/** Enough of an operation's ID to search for. */
export const shortId = (operationId: string): Markup => html`<code class="quiet">${operationId.slice(0, 11)}…</code>`;

/** A name such as `refund_payment` or an address, which a narrow screen breaks between its words. */
export function name(text: string, limit = 200): Markup {
  const words = visibleLine(text.length > limit ? `${text.slice(0, limit)}…` : text).split(/(?<=[_.@/:])/);
  return html`<bdi>${words.map((word, index) => (index === 0 ? word : html`<wbr />${word}`))}</bdi>`;
}

export const MAX_TEXT = 2000;

/** Users' text, cut where it would swamp the page, and saying so. */
export function clipped(text: string, limit = MAX_TEXT): Markup {
  const rest = text.length - limit;
  const cut = rest > 0 && html`<mark>… ${count(rest, 'more character')} not shown</mark>`;
  return html`<span class="text">${visible(text.slice(0, limit))}</span>${cut}`;
}

/** A list of labelled values, without those that have none. */
export function facts(rows: [label: Content, value: Content][]): Markup {
  const shown = rows.filter(([, value]) => value && !(Array.isArray(value) && value.length === 0));
  return html`<dl>
    ${shown.map(
      ([label, value]) =>
        html`<dt>${label}</dt>
          <dd>${value}</dd>`,
    )}
  </dl>`;
}

export const card = (title: Content, body: Content): Markup =>
  html`<section class="card">
    <h2>${title}</h2>
    ${body}
  </section>`;

export const hidden = (fields: Record<string, string | number | undefined>): Content =>
  Object.entries(fields).map(
    ([field, value]) => value !== undefined && html`<input type="hidden" name="${field}" value="${value}" />`,
  );
