import { z } from 'zod';
import type { OperationRef } from '../engine/context';
import { refSchema } from '../queries/inspect';
import { actionOf, intervene } from '../engine/intervene';
import { toReportedSuccess } from '../domain/action/receipt';
import { author, objectId, reason } from '../domain/fields';
import type { Event } from '../domain/operation/events';
import { answered, answeredSchema, whatChanged } from './answer';
import { basedOn } from './request';
import { warnIfShared } from './shared-object';
import { defineCommand } from './command';

export interface ReportObjectRequest extends OperationRef {
  /** Who is doing this, for the timeline. */
  by: string;
  /** Where the object was found, for the timeline. */
  reason: string;
  /** The provider's ID of the object. Without it, the report is of another object than any that is known by its ID. */
  objectId?: string;
  /** The result to hand to callers. */
  result?: unknown;
  /** The `basis` from `explain`. If the operation has changed since, the report is recorded, but corrects no other. */
  basedOn?: string;
}

/** The rules never refuse it: an object that exists must be recorded, whatever has been decided meanwhile. */
export const reportObject = defineCommand({
  name: 'reportObject',
  summary: "Record an object that you found at the provider, whatever the operation's status",
  role: 'operator',
  schema: refSchema.extend({
    by: author,
    reason: reason.describe('Where you found it, for the timeline'),
    objectId: objectId.optional().describe("The provider's ID of the object"),
    result: z.unknown().optional().describe('The result to hand to callers'),
    basedOn: basedOn.describe('The basis that `explain` gave. A report that has come since is not corrected'),
  }),
  arguments: ['operationId'],
  usesTemporal: true,
  answer: answeredSchema,
  async run(context, { by, reason, objectId, result, basedOn, ...ref }) {
    const success = await toReportedSuccess({ objectId, result }, await actionOf(context, ref));
    const done = await intervene(context, ref, { type: 'report_object', by, reason, success, basedOn });
    const { outcome } = done;
    const isReport = (event: Event): boolean =>
      (event.type === 'confirmed' || event.type === 'flagged') && event.by === by;
    const said = whatChanged(done, 'report', by, isReport);
    const attention = outcome.status !== 'succeeded' || outcome.needsOperator;
    return warnIfShared(context, ref.tenant, objectId, answered(outcome, said, attention));
  },
});
