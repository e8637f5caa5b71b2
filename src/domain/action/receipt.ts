import type { z } from 'zod';
import type { Action } from './definition';
import type { Success } from '../operation/events';
import { MAX_BYTES } from '../json';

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
  return { ...success, details: { ...success.details, caveat: caveat.slice(0, 2000) } };
}

/** Why the object that an action found came to nothing, if it says so. */
export function failureIn(receipt: unknown): string | undefined {
  const { failed } = Object(receipt) as Record<string, unknown>;
  // It may mean "no failure" or "no reason", and either guess could be a false answer.
  if (failed === '') throw new Error('`failed` is empty: give the reason, or leave it out');
  if (!failed) return undefined;
  return typeof failed === 'string' ? failed.slice(0, 2000) : 'none was given';
}

async function withResult(receipt: unknown, output?: z.ZodType): Promise<Success> {
  const { objectId, requestId, result } = Object(receipt) as Record<string, unknown>;
  const ids = { objectId: toIdentifier(objectId), requestId: toIdentifier(requestId) };
  if (result === undefined) return ids;

  const parsed = output ? await output.safeParseAsync(result).catch(() => undefined) : { success: true, data: result };
  try {
    const text = JSON.stringify(parsed?.success ? parsed.data : result);
    if (Buffer.byteLength(text) > MAX_BYTES) return { ...ids, resultProblem: 'too_large' };
    const stored: unknown = JSON.parse(text);
    if (!parsed?.success) return { ...ids, resultProblem: 'invalid', details: { invalidResult: stored } };
    return { hasResult: true, details: { result: stored }, ...ids };
  } catch {
    return { ...ids, resultProblem: 'unstorable' };
  }
}

/**
 * The same for word from a person or a webhook. An operator's process may not have the action, and the result is then
 * marked for whoever reads it to check.
 */
export async function toReportedSuccess(receipt: unknown, action: Action | undefined): Promise<Success> {
  const success = await toSuccess(receipt, action?.output);
  return action || !success.hasResult ? success : { ...success, details: { unchecked: true, ...success.details } };
}
