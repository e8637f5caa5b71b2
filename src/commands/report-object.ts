import { z } from 'zod';
import type { OperationRef } from '../client/context';
import { refSchema } from '../client/inspect';
import { actionOf, intervene } from '../client/intervene';
import { toReportedSuccess } from '../domain/action/receipt';
import { author, objectId, reason } from '../domain/fields';
import { inWords } from '../domain/operation/in-words';
import { answeredSchema, whatChanged } from './answer';
import { defineVerb } from './verb';

export interface ReportObjectRequest extends OperationRef {
  /** Who is doing this, for the timeline. */
  by: string;
  /** Where the object was found, for the timeline. */
  reason: string;
  /** The provider's ID of the object. */
  objectId?: string;
  /** The result to hand to callers. */
  result?: unknown;
}

/** The rules never refuse it: an object that exists must be recorded, whatever has been decided meanwhile. */
export const reportObject = defineVerb({
  name: 'reportObject',
  summary: "Record an object that you found at the provider, whatever the operation's status",
  role: 'operator',
  schema: refSchema.extend({
    by: author,
    reason: reason.describe('Where you found it, for the timeline'),
    objectId: objectId.optional().describe("The provider's ID of the object"),
    result: z.unknown().optional().describe('The result to hand to callers'),
  }),
  arguments: ['operationId'],
  usesTemporal: true,
  answer: answeredSchema,
  async run(context, { by, reason, objectId, result, ...ref }) {
    const success = await toReportedSuccess({ objectId, result }, await actionOf(context, ref));
    const done = await intervene(context, ref, { type: 'report_object', by, reason, success });
    const { outcome } = done;
    const { change, message } = whatChanged(done, {
      noun: 'report',
      by,
      isRecordedBy: (event) => event.type === 'confirmed' && event.by === by,
    });
    const attention = outcome.status !== 'succeeded' || outcome.needsOperator;
    return { ...outcome, change, message: `${message} ${inWords(outcome)}`, attention };
  },
});
