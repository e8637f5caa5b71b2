import { recognize } from './recognize';
import { admitRetry } from './retry';
import type { Admission, Call, Known, RequestFacts, Retry, Situation } from './situation';
import { admitInTurn } from './turn';

export { UNREPORTED_WINDOW } from './turn';

/**
 * Decides, for every way in, whether a call makes an operation. The fence keeps one operation from being sent twice;
 * this keeps one wish from becoming two operations.
 */
export function admit<Operation extends Known>(
  { operations, request }: Situation<Operation>,
  call: Call | Retry,
): Admission<Operation> {
  if ('retryOf' in call) return admitRetry(operations, call);

  const known = recognize(operations, call);
  if (known) return known;
  if (call.turn) return admitInTurn(operations, request as RequestFacts, call, call.turn);
  return { kind: 'new' };
}
