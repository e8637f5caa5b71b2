import type { z } from 'zod';
import type { Action } from './definition';
import type { Success } from '../operation/events';
import { MAX_BYTES } from '../json';
import { isLargerThan, parsingOf } from '../size';

/** As much of a message or a reason as the ledger keeps. */
export const clipMessage = (text: string): string => text.slice(0, 2000);

/** A provider's ID as text that PostgreSQL can store and index. */
export function toIdentifier(value: unknown): string | undefined {
  if (!['string', 'number', 'bigint'].includes(typeof value) || value === '') return undefined;
  return String(value)
    .slice(0, 512)
    .replace(/[\0\p{Surrogate}]/gu, '\uFFFD');
}

/** Turns whatever reported a success into one that can be recorded. It never throws: the effect is already real. */
export async function toSuccess(receipt: unknown, output?: z.ZodType): Promise<Success> {
  const success = await withResult(receipt, output);
  const { caveat, processing } = Object(receipt) as Record<string, unknown>;
  if (processing) success.processing = true;
  if (typeof caveat !== 'string' || caveat === '') return success;
  return { ...success, details: { ...success.details, caveat: clipMessage(caveat) } };
}

/** Why the object that an action found came to nothing, if it says so. */
export function failureIn(receipt: unknown): string | undefined {
  const { failed } = Object(receipt) as Record<string, unknown>;
  // It may mean "no failure" or "no reason", and either guess could be a false answer.
  if (failed === '') throw new Error('`failed` is empty: give the reason, or leave it out');
  if (!failed) return undefined;
  return typeof failed === 'string' ? clipMessage(failed) : 'none was given';
}

async function withResult(receipt: unknown, output?: z.ZodType): Promise<Success> {
  const { objectId, requestId, result } = Object(receipt) as Record<string, unknown>;
  const ids = { objectId: toIdentifier(objectId), requestId: toIdentifier(requestId) };
  if (result === undefined) return ids;

  // The schema comes first, because it may keep only a small part of a large result.
  const parsed = output
    ? await output.safeParseAsync(result, parsingOf(result)).catch(() => undefined)
    : { success: true, data: result };
  const kept = parsed?.success ? parsed.data : result;
  try {
    if (isLargerThan(MAX_BYTES, kept)) return { ...ids, resultProblem: 'too_large' };
    const text = JSON.stringify(kept);
    if (Buffer.byteLength(text) > MAX_BYTES) return { ...ids, resultProblem: 'too_large' };
    const stored: unknown = JSON.parse(text);
    if (!parsed?.success) return { ...ids, resultProblem: 'invalid', details: { invalidResult: stored } };
    return { hasResult: true, details: { result: stored }, ...ids };
  } catch {
    return { ...ids, resultProblem: 'unstorable' };
  }
}

/**
 * Like `toSuccess`, for a report from a person or a webhook. If this process lacks the action, the result is marked so
 * that its reader checks it against the `output` schema.
 */
export async function toReportedSuccess(receipt: unknown, action: Action | undefined): Promise<Success> {
  const success = await toSuccess(receipt, action?.output);
  return action || !success.hasResult ? success : { ...success, details: { unchecked: true, ...success.details } };
}
