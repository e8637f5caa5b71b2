// Many clients send a request again by themselves after a lost reply or a 500. These rules say which may leave.
// Each takes two requests of one attempt, with the same address.
import { isOpen, isUnsure } from './fates';
import type { Exchange } from './request';
import { areIdentical, bodiesDiffer, keyOf } from './sameness';

/**
 * A client may give up on a request without aborting it. Equal requests that are wanted begin together, so one that
 * comes this long after another, which has no answer yet, is taken for its resend.
 */
export const PATIENCE_MS = 1000;

/** HTTP lets a client repeat the other methods. */
export function canBeStopped({ method }: Exchange, hasKeys: boolean): boolean {
  return !hasKeys && (method === 'POST' || method === 'PATCH');
}

export function haveOneKey(earlier: Exchange, later: Exchange): boolean {
  const key = keyOf(earlier);
  return key !== undefined && key === keyOf(later);
}

/** Whether its client has a reason to send it again, though it may have been done. */
export function invitesResend(exchange: Exchange): boolean {
  return isUnsure(exchange) || exchange.answerLost === true;
}

/** What can be told before `later`'s body is known. If so, it must wait until `isResend` has been asked. */
export function mayBeResend(earlier: Exchange, later: Exchange): boolean {
  const isOverdue = isOpen(earlier) && !earlier.hasTwin && later.beganAt - earlier.beganAt >= PATIENCE_MS;
  return (invitesResend(earlier) || isOverdue) && !haveOneKey(earlier, later);
}

export function isResend(earlier: Exchange, later: Exchange): boolean {
  // While nothing has gone wrong, any difference is taken to be meant.
  return invitesResend(earlier) ? !bodiesDiffer(earlier, later) : areIdentical(earlier, later);
}

/** Whether the acceptance of `later` shows that the two were done once between them. */
export function settles(earlier: Exchange, later: Exchange, hasKeys: boolean): boolean {
  // A contract's key may travel in the body. Two keys in the headers are two requests, whatever the contract says.
  const isKeyed = haveOneKey(earlier, later) || (hasKeys && keyOf(earlier) === keyOf(later));
  return isKeyed && earlier.order.began < later.order.began && !bodiesDiffer(earlier, later);
}
