import { html } from 'hono/html';
import type { Status } from '../../domain/operation/outcome';

export type Markup = ReturnType<typeof html>;

/** What can be put in a template. Text is escaped there, and the rest are left out. */
export type Content = Markup | string | number | false | null | undefined | Content[];

export const pathOf = (operationId: string): string => `/console/operations/${encodeURIComponent(operationId)}`;

export const plural = (count: number, noun: string): string =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
  ['s', 1000],
] as const;

/** A length of time in its two largest units, such as `3 h 12 min`. */
export function span(milliseconds: number): string {
  const largest = UNITS.findIndex(([, size]) => milliseconds >= size);
  if (largest < 0) return `${Math.max(0, Math.round(milliseconds))} ms`;
  let rest = milliseconds;
  return UNITS.slice(largest, largest + 2)
    .flatMap(([unit, size]) => {
      const count = Math.floor(rest / size);
      rest %= size;
      return count > 0 ? `${count} ${unit}` : [];
    })
    .join(' ');
}

/** In UTC, as logs and providers' APIs have it. */
export const instant = (at: number): string => `${new Date(at).toISOString().slice(0, 19).replace('T', ' ')} UTC`;

export const ago = (at: number, now: number): string => (now - at < 1000 ? 'just now' : `${span(now - at)} ago`);

/** One click selects all of it. */
export const id = (text: string): Markup => html`<code class="id">${visible(text)}</code>`;

export const badge = (status: Status): Markup => html`<span class="badge ${status}">${status.replace('_', ' ')}</span>`;

/** Spells out characters that are invisible or reorder their neighbours, so that a person reads what is really sent. */
export function visible(text: string): string {
  return text.replace(/(?![\t\n\r])[\p{Cc}\p{Cf}\p{Cs}]/gu, (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`);
}

/** Users' text, cut where it would swamp the page, and saying so. */
export function clipped(text: string, limit = 2000): Markup {
  const rest = text.length - limit;
  const cut = rest > 0 && html`<mark>… ${plural(rest, 'more character')} not shown</mark>`;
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

const MAX_FIELDS = 40;

/** An object field by field, so that an email's body reads as one. Strings are in quotes, to tell "1" from 1. */
export function data(value: unknown): Markup {
  const show = (field: unknown): Markup =>
    typeof field === 'string' ? html`<q>${clipped(field)}</q>` : html`<code>${clipped(toText(field))}</code>`;
  const fields = typeof value === 'object' && value !== null && !Array.isArray(value) ? Object.entries(value) : [];
  if (fields.length === 0) return html`<p>${show(value)}</p>`;
  const rest = fields.length - MAX_FIELDS;
  return html`${facts(fields.slice(0, MAX_FIELDS).map(([name, field]) => [clipped(name, 100), show(field)]))}
  ${rest > 0 && html`<p><mark>${plural(rest, 'more field')} not shown</mark></p>`}`;
}

/** Indented only while small: indenting a deep value multiplies its size. */
export function toText(value: unknown): string {
  const compact = JSON.stringify(value);
  return compact.length > 20_000 ? compact : JSON.stringify(value, null, 2);
}
