// What `confirm` and `reportFailure` share. Both record a provider's later report of an object, such as a webhook.
import { z } from 'zod';
import type { OperationRef } from '../engine/context';
import type { Intervention } from '../engine/intervene';
import type { Subject } from '../engine/late';
import { objectId, operationId, typedName } from '../domain/fields';
import { answeredSchema, answerSchema, NOTHING_RECORDED, type Answer, type Said } from './answer';
import { basedOn, type BasedOn } from './request';

interface Sourced {
  /** Where the report came from, such as `stripe-webhook`. */
  source: string;
  /** The person who saw it in the provider's records. Leave it out for the provider's own word, which nobody can correct. */
  by?: string;
}

export interface ByOperation extends OperationRef, Sourced, BasedOn {
  /** The provider's ID of the object. */
  objectId?: string;
}

/** For a webhook that knows only the provider's ID. */
export interface ByObject extends Sourced {
  tenant: string;
  objectId: string;
  /** The action that made the object. Give it if two of the tenant's actions can return the same ID. */
  action?: string;
}

export const subjectSchema = z
  .object({
    tenant: typedName.describe("The operation's tenant"),
    operationId: operationId.optional(),
    objectId: objectId.optional().describe("The provider's ID of the object"),
    action: typedName.optional().describe('The action that made it, if two can return the same ID'),
    source: typedName.describe('Where the word came from, for the timeline'),
    by: typedName.optional().describe("The person who saw it, unless it is the provider's own word"),
    basedOn,
  })
  .refine(({ operationId, objectId }) => (operationId ?? objectId) !== undefined, 'must name an object or an operation')
  .refine(({ operationId, basedOn }) => basedOn === undefined || operationId !== undefined, {
    path: ['operationId'],
    error: 'is missing',
  });

/** No operation has this object yet. The report is kept for seven days, and applies once an answer names the object. */
export interface Kept extends Answer {
  kept: true;
  objectId: string;
}

export const lateAnswerSchema = z.union([
  answeredSchema,
  answerSchema.extend({ kept: z.literal(true).describe('No operation has this object yet'), objectId: z.string() }),
]);

export function kept({ objectId = '' }: Subject): Kept {
  const message = 'No operation has this object yet. This is kept for seven days, and applies once one has.';
  return { kept: true, objectId, change: 'recorded', message, attention: true };
}

/** A report that adds nothing counts as a repeat only if the same source sent it before. */
export function knownAlready({ history }: Intervention, type: 'confirmed' | 'failure_reported', source: string): Said {
  const message = 'This was known already.';
  const isRepeat = history.some((event) => event.type === type && event.source === source);
  return isRepeat ? { change: 'repeated', message } : { change: 'none', message: `${NOTHING_RECORDED} ${message}` };
}
