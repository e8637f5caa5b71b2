import { z } from 'zod';
import type { Action } from './action/definition';
import type { CommandOf } from './operation/commands';
import { DECISIONS } from './operation/events';
import { toReportedSuccess } from './action/receipt';

/** What a missing value looks like inside a template string. As a key it would merge unrelated intents. */
const ACCIDENTS = new Set(['undefined', 'null', 'NaN', '[object Object]']);

/** A tenant, a key or another name that identity rests on. It is compared exactly, so near misses are refused. */
export const name = z
  .string()
  .max(255, { error: 'must be 255 characters or fewer', abort: true })
  .refine((text) => text.trim() !== '', { error: 'must not be empty', abort: true })
  .refine((text) => text === text.trim(), 'must not begin or end with white space')
  .refine((text) => !/[\0\p{Surrogate}]/u.test(text), 'must be well-formed text with no NUL')
  .refine((text) => !ACCIDENTS.has(text), 'is a missing value turned into text');

/** Typed or pasted by a person. */
export const typedName = z.string().trim().pipe(name);
export const author = typedName.describe('Who is doing this, for the timeline');
export const reason = z.string().trim().min(1, 'must not be empty').max(4000);
export const operationId = typedName;
export const objectId = z.string().trim().min(1, 'must not be empty').max(512);

export const decisionFields = z
  .object({
    attempt: z.int().min(0).describe('The latest attempt that you saw'),
    decision: z.enum(DECISIONS).describe('What you found'),
    by: author,
    reason: reason.describe('What you checked, for the timeline'),
    objectId: objectId.optional().describe("With executed: the provider's ID of the object"),
    result: z.unknown().optional().describe('With executed: the result to hand to callers'),
  })
  .refine(({ decision, objectId, result }) => decision === 'executed' || (objectId ?? result) === undefined, {
    path: ['decision'],
    error: 'must be executed if it comes with an object ID or a result',
  });

export async function toReconcile(
  fields: z.output<typeof decisionFields>,
  action: Action | undefined,
): Promise<CommandOf<'reconcile'>> {
  const { attempt, decision, by, reason } = fields;
  return { type: 'reconcile', attempt, decision, by, reason, success: await toReportedSuccess(fields, action) };
}
