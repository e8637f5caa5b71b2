// What a process has been answered is written down at once, so that a kill does not hide it.
import { appendFileSync, openSync } from 'node:fs';
import { open } from 'node:fs/promises';
import type { Said } from './records';

export function journalAt<Line>(path: string) {
  const file = openSync(path, 'a');
  return (line: Line) => appendFileSync(file, `${JSON.stringify(line)}\n`);
}

export async function readJournal<Line>(path: string) {
  const lines: Line[] = [];
  for await (const line of (await open(path)).readLines()) lines.push(JSON.parse(line) as Line);
  return lines;
}

export const saidOf = ({ operationId, status, effect, objectId }: Said): Said => ({
  operationId,
  status,
  effect,
  objectId,
});
