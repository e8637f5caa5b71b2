import { z } from 'zod';
import { parse } from '../domain/errors';
import { emptyMemory, noteMention } from '../domain/admission/memory';
import { STATUSES, type Outcome, type Status } from '../domain/operation/outcome';
import { outcomeOf } from '../ledger/read';
import { report } from '../ledger/turns';
import { find, type Context, type OperationRef } from './context';
import { refSchema } from './inspect';

export interface ReportedRequest extends OperationRef {
  /** What the user was told. If the status has changed since, nothing is marked. A hook's operation has it. */
  status?: Status;
}

export interface Reported extends Outcome {
  /** False if it belongs to no conversation, has no outcome to tell yet, or no longer has the status that was told. */
  reported: boolean;
}

export const reportedSchema = refSchema.extend({ status: z.enum(STATUSES).optional() });

/** Does for one operation what `finish` does for a turn: a later request for the same thing is then a second wish. */
export async function markReported(context: Context, request: ReportedRequest): Promise<Reported> {
  const { status, ...ref } = parse(reportedSchema, request, 'request');
  const row = await find(context, ref);
  const outcome = outcomeOf(row);
  const memory = emptyMemory();
  if ((status ?? outcome.status) === outcome.status) noteMention(memory, outcome);
  if (row.conversation === null || memory.returned.size === 0) return { ...outcome, reported: false };
  await report(context.ledger.database, { conversation: row.conversation, told: memory.returned });
  return { ...outcome, reported: true };
}
