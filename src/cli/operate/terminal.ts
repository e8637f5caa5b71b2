type Cell = string | number | undefined;

/** Controls, line breaks, and the invisible characters that reorder or hide text. */
const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

const escapeUnit = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** One line that cannot steer a terminal, whoever wrote it. The escapes are JSON's, so JSON keeps its meaning. */
export const printable = (line: string): string =>
  line.replace(UNPRINTABLE, (character) => character.split('').map(escapeUnit).join(''));

/** To standard error, so that standard output holds only the answer. */
export function note(line: string): void {
  console.error(printable(line));
}

/** Aligns rows in columns. */
export function table(rows: Cell[][]): string[] {
  const cells = rows.map((row) => row.map((cell) => printable(String(cell ?? ''))));
  const widths: number[] = [];
  for (const row of cells)
    row.slice(0, -1).forEach((cell, at) => (widths[at] = Math.max(widths[at] ?? 0, cell.length)));
  return cells.map((row) =>
    row
      .map((cell, at) => cell.padEnd(widths[at] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}

/** Labels and values, without those that have no value. */
export const fields = (values: Record<string, Cell>): string[] =>
  table(Object.entries(values).filter(([, value]) => value !== undefined && value !== ''));

export const time = (at: number): string => new Date(at).toISOString().replace(/\.\d+/, '');

export const count = (n: number, noun: string): string => `${n.toLocaleString('en')} ${noun}${n === 1 ? '' : 's'}`;
