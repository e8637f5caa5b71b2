import { speakerOf, speakers } from './generations';
import { sameContent } from './identity';
import type { Call, Known, Met } from './situation';

/**
 * The operation that a call asks for again, if there is one. An answer from here stays true whatever else happens, so
 * it needs no lock. Identical arguments are enough: a repeat stays one even if today's schema rejects it, because
 * `invalid_input` would claim that nothing had been accepted.
 */
export function recognize<Operation extends Known>(
  operations: readonly Operation[],
  call: Call,
): Met<Operation> | undefined {
  const named = underKey(operations, call.callerKey) ?? underKey(operations, call.actionKey);
  if (named) return { kind: sameContent(named, call) ? 'repeat' : 'conflict', operation: named };

  const { turn } = call;
  if (!turn || call.actionKey?.length) return undefined;
  const same = speakers(operations).find((operation) => {
    const inRequest = operation.request === turn.request;
    if (call.payloadHash !== undefined) return inRequest && isOnTarget(operation, call) && sameContent(operation, call);
    const keyedHere = operation.namedBy === 'action' && operation.conversation === turn.conversation;
    return (inRequest || keyedHere) && sameContent(operation, call);
  });
  return same && { kind: 'repeat', operation: same };
}

export function isOnTarget(operation: Known, call: Pick<Call, 'targets' | 'argumentsHash'>): boolean {
  return call.targets.includes(operation.targetHash);
}

function underKey<Operation extends Known>(
  operations: readonly Operation[],
  intents: string[] = [],
): Operation | undefined {
  const found = intents.flatMap((intent) => speakerOf(operations, intent) ?? []);
  return found.find(({ summary }) => summary.status === 'succeeded') ?? found[0];
}
