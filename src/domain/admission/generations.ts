import { isAccepted } from '../operation/outcome';
import { sameContent } from './identity';
import type { Known } from './situation';

type Generation = Pick<Known, 'intent' | 'generation' | 'summary'>;

/**
 * The generation whose outcome is the intent's answer: one that the provider has accepted, or else the latest. A
 * failure that has been retried must not be the answer, and nor must a retry that was stopped because the first try had
 * succeeded after all.
 */
export function decidingGeneration<Operation extends Generation>(
  operations: readonly Operation[],
  intent: string,
): Operation | undefined {
  const generations = newestFirst(operations, intent);
  return generations.find(({ summary }) => isAccepted(summary)) ?? generations[0];
}

/** The only generation that can still send, and so the one that a cancellation under any of the IDs must reach. */
export function latestOf<Operation extends Generation>(
  operations: readonly Operation[],
  intent: string,
): Operation | undefined {
  return newestFirst(operations, intent)[0];
}

/**
 * The generations of an intent that carry on this one's wish: the operation and its retries. Its key may also have named
 * other wishes, after a withdrawal or after another request's call that never ran.
 */
export function ofSameWish<Operation extends Generation & Pick<Known, 'request'>>(
  generations: readonly Operation[],
  one: Operation,
): Operation[] {
  const withdrawalsBefore = ({ generation }: Generation): number =>
    generations.filter((other) => other.summary.withdrawnIn && other.generation < generation).length;
  return generations.filter(
    (other) => other.request === one.request && withdrawalsBefore(other) === withdrawalsBefore(one),
  );
}

function newestFirst<Operation extends Generation>(operations: readonly Operation[], intent: string): Operation[] {
  return operations.filter((operation) => operation.intent === intent).sort((a, b) => b.generation - a.generation);
}

/** One operation for each intent, in the order in which the intents are first met. */
export function onePerIntent<Operation extends Generation>(operations: readonly Operation[]): Operation[] {
  const byIntent = new Map<string, Operation>();
  for (const operation of operations) {
    const other = byIntent.get(operation.intent);
    const deciding = other && decidingGeneration([other, operation], operation.intent);
    byIntent.set(operation.intent, deciding ?? operation);
  }
  return [...byIntent.values()];
}

/** A failure that someone has also reported as done may have happened. */
export const cameToNothing = ({ status, cause }: Known['summary']): boolean =>
  status === 'failed' && cause !== 'disputed';

/** Whether it is a wrapped tool's, and ended in a way that the same call may follow. */
export const isToolSetback = ({ summary }: Pick<Known, 'summary'>): boolean =>
  summary.callerOnly === true && (cameToNothing(summary) || summary.status === 'errored');

/** Leaves out each error that the same call has followed. The later one speaks for both. */
export function withoutReplaced<Operation extends Known>(operations: readonly Operation[]): Operation[] {
  return operations.filter(
    (one, index) => !isToolSetback(one) || !operations.slice(index + 1).some((later) => sameContent(one, later)),
  );
}

/**
 * Leaves out the intents that count for nothing: a call that was paused or interrupted before its tool did anything,
 * and an error that 0.2 closed as local to its tool. The same call must be able to run afterwards. The
 * intents in `kept` always stay.
 */
export function withoutVoid<Operation extends Generation>(
  operations: readonly Operation[],
  kept: string[] = [],
): readonly Operation[] {
  const isVoid = ({ summary: { status, cause } }: Generation): boolean =>
    (status === 'failed' && cause === 'call_over') || cause === 'local_error';
  if (!operations.some(isVoid)) return operations;
  const voided = new Set(
    onePerIntent(operations)
      .filter(isVoid)
      .map(({ intent }) => intent),
  );
  return operations.filter(({ intent }) => !voided.has(intent) || kept.includes(intent));
}
