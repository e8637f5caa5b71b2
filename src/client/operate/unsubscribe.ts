import { z } from 'zod';
import { OncewardError, parse } from '../../domain/errors';
import type { Notice } from '../../domain/operation/outcome';
import { readSubscriptions, unsubscribe as endSubscription } from '../../ledger/notices';
import type { Context } from '../context';

export interface UnsubscribeRequest {
  kind: Notice;
}

const unsubscribeSchema = z.strictObject({ kind: z.enum(['settled', 'needs_person']) });

/** Never automatic: a worker without a hook cannot tell whether another worker has one. */
export async function unsubscribe(
  { ledger: { database }, taskQueue }: Context,
  request: UnsubscribeRequest,
): Promise<{ dropped: number }> {
  const { kind } = parse(unsubscribeSchema, request, 'request');
  const dropped = await endSubscription(database, { taskQueue, kind });
  if (dropped !== undefined) return { dropped };
  const known = (await readSubscriptions(database)).map((other) => `${other.kind} on ${other.taskQueue}`).join('; ');
  throw new OncewardError('not_found', `Task queue ${taskQueue} has no ${kind} hook. Hooks: ${known || 'none'}.`);
}
