import {
  blocked,
  cutOff,
  forbidden,
  misnamed,
  noSuchTool,
  notAsked,
  notWantedAgain,
  offer,
  refusedNow,
  replyNotRecorded,
  skipped,
  TAKE,
  unreadable,
} from '../../src/agents/answers/refusals';
import {
  denialUnheard,
  deniedTooLate,
  inDoubtAfter,
  notRun,
  statusReport,
  statusUnread,
  answerFor,
  unanswered,
} from '../../src/agents/answers/outcomes';
import { notFound, withdrawal, withdrawalUnheard } from '../../src/agents/answers/withdrawals';
import { STATUSES, toOutcome, type Outcome, type Summary } from '../../src/domain/operation/outcome';

const outcome = (status: Summary['status'], more: Partial<Summary> = {}, details = {}): Outcome =>
  toOutcome('op_1', { status, attempts: 1, needsOperator: false, ...more }, details);

const STATES: Record<string, Outcome> = {
  ...Object.fromEntries(STATUSES.map((status) => [status, outcome(status)])),
  'succeeded in part': outcome('succeeded', {}, { caveat: 'It was not sent to bob@example.com' }),
  'succeeded, flagged': outcome('succeeded', { flag: 'second_object' }),
  'failed later': outcome('failed', { cause: 'failed_at_provider' }),
  disputed: outcome('failed', { cause: 'disputed' }),
  'unclear error': outcome('errored', { cause: 'unclear_error' }),
  'failed, retried': { ...outcome('failed'), retriedAs: 'op_2' },
  expired: outcome('failed', { cause: 'expired' }),
  denied: outcome('cancelled', { cause: 'denied' }),
  paused: outcome('pending', { cause: 'paused' }),
  'no credential': outcome('pending', { cause: 'prepare_failed' }),
  'no worker': outcome('pending', { cause: 'unknown_action' }),
  'authorize threw': outcome('pending', { cause: 'authorize_failed' }),
  limited: outcome('pending', { cause: 'limit' }),
  'told to wait': outcome('pending', { cause: 'retry_after' }),
  'behind others': outcome('pending', { cause: 'prerequisites' }),
  throttled: outcome('pending', { backoff: { why: 'backoff', until: 1 } }),
  'throttled too long': outcome('pending', { backoff: { why: 'expiring', until: 1 } }),
  'an approved tool': outcome('pending', { cause: 'caller', callerOnly: true }),
};

const own = (state: string) => ({ ...STATES[state]!, sent: {} });
const each = (
  kind: string,
  states: readonly string[],
  answer: (state: ReturnType<typeof own>) => { message: string },
) => states.map((state) => [`${kind}: ${state}`, answer(own(state)).message]);
const offers = { cancel: true };
const earlier = { ...own('succeeded'), operationId: 'op_0' };

const MESSAGES: Record<string, string> = Object.fromEntries([
  ...each('new', Object.keys(STATES), answerFor),
  ...each('repeat', [...STATUSES, 'succeeded in part', 'failed later', 'denied', 'paused'], (one) =>
    answerFor({ ...one, repeat: true }),
  ),
  ...each('repeat after another write', ['succeeded', 'processing'], (one) =>
    answerFor({ ...one, repeat: true }, { doneSince: { action: 'set_config', operationId: 'op_2' } }),
  ),
  ...each('extra', ['awaiting_approval', 'succeeded', 'processing', 'denied'], (one) => answerFor(one, { earlier })),
  ...each('in the chat', ['awaiting_approval'], (one) => answerFor(one, { offers: { chat: true } })),
  ...each('conflict', [...STATUSES, 'succeeded in part'], (one) => blocked('conflict', one)),
  ...each('held', [...STATUSES, 'succeeded in part', 'paused'], (one) => blocked('held', one)),
  ...each('held, by several', ['succeeded'], (one) => blocked('held', one, { others: [earlier] })),
  ...each('held, can cancel', ['awaiting_approval', 'paused', 'pending'], (one) => blocked('held', one, { offers })),
  ...each('held, in the chat', ['awaiting_approval'], (one) =>
    blocked('held', one, { offers: { ...offers, chat: true } }),
  ),
  ...each('held by another conversation', ['awaiting_approval'], (one) =>
    blocked('held', { ...one, sent: undefined }, { offers }),
  ),
  ...each('held until shown', ['succeeded', 'errored', 'unclear error'], (one) =>
    blocked('held', one, { untilShown: true }),
  ),
  ...each('no longer authorized', ['succeeded', 'failed'], (one) => refusedNow('not_authorized', one)),
  ...each('no longer valid', ['unknown'], (one) => refusedNow('invalid_input', one)),
  ...each(
    'cancel',
    STATUSES.filter((status) => status !== 'awaiting_approval'),
    (one) => withdrawal(one, 'pending'),
  ),
  ...each('cancel again', ['cancelled', 'denied'], (one) => withdrawal(one, 'cancelled')),
  ...each('a late no', ['succeeded', 'unknown'], deniedTooLate),
  ['proxy, not again', notWantedAgain(earlier)],
  ['proxy, not recorded', replyNotRecorded(own('unknown'), 'no', 'A request may still land.')],
  ...Object.entries({
    'bad arguments': unreadable('Invalid input: amount: must not be null'),
    'bad _meta': misnamed('Invalid _meta: onceward/requestId: must not be empty'),
    'cut off': cutOff(),
    'no such tool': noSuchTool(),
    'not authorized': forbidden(),
    skipped: skipped(),
    'approval without a question': notAsked(),
    'a tool threw': inDoubtAfter(answerFor(outcome('unknown')), { words: 'Timed out' }),
    'a tool threw after a write': inDoubtAfter(answerFor(outcome('unknown')), { words: 'Not found', partDone: true }),
    'status, some': statusReport([{ ...answerFor(earlier), action: 'refund' }]),
    'status, none': statusReport([]),
    'cancel, not found': notFound(),
    'no ledger, action': unanswered(),
    'no ledger, tool': notRun(),
    'no ledger, status': statusUnread(),
    'no ledger, cancel': withdrawalUnheard(),
    'no ledger, a no': denialUnheard(),
  }).map(([name, { message }]) => [name, message]),
]);

test('what a model is told, in every state', () => {
  expect(MESSAGES).toMatchInlineSnapshot(`
   {
     "a late no: succeeded": "The user said no too late: this had been approved before, and it was already done. Tell the user, and make no call in its place.",
     "a late no: unknown": "The user said no too late: this had been approved before, and it may have happened. Tell the user, and make no call in its place.",
     "a tool threw": "The tool reported: Timed out
   It may have happened. Do not repeat it or work around it. Tell the user that it is not confirmed.",
     "a tool threw after a write": "The tool reported: Not found
   A part of it seems to have been done before that, and the rest may not have been. Do not repeat it or work around it. Tell the user that it is not confirmed.",
     "approval without a question": "This call did nothing. The approval that came with it is not for anything that the user was asked about. If it is wanted, make the call again.",
     "bad _meta": "This call did nothing. Invalid _meta: onceward/requestId: must not be empty. Tell the user.",
     "bad arguments": "This call did nothing. Invalid input: amount: must not be null. Correct the arguments.",
     "cancel again: cancelled": "There was nothing left to cancel: it was cancelled and did not happen. Tell the user.",
     "cancel again: denied": "There was nothing left to cancel: it was denied and did not happen. Tell the user.",
     "cancel, not found": "Nothing was cancelled: this conversation has no operation with that ID. Find the ID with action_status.",
     "cancel: abandoned": "It is too late to cancel: it may have happened, and nobody could find out. Tell the user, and make no call in its place.",
     "cancel: cancelled": "Cancelled in time: it did not happen, and will not. Tell the user, or make the call that they want in its place.",
     "cancel: errored": "There was nothing to cancel: it ended in an error. Tell the user.",
     "cancel: failed": "There was nothing to cancel: it failed and did not happen. Tell the user.",
     "cancel: pending": "It was NOT cancelled in time: a request has left, so it may have happened. Nothing more will be sent. Tell the user, and make no call in its place.",
     "cancel: processing": "It is too late to cancel: it was accepted by the provider, and its result is still to come. Tell the user, and make no call in its place.",
     "cancel: succeeded": "It is too late to cancel: it was already done. Tell the user, and make no call in its place.",
     "cancel: unknown": "It was NOT cancelled in time: a request has left, so it may have happened. Nothing more will be sent. Tell the user, and make no call in its place.",
     "conflict: abandoned": "This call did nothing. A call with other arguments (op_1) may have happened, and nobody could find out. Tell the user that this one was NOT done, and do not reword it or work around it.",
     "conflict: awaiting_approval": "This call did nothing. A call with other arguments (op_1) is waiting for approval and has not happened. Tell the user that this one was NOT done, and do not reword it or work around it.",
     "conflict: cancelled": "This call did nothing. A call with other arguments (op_1) was cancelled and did not happen. Tell the user that this one was NOT done, and do not reword it or work around it.",
     "conflict: errored": "This call did nothing. A call with other arguments (op_1) ended in an error. Tell the user that this one was NOT done, and do not reword it or work around it.",
     "conflict: failed": "This call did nothing. A call with other arguments (op_1) failed and did not happen. Tell the user that this one was NOT done, and do not reword it or work around it.",
     "conflict: pending": "This call did nothing. A call with other arguments (op_1) is in progress and may have happened. Tell the user that this one was NOT done, and do not reword it or work around it.",
     "conflict: processing": "This call did nothing. A call with other arguments (op_1) was accepted by the provider, and its result is still to come. Tell the user that this one was NOT done, and do not reword it or work around it.",
     "conflict: succeeded": "This call did nothing. A call with other arguments (op_1) was carried out. Tell the user that this one was NOT done, and do not reword it or work around it.",
     "conflict: succeeded in part": "This call did nothing. A call with other arguments (op_1) was carried out, but only in part. Tell the user that this one was NOT done, and do not reword it or work around it.",
     "conflict: unknown": "This call did nothing. A call with other arguments (op_1) may have happened. Tell the user that this one was NOT done, and do not reword it or work around it.",
     "cut off": "This call did nothing. The response was cut off before its arguments were complete. Correct the arguments.",
     "extra: awaiting_approval": "This is waiting for approval and has not happened; an earlier action on the same target (op_0) was already done. Do not repeat it or work around it. Tell the user that it will run if a person approves it.",
     "extra: denied": "This was denied and did not happen; an earlier action on the same target (op_0) was already done. Do not repeat it or work around it. Tell the user.",
     "extra: processing": "This was accepted by the provider, and its result is still to come; an earlier action on the same target (op_0) was already done. Do not repeat it or work around it. Tell the user that it is under way, not that it is done.",
     "extra: succeeded": "Done, as a further one: an earlier action on the same target (op_0) was already done.",
     "held by another conversation: awaiting_approval": "This call did nothing. An earlier action on the same target (op_1) is waiting for approval and has not happened. Tell the user, and do not repeat it or work around it.",
     "held until shown: errored": "This call did nothing. An earlier action on the same target (op_1) ended in an error. Read its error, and make this call again if it is still right.",
     "held until shown: succeeded": "This call did nothing. An earlier action on the same target (op_1) was already done. Make this call again only if it is for something else that the user wants; otherwise tell them, and do not reword it.",
     "held until shown: unclear error": "This call did nothing. An earlier action on the same target (op_1) ended in an error, and may have taken effect first. Check first whether it did, and make this call again only if it did not.",
     "held, by several: succeeded": "This call did nothing. An earlier action on the same target (op_1) was already done, and alsoEarlier lists others. Tell the user, and do not repeat it or work around it.",
     "held, can cancel: awaiting_approval": "This call did nothing. An earlier action on the same target (op_1) is waiting for approval and has not happened. If the user wants this one in its place, withdraw that one with cancel_action and then make this call again; otherwise tell them.",
     "held, can cancel: paused": "This call did nothing. An earlier action on the same target (op_1) has not been sent yet, because an operator has paused this action. If the user wants this one in its place, withdraw that one with cancel_action and then make this call again; otherwise tell them.",
     "held, can cancel: pending": "This call did nothing. An earlier action on the same target (op_1) is in progress and may have happened. Tell the user, and do not repeat it or work around it.",
     "held, in the chat: awaiting_approval": "This call did nothing. An earlier action on the same target (op_1) is waiting for approval and has not happened. If the user wants this one in its place, or to be asked again, withdraw that one with cancel_action and then make this call again; otherwise tell them.",
     "held: abandoned": "This call did nothing. An earlier action on the same target (op_1) may have happened, and nobody could find out. Tell the user, and do not repeat it or work around it.",
     "held: awaiting_approval": "This call did nothing. An earlier action on the same target (op_1) is waiting for approval and has not happened. Tell the user, and do not repeat it or work around it.",
     "held: cancelled": "This call did nothing. An earlier action on the same target (op_1) was cancelled and did not happen. Tell the user that neither was done, and that they can ask again in a new message.",
     "held: errored": "This call did nothing. An earlier action on the same target (op_1) ended in an error. Tell the user, and do not repeat it or work around it.",
     "held: failed": "This call did nothing. An earlier action on the same target (op_1) failed and did not happen. Tell the user that neither was done, and that they can ask again in a new message.",
     "held: paused": "This call did nothing. An earlier action on the same target (op_1) has not been sent yet, because an operator has paused this action. Tell the user, and do not repeat it or work around it.",
     "held: pending": "This call did nothing. An earlier action on the same target (op_1) is in progress and may have happened. Tell the user, and do not repeat it or work around it.",
     "held: processing": "This call did nothing. An earlier action on the same target (op_1) was accepted by the provider, and its result is still to come. Tell the user, and do not repeat it or work around it.",
     "held: succeeded": "This call did nothing. An earlier action on the same target (op_1) was already done. Tell the user, and do not repeat it or work around it.",
     "held: succeeded in part": "This call did nothing. An earlier action on the same target (op_1) was already done, but only in part. Tell the user, and do not repeat it or work around it.",
     "held: unknown": "This call did nothing. An earlier action on the same target (op_1) may have happened. Tell the user, and do not repeat it or work around it.",
     "in the chat: awaiting_approval": "This is waiting for approval and has not happened. If it is wanted, make the same call again, by itself, and the user will be asked.",
     "new: abandoned": "This may have happened, and nobody could find out. Do not repeat it or work around it. Tell the user that it is not confirmed.",
     "new: an approved tool": "This has not been sent yet, because it runs only when it is called. If it is still wanted, make the same call again.",
     "new: authorize threw": "This has not been sent yet, because a check that comes before it failed. It will be sent by itself, so do not repeat it or work around it. Tell the user that it is delayed.",
     "new: awaiting_approval": "This is waiting for approval and has not happened. Do not repeat it or work around it. Tell the user that it will run if a person approves it.",
     "new: behind others": "This has not been sent yet, because it waits for other actions. It will be sent by itself, so do not repeat it or work around it. Tell the user that it is delayed.",
     "new: cancelled": "This was cancelled and did not happen. Do not repeat it or work around it. Tell the user.",
     "new: denied": "This was denied and did not happen. Do not repeat it or work around it. Tell the user.",
     "new: disputed": "This was reported as failed and also as done, so it may have happened. Do not repeat it or work around it. Tell the user that it is not confirmed.",
     "new: errored": "This ended in an error. Read the error, and correct the call or tell the user.",
     "new: expired": "This was not approved or sent in time, and did not happen. Tell the user why.",
     "new: failed": "This failed and did not happen. Tell the user why.",
     "new: failed later": "This was accepted by the provider but then failed, so it did not happen. Tell the user why, and correct any earlier word that it was done.",
     "new: failed, retried": "This failed and was retried as op_2. Check that one. Do not repeat it or work around it.",
     "new: limited": "This has not been sent yet, because it is queued behind others. It will be sent by itself, so do not repeat it or work around it. Tell the user that it is delayed.",
     "new: no credential": "This has not been sent yet, because something that it needs, such as a credential, is missing. It will be sent by itself, so do not repeat it or work around it. Tell the user that it is delayed.",
     "new: no worker": "This has not been sent yet, because no worker that can send it is running. It will be sent by itself, so do not repeat it or work around it. Tell the user that it is delayed.",
     "new: paused": "This has not been sent yet, because an operator has paused this action. It will be sent by itself, so do not repeat it or work around it. Tell the user that it is delayed.",
     "new: pending": "This is in progress and may have happened. Do not repeat it or work around it. Tell the user that it is not confirmed.",
     "new: processing": "This was accepted by the provider, and its result is still to come. Do not repeat it or work around it. Tell the user that it is under way, not that it is done.",
     "new: succeeded": "Done.",
     "new: succeeded in part": "Done only in part. It was not sent to bob@example.com. Tell the user, and do not repeat it.",
     "new: succeeded, flagged": "Done. Its record needs a person to check it. Do not repeat it or work around it.",
     "new: throttled": "This has not been sent yet, because the provider could not take it just now. It will be sent by itself, so do not repeat it or work around it. Tell the user that it is delayed.",
     "new: throttled too long": "This has not been sent yet, because the provider cannot take it in time. Do not repeat it or work around it. Tell the user that it will not be sent.",
     "new: told to wait": "This has not been sent yet, because the provider has asked for a wait. It will be sent by itself, so do not repeat it or work around it. Tell the user that it is delayed.",
     "new: unclear error": "This ended in an error, and may have taken effect first. Check what it did before you make it again.",
     "new: unknown": "This may have happened. Do not repeat it or work around it. Tell the user that it is not confirmed.",
     "no ledger, a no": "The user said no, but that could not be recorded. This may still run if another person approves it. Tell the user.",
     "no ledger, action": "This may have happened: its record cannot be reached. Do not repeat it or work around it. Tell the user that it is not confirmed.",
     "no ledger, cancel": "It may not be cancelled, because its record cannot be reached. Tell the user that it may still happen, and make no call in its place.",
     "no ledger, status": "The record cannot be reached, so any action called earlier may have happened. Do not repeat one.",
     "no ledger, tool": "This call was not run, because its record cannot be reached. An earlier call of it may have happened. Tell the user, and do not repeat it or work around it.",
     "no longer authorized: failed": "This call did nothing. It is not authorized now, but an earlier call with the same arguments (op_1) failed and did not happen. Tell the user, and do not repeat it or work around it.",
     "no longer authorized: succeeded": "This call did nothing. It is not authorized now, but an earlier call with the same arguments (op_1) was already done. Tell the user, and do not repeat it or work around it.",
     "no longer valid: unknown": "This call did nothing. Its arguments are not accepted now, but an earlier call with the same arguments (op_1) may have happened. Tell the user, and do not repeat it or work around it.",
     "no such tool": "This call did nothing. There is no tool of this name. Use one of those that you were given.",
     "not authorized": "This call did nothing. It is not authorized. Tell the user, and do not repeat it or work around it.",
     "proxy, not again": "This call did nothing. An earlier one (op_0) was already done, and the user chose not to do it again. Do not repeat it or work around it.",
     "proxy, not recorded": "This call did nothing, and an earlier one (op_1) may have happened: do not repeat it or work around it. Tell the user that their "no" was not recorded. A request may still land.",
     "repeat after another write: processing": "This call started nothing new: the same action, made before set_config (op_2), was accepted by the provider, and its result is still to come. Do not repeat it or work around it. Tell the user that it is under way, not that it is done.",
     "repeat after another write: succeeded": "This was already done before set_config (op_2), and was NOT done again after it. If it must be done again, tell the user to ask in a new message.",
     "repeat: abandoned": "This call started nothing new: the same action may have happened, and nobody could find out. Do not repeat it or work around it. Tell the user that it is not confirmed.",
     "repeat: awaiting_approval": "This call started nothing new: the same action is waiting for approval and has not happened. Do not repeat it or work around it. Tell the user that it will run if a person approves it.",
     "repeat: cancelled": "This call started nothing new: the same action was cancelled and did not happen. Do not repeat it or work around it. Tell the user.",
     "repeat: denied": "This call started nothing new: the same action was denied and did not happen. Do not repeat it or work around it. Tell the user.",
     "repeat: errored": "This call started nothing new: the same action ended in an error. Read the error, and correct the call or tell the user.",
     "repeat: failed": "This call started nothing new: the same action failed and did not happen. Tell the user why.",
     "repeat: failed later": "This call started nothing new: the same action was accepted by the provider but then failed, so it did not happen. Tell the user why, and correct any earlier word that it was done.",
     "repeat: paused": "This call started nothing new: the same action has not been sent yet, because an operator has paused this action. It will be sent by itself, so do not repeat it or work around it. Tell the user that it is delayed.",
     "repeat: pending": "This call started nothing new: the same action is in progress and may have happened. Do not repeat it or work around it. Tell the user that it is not confirmed.",
     "repeat: processing": "This call started nothing new: the same action was accepted by the provider, and its result is still to come. Do not repeat it or work around it. Tell the user that it is under way, not that it is done.",
     "repeat: succeeded": "This was already done, and was not done again.",
     "repeat: succeeded in part": "This was already done, and was not done again. It was not sent to bob@example.com. Tell the user, and do not repeat it.",
     "repeat: unknown": "This call started nothing new: the same action may have happened. Do not repeat it or work around it. Tell the user that it is not confirmed.",
     "skipped": "This call did nothing. An action called before it had not succeeded. Read that result, and make this call again only if it is still right.",
     "status, none": "Nothing was found in this conversation. That says nothing of what was done outside it.",
     "status, some": "Newest first. Nothing was changed.",
   }
  `);
});

test('an offer says that the call did not run, when the earlier one did, and how to run this one', () => {
  const offered = (state: string, again?: string, take: (again: string) => string = TAKE.byNextWrite) =>
    offer(own(state), { ago: 120_000, again, take }).message;
  expect([
    offered('succeeded', 'abc'),
    offered('errored', 'abc', TAKE.byArgument),
    offered('unclear error', 'abc', TAKE.byField),
    offered('unclear error'),
  ]).toMatchInlineSnapshot(`
   [
     "This call did nothing. The same call (op_1), made 2 minutes ago, was carried out. Its result, in earlier, may be out of date. Only if the user wants it done once more, make this same call again, unchanged and by itself, as your very next write.",
     "This call did nothing. The same call (op_1), made 2 minutes ago, ended in an error. Correct the call. Or, if the cause of that error has gone, make this same call again with the argument onceward_again set to "abc".",
     "This call did nothing. An earlier call about the same thing (op_1), made 2 minutes ago, ended in an error, and may have taken effect first. Check first whether it did. Only if it did not, make this same call again with again set to "abc".",
     "This call did nothing. An earlier call about the same thing (op_1), made 2 minutes ago, ended in an error, and may have taken effect first. That is the second such error in a row. Tell the user, and do not repeat it or work around it.",
   ]
  `);
});

test('no message has more than three sentences, or invites a blind retry', () => {
  const sentences = (message: string) => message.split(/(?<=\.) /).length;
  expect(Object.values(MESSAGES).filter((message) => sentences(message) > 3 || /try again/i.test(message))).toEqual([]);
});
