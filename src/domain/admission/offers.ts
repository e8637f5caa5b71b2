// Lock, unlock, lock is three wishes. Refund, note, refund is a model that forgot. No rule can tell them apart, so such
// a call is neither sent nor said to be done, and the model must ask for it on purpose.
import { createHash } from 'node:crypto';
import { isAccepted } from '../operation/outcome';
import { areApart } from './apart';
import { onePerIntent } from './generations';
import type { OfRequest } from './memory';
import { asksTheSame } from './recognize';
import { hasSeenEnd } from './shown';
import type { Call, Known, Match, Offer, RequestFacts, TurnCall } from './situation';

/** Behind the proxy an error counts for at least this long. A short `cooldown` speaks only of successes. */
export const ERROR_WINDOW = 15 * 60_000;

/** What a wrapped tool's earlier calls, which have ended and which the model has seen, mean for this one. */
export function findOffer<Operation extends Known>(
  onTarget: readonly Operation[],
  request: RequestFacts,
  call: Call,
  turn: TurnCall,
): Offer<Operation> | Match<Operation> | undefined {
  const recent = onePerIntent(onTarget.filter((one) => one.summary.callerOnly && isRecent(one, request, turn)));
  const writesSince = (earlier: Known): Later[] => successesAfter(earlier, recent, request, turn);
  const identical = recent.filter((one) => asksTheSame(one, call));
  // Behind the proxy, a later one that came to nothing may have gone to another account.
  const success = turn.proxy && identical.findLast(({ summary }) => isAccepted(summary));
  const last = success || identical.findLast(({ summary }) => summary.attempts > 0 || isAccepted(summary));

  if (last && isAccepted(last.summary)) {
    // Behind the proxy, the user may have spoken since the host was given the result.
    const mayBeNewWish = turn.proxy && (last.request !== turn.request || turn.shown?.has(last.id));
    if (!mayBeNewWish && writesSince(last).length === 0) {
      if (!turn.looks) return { kind: 'repeat', operation: last };
      // "Next", a look at the page, and "Next" is two wishes. A further look voids the offer, as a further write would.
      return { kind: 'offer', operation: last, again: `${valueFor(last, identical.at(-1), call)}${turn.looks}` };
    }
  }

  // The success of the next item in a batch says nothing of this one.
  const unchecked = recent.filter(
    (one) =>
      one.summary.cause === 'unclear_error' &&
      !areApart(one.about, call.about) &&
      writesSince(one).every((later) => areApart(later.about, one.about)),
  );
  const error = unchecked.at(-1);
  if (error && unchecked.length > 1) return { kind: 'offer', operation: error };

  const mustBeAskedFor = (one: Known): boolean =>
    isAccepted(one.summary) || (one.summary.cause === 'plain_error' && writesSince(one).length === 0);
  const operation = error ?? (last && mustBeAskedFor(last) ? last : undefined);
  return operation && { kind: 'offer', operation, again: valueFor(operation, identical.at(-1), call) };
}

function isRecent({ request, conversation, summary, closedAt }: Known, { now }: RequestFacts, turn: TurnCall): boolean {
  if (request === turn.request) return true;
  if (!turn.proxy || conversation !== turn.conversation || closedAt === null) return false;
  return closedAt > now - (summary.status === 'errored' ? Math.max(turn.cooldown, ERROR_WINDOW) : turn.cooldown);
}

/** A success. Another tool's has no identifiers here. */
type Later = Pick<Known, 'about'>;

function successesAfter(
  earlier: Known,
  recent: readonly Known[],
  { made = [] }: RequestFacts,
  turn: TurnCall,
): Later[] {
  const inOtherRequests = recent
    .slice(recent.indexOf(earlier) + 1)
    .filter((one) => isAccepted(one.summary) && (earlier.request !== turn.request || one.request !== turn.request));

  // A run that is replayed has yet to meet the later writes, and would take an offer that the first run never got.
  // It may also meet them early, which says nothing of an error. A write from inside a tool ends before the tool does.
  const seenInOrder = [...turn.seen.keys()];
  const endedBefore = new Set(seenInOrder.slice(0, Math.max(0, seenInOrder.indexOf(earlier.id))));
  const cameFirst = ({ operationId, closedAt }: OfRequest): boolean =>
    endedBefore.has(operationId) && !(isAccepted(earlier.summary) && Number(closedAt) > Number(earlier.closedAt));
  const inThisRequest = made
    .slice(made.findIndex(({ operationId }) => operationId === earlier.id) + 1)
    .filter((one) => isAccepted(one) && hasSeenEnd(one, turn) && !cameFirst(one))
    .map(({ operationId }) => recent.find(({ id }) => id === operationId) ?? {});

  return [...inOtherRequests, ...inThisRequest, ...(turn.proxy?.outdated.has(earlier.id) ? [{}] : [])];
}

/** Good for these arguments only, and only once: the call that takes it becomes the latest identical one. */
function valueFor(earlier: Known, latest: Known | undefined, { argumentsHash }: Call): string {
  return createHash('sha256').update(`${earlier.id} ${latest?.id} ${argumentsHash}`).digest('hex').slice(0, 12);
}
