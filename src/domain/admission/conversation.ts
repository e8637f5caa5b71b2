// What a conversation may see of an operation, and what its user may decide.
import type { Known } from './situation';

/** Only its own conversation's user may approve, deny or withdraw an operation. */
export const mayDecide = (operation: Known, conversation: string): boolean => operation.conversation === conversation;

/**
 * Another conversation's operation shows its state and never its content. One that the application made outside any
 * conversation is shown whole only to a call with the same arguments.
 */
export function showsContent(operation: Known, conversation: string, sameArguments: boolean): boolean {
  return operation.conversation === conversation || (operation.conversation === null && sameArguments);
}

/** Whether the user of this conversation is to be asked about the operation that their call made or repeated. */
export function awaitsUser(operation: Known, conversation: string, isRetry: boolean): boolean {
  const { status, callerOnly, attempts } = operation.summary;
  // Only an operator may approve a retry. Otherwise a replay of the user's yes to the first try would approve it.
  if (!mayDecide(operation, conversation) || isRetry) return false;
  if (status === 'awaiting_approval') return true;
  // A wrapped tool that an operator has approved is still unsent, and runs only if the user's call goes on.
  return status === 'pending' && callerOnly === true && attempts === 0 && operation.follows !== null;
}
