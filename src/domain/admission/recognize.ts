import { isDeepStrictEqual } from 'node:util';
import type { Actor } from '../action/definition';
import { isAccepted, isClosed } from '../operation/outcome';
import { isToolSetback, decidingGeneration, onePerIntent, withoutReplaced, withoutVoid } from './generations';
import { sameContent } from './identity';
import { hasSeenEnd } from './shown';
import type { Call, Known, Match, RequestFacts, TurnCall } from './situation';

/**
 * The operation that a call asks for again, if there is one. An answer from here stays true whatever else happens, so
 * it needs no lock. Identical arguments are enough: a repeat stays one even if today's schema rejects it, because
 * `invalid_input` would claim that nothing had been accepted.
 */
export function recognize<Operation extends Known>(
  known: readonly Operation[],
  call: Call,
): Match<Operation> | undefined {
  const operations = withoutVoid(known);
  const keyed = underKey(operations, call.actionKey);
  // Nobody can retry a wrapped tool's failure, so its key must be free for the next call.
  const isKeyFree = call.turn && keyed && (keyed.summary.withdrawnIn || isToolSetback(keyed));
  const named = underKey(operations, call.callerKey);
  const found =
    (named?.summary.status === 'errored' ? undefined : named) ??
    inRequest(operations, call) ??
    (isKeyFree ? undefined : keyed) ??
    underAnotherName(operations, call) ??
    awaitingThisCall(operations, call);
  return found && { kind: sameContent(found, call) ? 'repeat' : 'conflict', operation: found };
}

/**
 * A key whose operation a model withdrew is free again for that request, and for those that came afterwards. An earlier
 * one that is regenerated would send what the user has called off, so it still meets that operation.
 */
export function meetWithdrawn<Operation extends Known>(
  operations: readonly Operation[],
  { firstSeenAt }: RequestFacts,
  call: Call,
): Match<Operation> | undefined {
  const keyed = underKey(operations, call.actionKey);
  if (!keyed?.summary.withdrawnIn || keyed.summary.withdrawnIn === call.turn?.request) return undefined;
  if (firstSeenAt > (keyed.closedAt as number)) return undefined;
  return { kind: sameContent(keyed, call) ? 'repeat' : 'conflict', operation: keyed };
}

/**
 * The same arguments affect the same thing, even if a deploy has changed how `target` spells it. But a wrapped tool's
 * `target` may read its closure, which in another conversation is another user's.
 */
export function isOnTarget(operation: Known, call: Pick<Call, 'targets' | 'argumentsHash' | 'turn'>): boolean {
  const comparable = !operation.summary.callerOnly || operation.conversation === call.turn?.conversation;
  return call.targets.includes(operation.targetHash) || (comparable && operation.argumentsHash === call.argumentsHash);
}

/** A wrapped tool's `target` and `key` may read its closure, so its call is a repeat only if they give the same too. */
export function asksTheSame(operation: Known, call: Call): boolean {
  const keyDiffers = operation.namedBy === 'action' && call.actionKey?.includes(operation.intent) === false;
  const differs = operation.summary.callerOnly && (keyDiffers || !call.targets.includes(operation.targetHash));
  return !differs && sameContent(operation, call);
}

function underKey<Operation extends Known>(
  operations: readonly Operation[],
  intents: string[] = [],
): Operation | undefined {
  return successFirst(intents.flatMap((intent) => decidingGeneration(operations, intent) ?? []));
}

/** A resumed run makes its calls again, perhaps after a deploy that gave them another `target` or `key`. */
function inRequest<Operation extends Known>(operations: readonly Operation[], call: Call): Operation | undefined {
  const { turn } = call;
  if (!turn) return undefined;
  const own = onePerIntent(operations.filter(({ request }) => request === turn.request));
  const identical = own.filter((operation) => asksTheSame(operation, call));
  const made = identical[0]?.summary.callerOnly ? nextToMeet(identical, turn) : identical[0];
  // Another request may have withdrawn it and used its key again, and "cancelled" would then be a false answer.
  const deciding = made && decidingGeneration(operations, made.intent);
  // Its error under the same key is no answer to this request.
  return deciding && isToolSetback(deciding) && !made.summary.withdrawnIn ? made : deciding;
}

/**
 * A request may have made one call of a wrapped tool several times. A run that has not seen them meets them in order.
 * Once it has seen them all, a further call may be meant, which `findOffer` weighs.
 */
function nextToMeet<Operation extends Known>(identical: Operation[], turn: TurnCall): Operation | undefined {
  const unseen = withoutReplaced(identical).find((one) => !hasSeenEnd(one, turn));
  const last = identical.at(-1) as Operation;
  return unseen ?? (last.summary.status === 'succeeded' || isToolSetback(last) ? undefined : last);
}

/**
 * An action's `key` is read from the payload, so an operation with this very payload is this intent, even if it was
 * made before the action had a key, or this one. A caller who gives the action's key has said which intent they mean.
 */
function underAnotherName<Operation extends Known>(
  operations: readonly Operation[],
  call: Call,
): Operation | undefined {
  if (!call.actionKey || givesActionKey(call)) return undefined;
  const identical = onePerIntent(operations).filter(
    (one) => !one.summary.callerOnly && one.argumentsHash === call.argumentsHash,
  );
  // With no payload there is no key to look under, and the arguments are all that is left to go by.
  if (call.payloadHash === undefined) return successFirst(identical.filter(({ namedBy }) => namedBy === 'action'));

  const made = identical.filter(({ summary }) => summary.status !== 'failed' && summary.status !== 'cancelled');
  return successFirst(made.filter((one) => one.payloadHash === call.payloadHash));
}

/** Nobody else can take a caller-only operation's next step, such as the attempt after an approval, or a lookup. */
function awaitingThisCall<Operation extends Known>(
  operations: readonly Operation[],
  call: Call,
): Operation | undefined {
  const open = operations.filter(({ summary }) => summary.callerOnly && !isClosed(summary));
  return open.find((one) => one.conversation === call.turn?.conversation && asksTheSame(one, call));
}

export function givesActionKey({ callerKey, actionKey }: Call): boolean {
  return callerKey !== undefined && callerKey[0] === actionKey?.[0];
}

/**
 * The operation that this caller made earlier with the same arguments, which a refusal must name. An `authorize` that
 * reads "already refunded" refuses the resumed run that made the refund, and "nothing happened" alone would be false.
 * An erased operation has no actor, so it is matched by its key or request.
 */
export function madeBySameCaller<Operation extends Known & { actor?: Actor }>(
  operations: readonly Operation[],
  call: Call,
  actor: Actor | undefined,
): Operation | undefined {
  const intents = [...(call.callerKey ?? []), ...(call.actionKey ?? [])];
  const isNamed = ({ intent, request }: Known): boolean => intents.includes(intent) || request === call.turn?.request;
  const own = onePerIntent(operations).filter(
    (one) => sameContent(one, call) && (one.erased ? isNamed(one) : isDeepStrictEqual(one.actor, actor)),
  );
  return successFirst(own.filter(isNamed)) ?? successFirst(own);
}

function successFirst<Operation extends Known>(operations: Operation[]): Operation | undefined {
  return operations.find(({ summary }) => isAccepted(summary)) ?? operations[0];
}
