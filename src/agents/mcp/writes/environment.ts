// One server with two URLs, or two sets of arguments, variables or headers, may be two accounts, or one before and after
// its secret was rotated. Nothing that the proxy can see tells those apart. Taking them for two servers would repeat a
// write after a rotation, so they share their holds. But the call that is held must not be told that its work is done,
// must not be shown what may be another person's, and must not resend or look up the other's operation: that account's
// key and object mean nothing in this one.
import { isSameEnvironment } from '../../../domain/mcp/servers';
import { get } from '../../../queries/inspect';
import { heldByOtherEnvironment, TAKE } from '../../answers/refusals';
import type { Earlier, Refusal, TurnResult } from '../../answers/results';
import { notRun, stateInWords } from '../../answers/outcomes';
import type { Request } from './requests';

const ELSEWHERE =
  'That call went to a server with another environment, so its arguments and result are not shown. If that is another account, that call was NOT done in this account.';

/** Whether an operation went to a server with this proxy's settings. It rejects if the ledger does not answer. */
export async function isFromThisEnvironment(
  operationId: string,
  action: string,
  { client, options }: Request,
): Promise<boolean> {
  const { tenant, metadata } = options;
  return isSameEnvironment(await get(client.context, { tenant, operationId }), { action, metadata });
}

/** Of another environment's operations, the answer to a call that was not sent keeps only the state. */
export async function checkEnvironment(answer: TurnResult, action: string, request: Request): Promise<TurnResult> {
  async function checked(earlier: Earlier): Promise<Earlier> {
    const { operationId, status, effect } = earlier;
    const isOwn = await isFromThisEnvironment(operationId, action, request);
    return isOwn ? earlier : { operationId, status, effect, otherEnvironment: true };
  }

  try {
    const earlier = answer.earlier && (await checked(answer.earlier));
    if (answer.status === 'refused') {
      const alsoEarlier = answer.alsoEarlier && (await Promise.all(answer.alsoEarlier.map(checked)));
      const message = earlier?.otherEnvironment ? reworded(answer, earlier) : answer.message;
      return { ...answer, message, earlier, alsoEarlier };
    }
    if (answer.operationId === undefined) return answer;
    const repeated = answer.repeat ? await checked(answer) : undefined;
    return repeated?.otherEnvironment ? heldByOtherEnvironment(repeated) : { ...answer, earlier };
  } catch {
    return notRun();
  }
}

function reworded({ reason, message, again }: Refusal, earlier: Earlier): string {
  // A success holds a call only until it has been shown.
  const isLifted = again !== undefined || (reason === 'held' && earlier.status === 'succeeded');
  if (!isLifted) return `${message} ${ELSEWHERE}`;
  const state = `An earlier call (${earlier.operationId}) ${stateInWords(earlier, 'was carried out')}.`;
  const how = again === undefined ? 'make this call again' : TAKE.byArgument(again);
  return `This call did nothing. ${state} ${ELSEWHERE} Only if the user wants it done here too, ${how}.`;
}
