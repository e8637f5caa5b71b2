// Turns the text of an argument or an option into a value. The command's schema checks it afterwards.
import { InvalidArgumentError } from 'commander';
import { messageOf } from '../../domain/errors';
import { parseJson } from '../../domain/json';

/** `Not-Executed` is `not_executed`. */
export const readWord = (text: string): string => text.trim().toLowerCase().replace(/[- ]/g, '_');

export function readWholeNumber(text: string): number {
  if (!/^\d+$/.test(text.trim())) throw new InvalidArgumentError('Expected a whole number.');
  return Number(text);
}

export function readJson(text: string): unknown {
  try {
    // Trimming also drops the byte order mark of a file.
    return parseJson(text.trim());
  } catch (error) {
    throw new InvalidArgumentError(`${error instanceof SyntaxError ? 'Expected JSON: ' : ''}${messageOf(error)}`);
  }
}

/** Drops the quotes, punctuation and invisible characters that come along when a whole ID is pasted. */
export function readOperationId(text: string): string {
  const [, id] = /^\W*(op_[\da-f]{32})\W*$/i.exec(text) ?? [];
  return id?.toLowerCase() ?? text;
}

/** One argument may hold a whole list, as with `"$(cat ids.txt)"` or a JSON array. */
export function readOperationIds(text: string, earlier: string[] = []): string[] {
  const parts = text.split(/[\s,;[\]]+/).filter((part) => part !== '');
  return [...earlier, ...parts.map(readOperationId)];
}
