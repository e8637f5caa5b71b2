// What a model is told of a call that did nothing: why, what is true of the operation in its way, and what to do.
import ms from 'ms';
import type { Earlier, Refusal, RefusalReason } from './results';
import { asSentence, LEAVE_IT, stateInWords, type Offers } from './outcomes';

const TELL = 'Tell the user, and do not repeat it or work around it.';

const refusal = (reason: RefusalReason, why: string): Refusal => ({
  status: 'refused',
  reason,
  effect: 'none',
  message: `This call did nothing. ${why}`,
});

export const unreadable = (problem: string): Refusal =>
  refusal('invalid_input', `${asSentence(problem)} Correct the arguments.`);

export const cutOff = (): Refusal => unreadable('The response was cut off before its arguments were complete');

export const noSuchTool = (): Refusal =>
  refusal('invalid_input', 'There is no tool of this name. Use one of those that you were given.');

/** For a fault of the MCP host or server, such as a bad `_meta`, which other arguments would not mend. */
export const misnamed = (problem: string): Refusal => refusal('invalid_input', `${asSentence(problem)} Tell the user.`);

export const misconfigured = (): Refusal =>
  refusal('invalid_input', `The tool has a fault of its own, which only its developer can mend. ${TELL}`);

export const forbidden = (): Refusal => refusal('not_authorized', `It is not authorized. ${TELL}`);

export const skipped = (): Refusal =>
  refusal(
    'skipped',
    'An action called before it had not succeeded. Read that result, and make this call again only if it is still right.',
  );

export const notAsked = (): Refusal =>
  refusal(
    'not_authorized',
    'The approval that came with it is not for anything that the user was asked about. If it is wanted, make the call again.',
  );

const stateOf = (which: string, earlier: Earlier, done?: string): string =>
  `${which} (${earlier.operationId}) ${stateInWords(earlier, done)}`;

export function blocked(
  reason: 'conflict' | 'held',
  earlier: Earlier,
  { others = [], offers, untilShown }: { others?: Earlier[]; offers?: Offers; untilShown?: boolean } = {},
): Refusal {
  // "Already done" would be read as an answer about this call, which may be a second finding and not a rewording.
  const state =
    reason === 'conflict'
      ? stateOf('A call with other arguments', earlier, 'was carried out')
      : stateOf('An earlier action on the same target', earlier);
  const more = others.length > 0 ? ', and alsoEarlier lists others' : '';
  const advice = untilShown ? adviceOnceShown(earlier) : adviceFor(reason, earlier, offers);
  const refused = { ...refusal(reason, `${state}${more}. ${advice}`), earlier };
  return others.length > 0 ? { ...refused, alsoEarlier: others } : refused;
}

/** The call was held only so that the model would learn of the earlier one. */
function adviceOnceShown({ status, effect, error }: Earlier): string {
  if (error?.code === 'unclear_error')
    return 'Check first whether it did, and make this call again only if it did not.';
  if (status === 'errored') return 'Read its error, and make this call again if it is still right.';
  const next = effect === 'none' ? '' : '; otherwise tell them, and do not reword it';
  return `Make this call again only if it is for something else that the user wants${next}.`;
}

/** How a model takes an offer, by the way that its call came in. */
export const TAKE = {
  byNextWrite: (): string => 'make this same call again, unchanged and by itself, as your very next write',
  byArgument: (again: string): string => `make this same call again with the argument onceward_again set to "${again}"`,
  byField: (again: string): string => `make this same call again with again set to "${again}"`,
};

/** A call that may be a second wish or a second try. Without `again` it cannot be had at all. */
export function offer(
  earlier: Earlier,
  { ago, again, take }: { ago: number; again?: string; take: (again: string) => string },
): Refusal {
  const when = ago < 1000 ? 'a moment ago' : `${ms(ago, { long: true })} ago`;
  const isUnclear = earlier.error?.code === 'unclear_error';
  const which = isUnclear ? 'An earlier call about the same thing' : 'The same call';
  const state = `${which} (${earlier.operationId}), made ${when}, ${stateInWords(earlier, 'was carried out')}.`;
  if (again === undefined) {
    const why = isUnclear ? 'That is the second such error in a row.' : 'This request may make no more.';
    return { ...refusal('held', `${state} ${why} ${TELL}`), earlier };
  }
  const condition = isUnclear
    ? 'Check first whether it did. Only if it did not,'
    : earlier.status === 'errored'
      ? 'Correct the call. Or, if the cause of that error has gone,'
      : 'Its result, in earlier, may be out of date. Only if the user wants it done once more,';
  return { ...refusal('held', `${state} ${condition} ${take(again)}.`), earlier, again };
}

function adviceFor(reason: 'conflict' | 'held', { status, effect, sent, waiting }: Earlier, offers?: Offers): string {
  // An operation with no `sent` belongs to another conversation, so this model cannot cancel it.
  if (offers?.cancel && sent !== undefined && (status === 'awaiting_approval' || waiting)) {
    const wish =
      offers.chat && !waiting ? 'wants this one in its place, or to be asked again' : 'wants this one in its place';
    return `If the user ${wish}, withdraw that one with cancel_action and then make this call again; otherwise tell them.`;
  }
  if (reason === 'conflict') return 'Tell the user that this one was NOT done, and do not reword it or work around it.';
  if (effect === 'none' && (status === 'failed' || status === 'cancelled')) {
    return 'Tell the user that neither was done, and that they can ask again in a new message.';
  }
  return TELL;
}

/** The action's checks refuse arguments that once made an operation, often because that operation has done its work. */
export function refusedNow(reason: 'not_authorized' | 'invalid_input', earlier: Earlier): Refusal {
  const why = reason === 'not_authorized' ? 'It is not authorized now' : 'Its arguments are not accepted now';
  const state = stateOf('an earlier call with the same arguments', earlier);
  return { ...refusal(reason, `${why}, but ${state}. ${TELL}`), earlier };
}

/** The proxy has asked the user about the operation in a call's way. */
export const notWantedAgain = (earlier: Earlier): string =>
  `This call did nothing. ${stateOf('An earlier one', earlier)}, and the user chose not to do it again. ${LEAVE_IT}`;

export const replyNotRecorded = (earlier: Earlier, said: string, why: string): string =>
  `This call did nothing, and ${stateOf('an earlier one', earlier)}: do not repeat it or work around it. Tell the user that their "${said}" was not recorded. ${why}`;

/** The proxy cannot tell whether the operation in a call's way went to the same account. */
export function heldByOtherEnvironment(earlier: Earlier): Refusal {
  const state = `${stateOf('An earlier call', earlier)}, but it went to a server with another environment or folder.`;
  const doubt =
    "If that is another account, this was NOT done in this account: the user must then give each server's proxy a --tenant of its own.";
  return { ...refusal('held', `${state} ${doubt} ${TELL}`), earlier: { ...earlier, otherEnvironment: true } };
}
