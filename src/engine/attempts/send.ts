import type { Action, ExecuteContext } from '../../domain/action/definition';
import type { AttemptAnswer } from '../../domain/operation/commands';
import { withoutCredentials } from '../../domain/credentials';
import { duration } from '../../domain/duration';
import { messageOf, type ErroredAttempt, type NoEffectError } from '../../domain/errors';
import type { Details } from '../../domain/operation/events';
import { payloadFor } from '../../domain/action/payload';
import { clipMessage, failureIn, toIdentifier, toSuccess } from '../../domain/action/receipt';

type Thrown = Partial<Omit<NoEffectError, 'name'> & Error>;

/** More than is kept, so that a credential is not cut in two before it is found. */
const MOST_READ = 10_000;

/** What the ledger keeps of an error. `prepared` is where an action has its credentials, if not in the environment. */
export function describe(error: unknown, prepared: unknown): Details {
  const holders = [process.env, typeof prepared === 'string' ? { secret: prepared } : prepared];
  return { message: clipMessage(withoutCredentials(messageOf(error).slice(0, MOST_READ), holders)) };
}

/** Calls the action's `execute` once, and says what that proves. It never throws. */
export function send(action: Action, payload: string, context: ExecuteContext): Promise<AttemptAnswer> {
  return answerTo(() => action.execute(payloadFor(action, payload), context), action.output, context.prepared);
}

export async function answerTo(
  execute: () => unknown,
  output?: Action['output'],
  prepared?: unknown,
): Promise<AttemptAnswer> {
  try {
    const receipt = await execute();
    const [success, reason] = [await toSuccess(receipt, output), failureIn(receipt)];
    if (!reason) return { kind: 'success', ...success };
    return { kind: 'object_failed', objectId: success.objectId, requestId: success.requestId, keySpent: true, reason };
  } catch (error) {
    // By name, because the action may have been built on another copy of this package.
    const { name, retryable, replayed, keySpent, requestId, retryAfter } = Object(error) as Thrown;
    const details = describe(error, prepared);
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
