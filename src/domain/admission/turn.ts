import { isUnderWay, mayHaveHappened, stillHolds } from '../operation/outcome';
import { areAlike, areApart } from './apart';
import { cameToNothing, decidingGeneration, onePerIntent, withoutReplaced } from './generations';
import { sameContent } from './identity';
import { findOffer } from './offers';
import { isOnTarget } from './recognize';
import { hasSeenEnd, holdsOnceShown, isInTheWay } from './shown';
import type { Admission, Call, Known, Match, RequestFacts, TurnCall } from './situation';

/** How long a success that the user has not been told of holds new writes to its target. */
export const UNREPORTED_WINDOW = 24 * 3_600_000;
/** The most operations that one refusal names. Any others hold the next call. */
export const MOST_NAMED = 100;

/**
 * Whether a model's call, which is no exact repeat, is a second wish or the first one over again. The call itself
 * cannot show that: a model that asks again has a new tool-call ID, and often new words.
 */
export function admitInTurn<Operation extends Known>(
  operations: readonly Operation[],
  request: RequestFacts,
  call: Call,
  turn: TurnCall,
): Admission<Operation> {
  // Two keys on one target are two intents. But a key says nothing about what a turn did before the action had one.
  const isRival = ({ namedBy, intent, summary }: Known): boolean =>
    namedBy === 'turn' || (summary.status === 'errored' && call.actionKey?.includes(intent) === true);
  const rivals = call.actionKey ? operations.filter(isRival) : operations;
  const onTarget = rivals.filter((operation) => isOnTarget(operation, call));
  const offer = findOffer(onTarget, request, call, turn);
  if (offer?.kind === 'repeat') return offer;

  const inTheWay = (operation: Known): boolean => isInTheWay(operation, request, call, turn);
  // A refusal should name the operation that the call is most likely a second try at.
  const likeliest = (some: Operation[]): Operation | undefined =>
    some.find(({ about }) => !areApart(about, call.about)) ?? some[0];
  // A person can weigh a second write against one that has ended, but not against one that is still under way.
  const mayAskAbout = (operation: Known): boolean => turn.ask && !isUnderWay(operation.summary);

  const own = onePerIntent(onTarget.filter((operation) => operation.request === turn.request));
  const conflicts = findConflicts(own, turn, inTheWay);
  const inScope = onTarget.filter((operation) => isInScope(operation, call, turn));
  // What this request has done is judged by what its run has seen.
  const ofOthers = inScope.filter((operation) => operation.request !== turn.request).filter(inTheWay);
  const unreported = ofOthers.filter((operation) => isUnreported(operation, request, turn)).sort(latestFirst);
  // The user who got a timeout, and types "try again" while the first is still in flight or in doubt.
  const open = inScope.filter(({ summary }) => isUnderWay(summary)).filter(inTheWay);

  // A refusal names them all, so that one reply can report them all.
  const refuse = (kind: 'conflict' | 'held', operation: Operation): Match<Operation> => {
    const all = turn.untargeted ? [...conflicts, ...open, ...unreported] : kind === 'held' ? unreported : [];
    const untilShown = inTheWay(operation) && ![operation, ...all].some((one) => holdsOnceShown(one, call, turn));
    return { kind, operation, others: othersToName(all, operation, turn), ...(untilShown && { untilShown }) };
  };

  const conflicting = likeliest(conflicts);
  if (conflicting && !mayAskAbout(conflicting)) {
    return conflicting === offer?.operation && hasSeenEnd(conflicting, turn)
      ? { kind: 'offer', operation: conflicting }
      : refuse('conflict', conflicting);
  }
  const underWay = likeliest(open.filter(({ conversation }) => conversation === turn.conversation)) ?? open[0];
  if (underWay) return refuse('held', underWay);

  const cooling = onTarget.find((operation) => isCoolingDown(operation, request, call, turn));
  const holder = conflicting ?? likeliest(unreported) ?? cooling ?? findHold(rivals, request, call, inTheWay);
  if (holder && !mayAskAbout(holder)) return refuse('held', holder);
  if (!holder && offer?.kind === 'offer' && (offer.again === undefined || offer.again !== turn.again)) return offer;

  // One question at a time for each target, so that a looping model cannot fill the inbox.
  const earlier = holder ?? (turn.ask ? offer?.operation : undefined);
  const asked = onTarget.find(({ follows, summary }) => follows !== null && summary.status === 'awaiting_approval');
  if (earlier && asked) return refuse('held', asked);

  // "You were refunded" must not go out behind a refund that failed.
  if (turn.queuedBehindFailure) return { kind: 'skipped' };
  return { kind: 'new', follows: earlier };
}

/**
 * The earlier writes of this request that forbid the call, the weightiest first. A model that rewords its call must not
 * write again, and nor must a regenerated run. A run may correct a failure or an error that it has been shown, or
 * replace what it has itself withdrawn. Up to `perRequest`, it may also write again once it has seen how every earlier
 * write ended, since it can then only mean a further write.
 */
function findConflicts<Operation extends Known>(
  own: Operation[],
  turn: TurnCall,
  inTheWay: (operation: Known) => boolean,
): Operation[] {
  const writes = withoutReplaced(own).filter(
    ({ summary }) => !cameToNothing(summary) && summary.withdrawnIn !== turn.request,
  );
  const open = writes.filter(({ summary }) => isUnderWay(summary)).filter(inTheWay);
  const counted = writes.filter(({ summary }) => summary.status !== 'errored');
  if (counted.length >= turn.perRequest) return open.length > 0 ? open : counted.slice(-1);
  return [...open, ...writes.filter((write) => !hasSeenEnd(write, turn) && inTheWay(write)).reverse()];
}

/**
 * A target holds every conversation, unless it is shared. A whole tool is shared, but a user who reloads into a new chat
 * is still the same actor, and asks about the same things.
 */
function isInScope(operation: Known, call: Call, turn: TurnCall): boolean {
  if (!turn.sharedTarget || operation.conversation === turn.conversation) return true;
  const isSameActor = call.actorHash !== undefined && operation.actorHash === call.actorHash;
  return isSameActor && (areAlike(operation.about, call.about) || sameContent(operation, call));
}

/** Those that the model has yet to be shown come first. An unclear error must be shown whole, in a refusal of its own. */
function othersToName<Operation extends Known>(all: Operation[], named: Operation, turn: TurnCall): Operation[] {
  const isShown = ({ id }: Known): number => Number(turn.shown?.has(id) === true);
  const others = [...new Set(all)].filter((one) => one !== named && one.summary.cause !== 'unclear_error');
  return others.sort((a, b) => isShown(a) - isShown(b)).slice(0, MOST_NAMED);
}

/**
 * Whether the user may not know that the operation succeeded, and so may be asking again: in the same chat, or in a new
 * one after a reload. Only a reply that was delivered before this request arrived counts, because the user may have
 * typed the request while they waited.
 */
function isUnreported(operation: Known, { now, firstSeenAt }: RequestFacts, turn: TurnCall): boolean {
  const { conversation, summary, reports = [] } = operation;
  const mayHaveWritten = mayHaveHappened(summary) || summary.status === 'errored';
  if (conversation === null || !mayHaveWritten || endOf(operation) <= now - UNREPORTED_WINDOW) return false;
  if (stillHolds(turn.proxy?.told?.get(operation.id), summary.status)) return false;
  const told = reports.filter((report) => stillHolds(report.status, summary.status) && report.at < firstSeenAt);
  return !told.some((report) => report.conversation === conversation || report.conversation === turn.conversation);
}

/** A model whose history was compacted has forgotten what it sent, though the user was told. */
function isCoolingDown(operation: Known, { now }: RequestFacts, call: Call, turn: TurnCall): boolean {
  const sentHere = operation.conversation === turn.conversation && sameContent(operation, call);
  const getsOffer = (turn.proxy || operation.request === turn.request) && operation.summary.status === 'succeeded';
  const isCooling = turn.cooldown > 0 && mayHaveHappened(operation.summary) && endOf(operation) > now - turn.cooldown;
  return sentHere && isCooling && !getsOffer;
}

/**
 * A request that was held stays held. Otherwise it would run when it is regenerated, after the other has ended. Only
 * withdrawing the other frees it.
 */
function findHold<Operation extends Known>(
  operations: readonly Operation[],
  { holds }: RequestFacts,
  call: Call,
  inTheWay: (operation: Known) => boolean,
): Operation | undefined {
  for (const { targetHash, intent } of holds) {
    const holder = decidingGeneration(operations, intent);
    if (!holder || holder.summary.withdrawnIn === call.turn?.request) continue;
    if ((call.targets.includes(targetHash) || isOnTarget(holder, call)) && inTheWay(holder)) return holder;
  }
  return undefined;
}

/** When the operation's sending ended. For one that is processing, that is when the provider accepted it. */
function endOf({ summary, closedAt }: Known): number {
  return closedAt ?? summary.processingSince ?? -Infinity;
}

function latestFirst(a: Known, b: Known): number {
  return endOf(b) - endOf(a);
}
