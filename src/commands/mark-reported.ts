import { z } from 'zod';
import { find, type OperationRef } from '../engine/context';
import { refSchema } from '../queries/inspect';
import { whyNotReported } from '../domain/admission/lifting';
import { inWords } from '../domain/operation/in-words';
import { STATUSES, type Status } from '../domain/operation/outcome';
import { outcomeOf } from '../ledger/operations/read';
import { isReported, report } from '../ledger/turns/turns';
import { answeredSchema, NOTHING_RECORDED, type Answered, type Change } from './answer';
import { defineCommand } from './command';

export interface ReportedRequest extends OperationRef {
  /** The status that the user was told. If it has changed since, nothing is marked. The default is the present status. */
  status?: Status;
}

export interface Reported extends Answered {
  /** False if it belongs to no conversation, has no outcome to tell yet, or no longer has the status that was told. */
  reported: boolean;
}

/** Does for one operation what `finish` does for a turn: a later call on the same target is then no longer held. */
export const markReported = defineCommand({
  name: 'markReported',
  summary: 'Say that the user has been told how it ended, which lifts its hold',
  // Whoever may finish a turn may say this too.
  role: 'agent',
  schema: refSchema.extend({ status: z.enum(STATUSES).optional().describe('What the user was told') }),
  arguments: ['operationId'],
  answer: answeredSchema.extend({ reported: z.boolean() }),
  async run(context, { status, ...ref }): Promise<Reported> {
    const row = await find(context, ref);
    const outcome = outcomeOf(row);
    const answer = (change: Change, said: string, attention = false): Reported => {
      return { ...outcome, reported: change !== 'none', change, message: `${said} ${inWords(outcome)}`, attention };
    };
    if (row.conversation === null) {
      return answer('none', `${NOTHING_RECORDED} It belongs to no conversation, so there is no hold to lift.`);
    }
    const why = whyNotReported(outcome.status, status);
    if (why) return answer('none', `${NOTHING_RECORDED} ${why}`, true);

    const { database } = context.ledger;
    if (await isReported(database, row.id)) return answer('repeated', 'It was already marked as told to the user.');
    await report(database, { conversation: row.conversation, told: new Map([[row.id, outcome.status]]) });
    return answer('recorded', 'It is marked as told to the user.');
  },
});
