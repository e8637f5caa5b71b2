import { z } from 'zod';
import type { Intervention } from '../engine/intervene';
import type { Event } from '../domain/operation/events';
import { inWords } from '../domain/operation/in-words';
import { STATUSES, type Cause, type Outcome } from '../domain/operation/outcome';
import type { Waiting } from '../domain/operation/waiting';

export const CHANGES = ['recorded', 'repeated', 'none'] as const;
export type Change = (typeof CHANGES)[number];

/** What every command says of itself, beside its own result. */
export interface Answer {
  /**
   * `recorded`: this call changed something. `repeated`: the same author had already made this change, as with a double
   * click. `none`: there was nothing to change, or someone else came first.
   */
  change: Change;
  /** What was recorded and what is true, for a person. It quotes no payload, reason or provider. */
  message: string;
  /** What was asked for is not wholly true, as when a cancellation comes too late. */
  attention: boolean;
}

/** The answer of a command that is about one operation. */
export type Answered = Outcome & Answer;

export const NOTHING_RECORDED = 'Nothing was recorded.';

/** What a command says of its own change. */
export type Said = Pick<Answer, 'change' | 'message'>;

/** What was recorded, followed by how the operation stands. */
export function answered(
  outcome: Outcome,
  { change, message }: Said,
  attention: boolean,
  standing = inWords(outcome),
): Answered {
  return { ...outcome, change, message: `${message} ${standing}`.trim(), attention };
}

/**
 * Says whether a change, such as an `approval`, was recorded now, earlier or never. It reads the events, since a status
 * may have other causes.
 */
export function whatChanged(
  { added, history }: Intervention,
  noun: string,
  by: string | undefined,
  isRecordedBy: (event: Event) => boolean,
): Said {
  if (added.some(isRecordedBy)) return { change: 'recorded', message: `Your ${noun} is recorded.` };

  const earlier = history.findLast(isRecordedBy);
  if (!earlier) return { change: 'none', message: NOTHING_RECORDED };
  const author = 'by' in earlier ? earlier.by : undefined;
  if (author === by) return { change: 'repeated', message: `Your ${noun} was already recorded.` };
  return { change: 'none', message: `${NOTHING_RECORDED} The ${noun} by ${author ?? 'someone else'} came first.` };
}

export { count } from '../domain/count';

// The same shapes for the OpenAPI document. `satisfies` keeps them in step with the types.

export const answerSchema = z.object({
  change: z.enum(CHANGES).describe('`repeated`: the same author had already made this change'),
  message: z.string().describe('What was recorded and what is true, for a person'),
  attention: z.boolean().describe('What was asked for is not wholly true'),
}) satisfies z.ZodType<Answer>;

export const outcomeSchema = z.object({
  operationId: z.string(),
  status: z.enum(STATUSES),
  effect: z.enum(['none', 'possible', 'happened']),
  repeat: z.boolean().describe('The operation was already there, and this call started nothing'),
  attempts: z.int(),
  needsOperator: z.boolean(),
  objectId: z.string().optional(),
  result: z.unknown().optional(),
  caveat: z.string().optional().describe('What a success left undone'),
  resultProblem: z.enum(['invalid', 'too_large', 'unstorable']).optional(),
  flag: z.enum(['contradiction', 'second_object', 'shared_object']).optional(),
  processingSince: z.number().optional().describe('Since when the provider has had it, while it is `processing`'),
  waiting: z
    .object({ why: z.string() as z.ZodType<Waiting['why']>, until: z.number().optional(), message: z.string() })
    .optional()
    .describe('It is `pending`, and has not been sent yet'),
  callerOnly: z.literal(true).optional().describe('Only its caller can run it'),
  noWorker: z.literal(true).optional().describe('It is open, and no running worker has its action'),
  retriedAs: z.string().optional().describe('The operation that retries this one'),
  error: z.object({ code: z.string() as z.ZodType<Cause>, message: z.string() }).optional(),
}) satisfies z.ZodType<Outcome>;

export const answeredSchema = outcomeSchema.extend(answerSchema.shape) satisfies z.ZodType<Answered>;
