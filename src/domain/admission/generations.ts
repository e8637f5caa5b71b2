import type { Known } from './situation';

type Generation = Pick<Known, 'intent' | 'generation' | 'summary'>;

/**
 * The generation that speaks for an intent: a success, else the latest. A failure that has been retried must not be
 * given as the answer, and nor must a retry that was stopped because the first try had succeeded after all.
 */
export function speakerOf<Operation extends Generation>(
  operations: readonly Operation[],
  intent: string,
): Operation | undefined {
  const generations = newestFirst(operations, intent);
  return generations.find(({ summary }) => summary.status === 'succeeded') ?? generations[0];
}

/** The only generation that can still send, and so the one that a cancellation under any of the IDs must reach. */
export function latestOf<Operation extends Generation>(
  operations: readonly Operation[],
  intent: string,
): Operation | undefined {
  return newestFirst(operations, intent)[0];
}

function newestFirst<Operation extends Generation>(operations: readonly Operation[], intent: string): Operation[] {
  return operations.filter((operation) => operation.intent === intent).sort((a, b) => b.generation - a.generation);
}

/** One operation for each intent, in the order in which the intents are first met. */
export function speakers<Operation extends Generation>(operations: readonly Operation[]): Operation[] {
  const byIntent = new Map<string, Operation>();
  for (const operation of operations) {
    const other = byIntent.get(operation.intent) ?? operation;
    byIntent.set(operation.intent, speakerOf([other, operation], operation.intent) as Operation);
  }
  return [...byIntent.values()];
}
