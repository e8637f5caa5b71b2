// Many clients send a request again by themselves after a lost reply or a 500. These rules say which may leave.
// Each takes two requests of one attempt, with the same address.
import { isOpen, isUnsure } from './fates';
import type { Exchange } from './request';
import { bodiesDiffer, keyOf } from './sameness';

/**
 * A client may give up on a request without aborting it. Equal requests that are wanted begin together, so one that
 * comes this long after another, which has no answer yet, is taken for its resend.
 */
export const PATIENCE_MS = 1000;

/** HTTP lets a client repeat the other methods. */
const isRepeatable = ({ method }: Exchange): boolean => method !== 'POST' && method !== 'PATCH';

function haveOneKey(earlier: Exchange, later: Exchange): boolean {
  const key = keyOf(earlier);
  return key !== undefined && key === keyOf(later);
}

/** Whether its client has a reason to send it again, though it may have been done. */
export function invitesResend(exchange: Exchange): boolean {
  return isUnsure(exchange) || exchange.answerLost === true;
}

/** What can be told before `later`'s body is known. If so, it must wait until `isResend` has been asked. */
export function mayBeResend(earlier: Exchange, later: Exchange, hasKeys: boolean): boolean {
  if (hasKeys || isRepeatable(later)) return false;
  const isOverdue = isOpen(earlier) && later.beganAt - earlier.beganAt >= PATIENCE_MS;
  return (invitesResend(earlier) || isOverdue) && !haveOneKey(earlier, later);
}

/** `isWantedAgain`: a request just like `earlier` was sent beside it and answered, so the tool makes several. */
export function isResend(earlier: Exchange, later: Exchange, isWantedAgain: () => boolean): boolean {
  if (bodiesDiffer(earlier, later)) return false;
  if (invitesResend(earlier)) return true;
  // Nothing has gone wrong yet, so bodies that could not be read are given the benefit of the doubt.
  const wereRead = [earlier, later].every(({ body }) => body.whole || body.text !== '');
  return wereRead && !isWantedAgain();
}

/** Whether the acceptance of `later` shows that the two were done once between them. */
export function settles(earlier: Exchange, later: Exchange, hasKeys: boolean): boolean {
  if (earlier.order.began > later.order.began) return false;
  if (haveOneKey(earlier, later)) return true;
  // A contract's key may travel in the body. Two keys in the headers are two requests, whatever the contract says.
  const underContract = hasKeys && keyOf(earlier) === keyOf(later);
  return (underContract || isRepeatable(later)) && !bodiesDiffer(earlier, later);
}
