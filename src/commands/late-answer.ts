// What `confirm` and `reportFailure` answer.
import { z } from 'zod';
import { answeredSchema, answerSchema, type Answer } from './answer';

/** No operation has this object yet. The word is kept for seven days, and applies once an answer names the object. */
export interface Kept extends Answer {
  kept: true;
  objectId: string;
}

export const lateAnswerSchema = z.union([
  answeredSchema,
  answerSchema.extend({ kept: z.literal(true).describe('No operation has this object yet'), objectId: z.string() }),
]);

export function kept(objectId: string): Kept {
  const message = 'No operation has this object yet. This is kept for seven days, and applies once one has.';
  return { kept: true, objectId, change: 'recorded', message, attention: true };
}
