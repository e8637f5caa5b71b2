import { z } from 'zod';
import type { OperationRef } from '../engine/context';
import { refSchema } from '../queries/inspect';
import { intervene } from '../engine/intervene';
import { author, reason } from '../domain/fields';
import { answered, answeredSchema, whatChanged } from './answer';
import { basedOn, type BasedOn } from './request';
import { defineCommand } from './command';

export interface ClearFlagRequest extends OperationRef, BasedOn {
  /** The flag that the operator saw, from `explain`. If another has been raised since, the call is refused. */
  flagNumber: number;
  /** Who is doing this, for the timeline. */
  by: string;
  /** What was done about the flag, for the timeline. */
  reason: string;
}

export const clearFlag = defineCommand({
  name: 'clearFlag',
  summary: 'Clear the flag that you saw, once things are right at the provider',
  role: 'operator',
  schema: refSchema.extend({
    flagNumber: z.int().min(1).describe('The number of the flag that you saw'),
    by: author,
    reason: reason.describe('What you did about it, for the timeline'),
    basedOn,
  }),
  arguments: ['operationId'],
  usesTemporal: true,
  answer: answeredSchema,
  async run(context, { flagNumber, by, reason, basedOn, ...ref }) {
    const done = await intervene(context, ref, { type: 'clear_flag', flagNumber, by, reason, basedOn });
    const said = whatChanged(done, 'clearing of the flag', by, ({ type }) => type === 'flag_cleared');
    return answered(done.outcome, said, done.outcome.flag !== undefined);
  },
});
