import { markdownTable } from 'markdown-table';

export const say = (text) => console.log(`${text}\n`);
export const table = (header, rows) => say(markdownTable([header, ...rows].map((row) => row.map(String))));
export const progress = (text) => console.error(`[${Math.round(process.uptime())} s] ${text}`);

export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
export const figure = (value) => value.toLocaleString('en', { maximumSignificantDigits: 3 });

/** A row of the closing table. */
export function target(measure, value, unit, { atLeast, atMost }) {
  const wanted = atLeast === undefined ? `at most ${atMost}` : `at least ${atLeast}`;
  const met = atLeast === undefined ? value <= atMost : value >= atLeast;
  return [measure, `${wanted}${unit}`, `${figure(value)}${unit}`, met ? 'met' : '**missed**'];
}

/** The entries that the command line names, or all of them. */
export function chosen(all) {
  const names = process.argv.slice(2);
  const unknown = names.find((name) => !Object.hasOwn(all, name));
  if (unknown) {
    console.error(`There is no "${unknown}". Choose from: ${Object.keys(all).join(', ')}.`);
    process.exit(1);
  }
  return Object.entries(all).filter(([name]) => names.length === 0 || names.includes(name));
}
