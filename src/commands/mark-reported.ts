import { z } from 'zod';
import { find, type OperationRef } from '../engine/context';
import { refSchema } from '../queries/inspect';
import { inWords } from '../domain/operation/in-words';
import { isUnderWay, STATUSES, type Status } from '../domain/operation/outcome';
import { outcomeOf } from '../ledger/operations/read';
import { isReported } from '../ledger/turns/reported';
import { report } from '../ledger/turns/turns';
import { answeredSchema, NOTHING_RECORDED, type Answered } from './answer';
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
    const unmarked = (why: string, attention: boolean): Reported => {
      const message = `${NOTHING_RECORDED} ${why} ${inWords(outcome)}`;
      return { ...outcome, reported: false, change: 'none', message, attention };
    };
    if (row.conversation === null) {
      return unmarked('It belongs to no conversation, so there is no hold to lift.', false);
    }
    if (status !== undefined && status !== outcome.status) return unmarked('It is not as the user was told.', true);

    if (isUnderWay(outcome)) return unmarked('It has no outcome to tell yet.', true);

    const { database } = context.ledger;
    if (await isReported(database, row.id)) {
      const message = `It was already marked as told to the user. ${inWords(outcome)}`;
      return { ...outcome, reported: true, change: 'repeated', message, attention: false };
    }
    await report(database, { conversation: row.conversation, told: new Map([[row.id, outcome.status]]) });
    const message = `It is marked as told to the user. ${inWords(outcome)}`;
    return { ...outcome, reported: true, change: 'recorded', message, attention: false };
  },
});
