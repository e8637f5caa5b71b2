// One command with two environments may be two accounts, or one account before and after its secret was rotated.
// Nothing that the proxy can see tells those apart. Taking them for two servers would repeat a write after a rotation,
// so they share their holds. But the call that is held must not be told that its work is done, and must not resend
// or look up the other's operation: that account's key and object mean nothing in this one.
import { heldByOtherEnvironment } from '../refusals';
import type { Earlier, TurnResult } from '../results';
import { notRun } from '../tell';
import type { Request } from './requests';

/** Whether an operation went to a server with this proxy's environment. It rejects if the ledger does not answer. */
export async function isFromThisEnvironment(operationId: string, { client, options }: Request): Promise<boolean> {
  const { tenant, metadata } = options;
  if (!metadata?.environment) return true;
  const operation = await client.get({ tenant, operationId });
  // An erased operation has no metadata left to compare, and nothing left to send.
  return Boolean(operation.erased) || operation.metadata?.environment === metadata.environment;
}

/** Replaces the answer to a call that was not sent, if the operation in its way came from another environment. */
export async function checkEnvironment(answer: TurnResult, input: unknown, request: Request): Promise<TurnResult> {
  const earlier = earlierIn(answer, input);
  if (!earlier || earlier.otherEnvironment) return answer;

  const isOwn = await isFromThisEnvironment(earlier.operationId, request).catch(() => undefined);
  if (isOwn === undefined) return notRun();
  if (isOwn) return answer;

  const refusal = heldByOtherEnvironment(earlier);
  return answer.status === 'refused' ? { ...answer, message: refusal.message, earlier: refusal.earlier } : refusal;
}

/** The operation that refused the call, or that the call was taken to repeat. */
function earlierIn(answer: TurnResult, input: unknown): Earlier | undefined {
  if (answer.status === 'refused') return answer.earlier;
  if (answer.operationId === undefined || !answer.repeat) return undefined;
  const { operationId, status, effect, result, error, waiting, callerOnly } = answer;
  return { operationId, status, effect, result, error, waiting, callerOnly, sent: input };
}
