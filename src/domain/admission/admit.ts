import { latestOf, onePerIntent, withoutVoid } from './generations';
import { givesActionKey, meetWithdrawn, recognize } from './recognize';
import { admitRetry } from './retry';
import type { Admission, Call, Known, New, RequestFacts, Retry, Situation } from './situation';
import { admitInTurn } from './turn';

/**
 * Decides, for every way in, whether a call makes an operation. The fence keeps one operation from being sent twice;
 * this keeps one wish from becoming two operations.
 */
export function admit<Operation extends Known>(
  { operations, request }: Situation<Operation>,
  call: Call | Retry,
): Admission<Operation> {
  if ('retryOf' in call) return admitRetry(operations, call);

  const known = recognize(operations, call) ?? (request && meetWithdrawn(operations, request, call));
  if (known) return known;

  // A backend that named the refund of a return in its own way would never meet the agent's refund of that return.
  if (call.callerKey && call.actionKey && !givesActionKey(call)) {
    const message = 'Invalid request: key: this action has a `key` of its own, which gives another. Leave yours out.';
    return { kind: 'refused', code: 'invalid_input', message };
  }
  // A request that was held stays held, even by a call that then came to nothing.
  const holders = request?.holds.map(({ intent }) => intent);
  const admission: Admission<Operation> = call.turn
    ? admitInTurn(withoutVoid(operations, holders), request as RequestFacts, call, call.turn)
    : { kind: 'new' };
  return admission.kind === 'new' ? { ...admission, ...freeName(operations, call) } : admission;
}

/** What sets a new operation's name apart from those that are taken. */
function freeName(operations: readonly Known[], call: Call): Pick<New<Known>, 'ordinal' | 'generation'> {
  const [intent] = call.actionKey ?? call.callerKey ?? [];
  if (intent !== undefined) return { generation: (latestOf(operations, intent)?.generation ?? -1) + 1 };
  const own = operations.filter(
    ({ request, targetHash }) => request === call.turn?.request && targetHash === call.targets[0],
  );
  return { ordinal: onePerIntent(own).length };
}
