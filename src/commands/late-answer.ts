// What `confirm` and `reportFailure` answer.
import { z } from 'zod';
import type { Context } from '../client/context';
import { inWords } from '../domain/operation/in-words';
import type { Outcome } from '../domain/operation/outcome';
import { readHistory } from '../ledger/history';
import { answeredSchema, answerSchema, NOTHING_RECORDED, type Answer } from './answer';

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

/** Word that is no news is a repeat only if the same source brought it before. */
export async function knownAlready(
  { ledger }: Context,
  outcome: Outcome,
  { type, source }: { type: 'confirmed' | 'failure_reported'; source: string },
): Promise<Pick<Answer, 'change' | 'message'>> {
  const history = await readHistory(ledger.database, outcome.operationId);
  const isRepeat = history.some((event) => event.type === type && event.source === source);
  const message = `This was known already. ${inWords(outcome)}`;
  return isRepeat ? { change: 'repeated', message } : { change: 'none', message: `${NOTHING_RECORDED} ${message}` };
}
