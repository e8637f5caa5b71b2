// A result in the ledger. One with a number that JavaScript would change is kept with its exact text.
import type { Result } from '@modelcontextprotocol/client';
import { EXACT_TEXT } from '../gate';
import { changesIn, readJson, RESPELT, TOO_DEEP, writeJson } from '../transports/json';

export function toKept(result: Result): Result | undefined {
  const changes = changesIn(result);
  if (changes & TOO_DEEP) return undefined;
  return changes === RESPELT ? { ...result, [EXACT_TEXT]: Buffer.concat(writeJson(result)).toString() } : result;
}

export function fromKept(kept: Result): Result {
  const text = kept[EXACT_TEXT];
  return typeof text === 'string' ? (readJson(Buffer.from(text)) as Result) : kept;
}
