import { messageOf } from '../../domain/errors';
import { visibleLine } from '../../domain/visible';

type Cell = string | number | undefined;

/** To standard error, so that standard output holds only the answer. */
export function note(line: string): void {
  console.error(visibleLine(line));
}

export const errorLine = (error: unknown): string =>
  visibleLine(`onceward: ${messageOf(error).replace(/\s*\n\s*/g, ' ')}`);

/** Aligns rows in columns. */
export function table(rows: Cell[][]): string[] {
  const cells = rows.map((row) => row.map((cell) => visibleLine(String(cell ?? ''))));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [at, cell] of row.slice(0, -1).entries()) widths[at] = Math.max(widths[at] ?? 0, cell.length);
  }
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
