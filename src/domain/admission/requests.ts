// A request's ID should be unique in its tenant. But some apps number each chat's messages from 1, and a queue may
// deliver one message into two chats. Only the actor can tell which of the two it is.
import type { Known, Match, Offer, TurnCall } from './situation';

/** Keyed hashes. There is no `actorHash` for a call that names no person, and 0.2 noted neither. */
export interface Asker {
  conversation: string | null;
  actorHash?: string | null;
}

/** `isForAnyone`: the actor is a program that calls for many people, and has named none. */
export function namesPerson({ actor, isForAnyone }: { actor?: unknown; isForAnyone?: boolean }): boolean {
  return actor != null && !isForAnyone;
}

/** Whether two uses of one request ID are two requests. */
export function areTwoRequests(first: Asker, later: Asker): boolean {
  if (!first.conversation || !later.actorHash) return false;
  return first.conversation !== later.conversation && first.actorHash !== later.actorHash;
}

/** Whether a call meets this operation only because another conversation has used its request's ID. */
export function isFromOtherChat(operation: Known, turn: Pick<TurnCall, 'request' | 'conversation'>): boolean {
  const { namedBy, request, conversation } = operation;
  return namedBy === 'turn' && request === turn.request && conversation !== turn.conversation;
}

/** "Done" is then true only if one person asked in both. */
export function isRedelivery(first: Pick<Asker, 'actorHash'>, later: Pick<Asker, 'actorHash'>): boolean {
  return Boolean(later.actorHash) && first.actorHash === later.actorHash;
}

/** Otherwise the call is held, and is never told of the other's write as if it were its own. */
export function asAnothers<Operation>(met: Match<Operation> | Offer<Operation>): Match<Operation> {
  return met.kind === 'repeat' || met.kind === 'offer' ? { kind: 'held', operation: met.operation } : met;
}
