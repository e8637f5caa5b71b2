import type { Action, ExecuteContext } from '../domain/action/definition';
import type { AttemptAnswer } from '../domain/operation/commands';
import { duration } from '../domain/duration';
import { messageOf, type ErroredAttempt, type NoEffectError } from '../domain/errors';
import type { Details } from '../domain/operation/events';
import { clipMessage, failureIn, toIdentifier, toSuccess } from '../domain/action/receipt';

type Thrown = Partial<Omit<NoEffectError, 'name'> & Error>;

export const describe = (error: unknown): Details => ({ message: clipMessage(messageOf(error)) });

/** Calls the action's `execute` once, and says what that proves. It never throws. */
export async function send(action: Action, payload: string, context: ExecuteContext): Promise<AttemptAnswer> {
  try {
    const receipt = await action.execute(JSON.parse(payload), context);
    const [success, reason] = [await toSuccess(receipt, action.output), failureIn(receipt)];
    if (!reason) return { kind: 'success', ...success };
    return { kind: 'object_failed', objectId: success.objectId, requestId: success.requestId, keySpent: true, reason };
  } catch (error) {
    // By name, because the action may have been built on another copy of this package.
    const { name, retryable, replayed, keySpent, requestId, retryAfter } = Object(error) as Thrown;
    const details = describe(error);
    if (name === 'ErroredAttempt') return { kind: 'errored', why: (error as ErroredAttempt).why, details };
    if (name !== 'NoEffectError' && name !== 'UncertainError') return { kind: 'uncertain', details };

    const setback = {
      keySpent: keySpent || undefined,
      requestId: toIdentifier(requestId),
      retryAfter: duration.safeParse(retryAfter).data,
      details,
    };
    return name === 'NoEffectError'
      ? { kind: 'no_effect', retryable: retryable === true, replayed: replayed === true, ...setback }
      : { kind: 'uncertain', ...setback };
  }
}
