import { html } from 'hono/html';
import type { Markup } from './format';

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
export const dateTime = (at: number): string => new Date(at).toISOString().slice(0, 19).replace('T', ' ');

export const instant = (at: number): string => `${dateTime(at)} UTC`;

export const ago = (at: number, now: number): string => (now - at < 1000 ? 'just now' : `${span(now - at)} ago`);

export const waited = (since: number, now: number): string => span(Math.max(1000, now - since));

export const time = (at: number, label = instant(at)): Markup =>
  html`<time datetime="${new Date(at).toISOString()}" title="${instant(at)}">${label}</time>`;
