// The tool's own word on how its call ended.
import { STATUSES, type Status } from '../operation/outcome';
import type { Complaint, Ending } from './evidence';
import { kindOf } from './kinds';
import { field, firstItems, objectIn, startOf } from './peek';

const MAX_WORDS = 2000;

export function complaintIn(ending: Ending, _input: unknown): Complaint | undefined {
  if ('error' in ending) return { kind: kindOf(ending.error), words: wordsOf(ending) };
  const said = textOf(ending.result) ?? ending.result;
  const value = typeof said === 'string' ? (objectIn(said) ?? said) : said;
  if (STATUSES.includes(field(value, 'status') as Status) && field(value, 'effect')) return undefined;
  if (field(value, 'status') === 'refused' && field(value, 'effect')) return undefined;
  return isMarkedAsError(ending.result) || complains(value)
    ? { kind: kindOf(value), words: wordsOf(ending) }
    : undefined;
}

function complains(value: unknown): boolean {
  if (typeof value === 'string') return /^error\b/i.test(value);
  if (field(value, 'ok') === false || field(value, 'success') === false || field(value, 'exitCode')) return true;
  return !field(value, 'id') && (Boolean(field(value, 'error')) || (field(value, 'status') as number) >= 400);
}

export function wordsOf(ending: Ending): string {
  const said =
    'error' in ending ? (field(ending.error, 'message') ?? ending.error) : (textOf(ending.result) ?? ending.result);
  return startOf(said, MAX_WORDS).slice(0, MAX_WORDS) || 'The tool said nothing.';
}

export function isMarkedAsError(result: unknown): boolean {
  return field(result, 'isError') === true;
}

function textOf(result: unknown): unknown {
  return field(firstItems(field(result, 'content'))[0], 'text');
}
