// A result in the ledger. One with a number that JavaScript would change is kept with its exact text.
import type { Result } from '@modelcontextprotocol/client';
import { changesIn, readJson, RESPELT, TOO_DEEP, writeJson } from './json';

const TEXT = 'onceward/text';

export function toKept(result: Result): Result | undefined {
  const changes = changesIn(result);
  if (changes & TOO_DEEP) return undefined;
  return changes === RESPELT ? { ...result, [TEXT]: Buffer.concat(writeJson(result)).toString() } : result;
}

export function fromKept(kept: Result): Result {
  const text = kept[TEXT];
  return typeof text === 'string' ? (readJson(Buffer.from(text)) as Result) : kept;
}

/** An answer as JSON for a model, which needs no second copy of a result. */
export function answerText(answer: object): string {
  return JSON.stringify(answer, (key, value: unknown) => (key === TEXT ? undefined : value));
}
