// What a model is told of an operation. Each message says what happened, and what to do next.
import type { Outcome } from '../../domain/operation/outcome';
import type { Waiting } from '../../domain/operation/waiting';
import type { Earlier, StatusReport, OutcomeAnswer, TurnResult, Unanswered } from './results';

/** What the model's tools let it do about an operation that waits. */
export interface Offers {
  /** It has `cancel_action`. */
  cancel?: boolean;
  /** A call that meets its own operation, awaiting approval, asks the user. */
  chat?: boolean;
}

type OtherWrite = { action: string; operationId: string };

interface Circumstances {
  /** The operation because of which a person is asked about this one. */
  earlier?: Earlier;
  /** A write that the run has made since this one. */
  doneSince?: OtherWrite;
  offers?: Offers;
}

export const LEAVE_IT = 'Do not repeat it or work around it.';
const NOT_CONFIRMED = `${LEAVE_IT} Tell the user that it is not confirmed.`;

const CHECK_FAILED = 'a check that comes before it failed';
const NO_WORKER = 'no worker that can send it is running';

const DELAYS: Record<Waiting['why'], string> = {
  paused: 'an operator has paused this action',
  limit: 'it is queued behind others',
  retry_after: 'the provider has asked for a wait',
  prepare_failed: 'something that it needs, such as a credential, is missing',
  authorize_failed: CHECK_FAILED,
  needs_approval_failed: CHECK_FAILED,
  unknown_action: NO_WORKER,
  schema_mismatch: NO_WORKER,
  prerequisites: 'it waits for other actions',
  backoff: 'the provider could not take it just now',
  expiring: 'the provider cannot take it in time',
  caller: 'it runs only when it is called',
  erased: 'its request was erased',
};

/** An operation's state as the rest of a sentence, such as "may have happened". `done` is the wording for a success. */
export function stateInWords(
  { status, effect, error, caveat, waiting, callerOnly }: Omit<Earlier, 'operationId'>,
  done = 'was already done',
): string {
  switch (status) {
    case 'succeeded':
      return caveat ? `${done}, but only in part` : done;
    case 'processing':
      return 'was accepted by the provider, and its result is still to come';
    case 'failed':
      if (effect === 'possible') return 'was reported as failed and also as done, so it may have happened';
      if (error?.code === 'failed_at_provider')
        return 'was accepted by the provider but then failed, so it did not happen';
      return error?.code === 'expired'
        ? 'was not approved or sent in time, and did not happen'
        : 'failed and did not happen';
    case 'cancelled':
      return `was ${error?.code === 'denied' ? 'denied' : 'cancelled'} and did not happen`;
    case 'awaiting_approval':
      return 'is waiting for approval and has not happened';
    case 'pending':
      if (!waiting) return 'is in progress and may have happened';
      return `has not been sent yet, because ${DELAYS[callerOnly ? 'caller' : waiting.why]}`;
    case 'unknown':
      return 'may have happened';
    case 'abandoned':
      return 'may have happened, and nobody could find out';
    case 'errored':
      return error?.code === 'unclear_error'
        ? 'ended in an error, and may have taken effect first'
        : 'ended in an error';
  }
}

export function answerFor(outcome: Outcome, circumstances: Circumstances = {}): OutcomeAnswer {
  const { earlier } = circumstances;
  const message = outcome.status === 'succeeded' ? ofSuccess(outcome, circumstances) : ofOther(outcome, circumstances);
  return earlier ? { ...outcome, message, earlier } : { ...outcome, message };
}

function ofSuccess({ repeat, caveat, flag }: Outcome, { earlier, doneSince }: Circumstances): string {
  let done = earlier ? `Done, as a further one: ${ofEarlier(earlier)}.` : 'Done.';
  if (repeat) done = 'This was already done, and was not done again.';
  if (repeat && doneSince) done = `This was already done before ${nameOf(doneSince)}, and was NOT done again after it.`;

  if (caveat)
    return `${repeat ? done : 'Done only in part.'} ${asSentence(caveat)} Tell the user, and do not repeat it.`;
  if (flag) return `${done} Its record needs a person to check it. ${LEAVE_IT}`;
  return repeat && doneSince ? `${done} If it must be done again, tell the user to ask in a new message.` : done;
}

function ofOther(outcome: Outcome, { earlier, doneSince, offers }: Circumstances): string {
  const { status, repeat, retriedAs } = outcome;
  const since = doneSince ? `, made before ${nameOf(doneSince)},` : '';
  const subject = repeat ? `This call started nothing new: the same action${since}` : 'This';
  if (status === 'failed' && retriedAs) {
    return `${subject} failed and was retried as ${retriedAs}. Check that one. ${LEAVE_IT}`;
  }
  const state = `${subject} ${stateInWords(outcome)}${earlier ? `; ${ofEarlier(earlier)}` : ''}.`;
  if (outcome.waiting) return `${state} ${adviceOnDelay(outcome)}`;
  switch (status) {
    case 'failed':
      if (outcome.effect === 'possible') return `${state} ${NOT_CONFIRMED}`;
      return outcome.error?.code === 'failed_at_provider'
        ? `${state} Tell the user why, and correct any earlier word that it was done.`
        : `${state} Tell the user why.`;
    case 'errored':
      return outcome.error?.code === 'unclear_error'
        ? `${state} Check what it did before you make it again.`
        : `${state} Read the error, and correct the call or tell the user.`;
    case 'cancelled':
      return `${state} ${LEAVE_IT} Tell the user.`;
    case 'processing':
      return `${state} ${LEAVE_IT} Tell the user that it is under way, not that it is done.`;
    case 'awaiting_approval':
      return offers?.chat
        ? `${state} If it is wanted, make the same call again, by itself, and the user will be asked.`
        : `${state} ${LEAVE_IT} Tell the user that it ${outcome.noWorker ? 'waits for a person, and then for a worker' : 'will run if a person approves it'}.`;
    default:
      return `${state} ${NOT_CONFIRMED}`;
  }
}

function adviceOnDelay({ waiting, callerOnly, noWorker }: Outcome): string {
  if (callerOnly) return 'If it is still wanted, make the same call again.';
  if (waiting?.why === 'expiring' || waiting?.why === 'erased')
    return `${LEAVE_IT} Tell the user that it will not be sent.`;
  if (noWorker)
    return `No worker is running, so it waits for one. ${LEAVE_IT} Tell the user that it has not been sent.`;
  return 'It will be sent by itself, so do not repeat it or work around it. Tell the user that it is delayed.';
}

const nameOf = ({ action, operationId }: OtherWrite): string => `${action} (${operationId})`;

const ofEarlier = (earlier: Earlier): string =>
  `an earlier action on the same target (${earlier.operationId}) ${stateInWords(earlier)}`;

/** Ends someone else's words with one full stop. */
export const asSentence = (text: string): string => text.trim().replace(/(?<![.!?])$/, '.');

export function statusReport(operations: (OutcomeAnswer & { action: string })[]): StatusReport {
  const none = 'Nothing was found in this conversation. That says nothing of what was done outside it.';
  return { operations, message: operations.length > 0 ? 'Newest first. Nothing was changed.' : none };
}

export const statusUnread = (): StatusReport => ({
  message: 'The record cannot be reached, so any action called earlier may have happened. Do not repeat one.',
});

export const unanswered = (): Unanswered => ({
  status: 'unknown',
  effect: 'possible',
  message: `This may have happened: its record cannot be reached. ${NOT_CONFIRMED}`,
});

/** The framework says "denied", which is not the whole truth about what someone else had approved first. */
export function deniedTooLate(outcome: Outcome): OutcomeAnswer {
  const state = `The user said no too late: this had been approved before, and it ${stateInWords(outcome)}.`;
  return { ...outcome, message: `${state} Tell the user, and make no call in its place.` };
}

export const denialUnheard = (): Unanswered => ({
  ...unanswered(),
  message:
    'The user said no, but that could not be recorded. This may still run if another person approves it. Tell the user.',
});

export const notRun = (why = 'its record cannot be reached'): Unanswered => ({
  ...unanswered(),
  message: `This call was not run, because ${why}. An earlier call of it may have happened. Tell the user, and do not repeat it or work around it.`,
});

/** A protected tool's call ended in doubt. The model gets its words, which may be all that it can tell the user. */
export function inDoubtAfter(
  answer: TurnResult,
  { words, partDone, stoppedResend }: { words: string; partDone?: boolean; stoppedResend?: boolean },
): TurnResult {
  const state = partDone
    ? 'A part of it seems to have been done before that, and the rest may not have been.'
    : 'It may have happened.';
  const resend = stoppedResend ? ' The tool tried to send its request again, and that was stopped.' : '';
  return { ...answer, message: `The tool reported: ${words}\n${state}${resend} ${NOT_CONFIRMED}` };
}
