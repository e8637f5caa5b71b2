import { html } from 'hono/html';
import { count } from '../../commands/answer';
import { clipped, facts, MAX_TEXT, name, type Markup } from './format';

const MAX_FIELDS = 40;
const MAX_FIELD_NAME = 100;

/** Indented only while small: indenting a deep value multiplies its size. */
export function toText(value: unknown): string {
  const compact = JSON.stringify(value);
  return compact.length > 20_000 ? compact : JSON.stringify(value, null, 2);
}

const textOf = (value: unknown): string => (typeof value === 'string' ? value : toText(value));

const fieldsOf = (value: unknown): [string, unknown][] =>
  typeof value === 'object' && value !== null && !Array.isArray(value) ? Object.entries(value) : [];

/** An object field by field, so that an email's body reads as one. Strings are in quotes, to tell "1" from 1. */
export function data(value: unknown): Markup {
  const show = (field: unknown): Markup =>
    typeof field === 'string' ? html`<q>${clipped(field)}</q>` : html`<code>${clipped(toText(field))}</code>`;
  const fields = fieldsOf(value);
  if (fields.length === 0) return html`<p>${show(value)}</p>`;
  const rest = fields.length - MAX_FIELDS;
  return html`${facts(fields.slice(0, MAX_FIELDS).map(([label, field]) => [name(label, MAX_FIELD_NAME), show(field)]))}
  ${rest > 0 && html`<p><mark>${count(rest, 'more field')} not shown</mark></p>`}`;
}

/** Whether `data` leaves nothing out. */
export function isShownWhole(value: unknown): boolean {
  const fields = fieldsOf(value);
  if (fields.length === 0) return textOf(value).length <= MAX_TEXT;
  const fits = ([label, field]: [string, unknown]): boolean =>
    label.length <= MAX_FIELD_NAME && textOf(field).length <= MAX_TEXT;
  return fields.length <= MAX_FIELDS && fields.every(fits);
}
