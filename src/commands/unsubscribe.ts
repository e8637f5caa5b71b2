import { z } from 'zod';
import { OncewardError } from '../domain/errors';
import type { Notice } from '../domain/operation/outcome';
import { readSubscriptions, unsubscribe as endSubscription } from '../ledger/jobs/notices';
import { answerSchema, count, type Answer } from './answer';
import { defineCommand } from './command';

export interface UnsubscribeRequest {
  /** The hook that was removed: `settled` for `onSettled`, or `needs_person` for `onNeedsPerson`. */
  kind: Notice;
}

export interface Unsubscribed extends Answer {
  /** Notices that had not been delivered. */
  dropped: number;
}

/** This cannot be automatic, because a worker without a hook cannot tell whether another worker has one. */
export const unsubscribe = defineCommand({
  name: 'unsubscribe',
  summary: 'Stop queueing for a hook that was removed, and drop its undelivered notices',
  // It is part of a deploy, and is about the caller's own task queue.
  role: null,
  schema: z.strictObject({ kind: z.enum(['settled', 'needs_person']).describe('The hook') }),
  arguments: ['kind'],
  answer: answerSchema.extend({ dropped: z.int() }),
  async run({ ledger: { database }, taskQueue }, { kind }): Promise<Unsubscribed> {
    const dropped = await endSubscription(database, { taskQueue, kind });
    if (dropped === undefined) {
      const hooks = (await readSubscriptions(database)).map((other) => `${other.kind} on ${other.taskQueue}`);
      const known = hooks.join('; ') || 'none';
      throw new OncewardError('not_found', `Task queue ${taskQueue} has no ${kind} hook. Hooks: ${known}.`);
    }
    const message = `Unsubscribed, and dropped ${count(dropped, 'undelivered notice')}.`;
    return { dropped, change: 'recorded', message, attention: false };
  },
});
