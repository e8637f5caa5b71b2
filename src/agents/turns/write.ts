// One write of a turn: from the model's arguments, through admission, to what the model is told.
import { admitCall, type Accepted, type AdmitOptions } from '../../engine/admission/accept';
import { freeze, waitField, type FrozenCall } from '../../engine/admission/call';
import type { Context } from '../../engine/context';
import { runsInline, runUntilRest, upToDate, type Waiting } from '../../engine/run';
import type { Action } from '../../domain/action/definition';
import { isStoppedBy, type Queued } from '../../domain/admission/apart';
import { noteAnswer } from '../../domain/admission/memory';
import type { Match, Offer, TurnCall } from '../../domain/admission/situation';
import type { Duration } from '../../domain/duration';
import { parse, type FaultyRule } from '../../domain/errors';
import { isAccepted, isClosed, mayHaveHappened } from '../../domain/operation/outcome';
import { processWide } from '../../domain/process-wide';
import { heldCallMayAdvance } from '../../domain/operation/runners';
import { outcomeOf, type OperationRow } from '../../ledger/operations/read';
import { questionAbout, recordAnswer, type Consent } from './questions';
import { disclose, stateOf } from './disclose';
import type { Place } from './queue';
import {
  blocked,
  forbidden,
  misconfigured,
  notAsked,
  offer,
  refusedNow,
  skipped,
  TAKE,
  unreadable,
} from '../answers/refusals';
import type { TurnResult } from '../answers/results';
import { answerFor, unanswered, type Offers } from '../answers/outcomes';
import type { Done, TurnState } from './turn-state';

export interface CallOptions {
  /** Kept as evidence. It has no part in identity. */
  toolCallId?: string;
  /** How long to wait for the outcome. The default is 30 seconds. */
  wait?: Duration;
  /** The messages from which the model made this call. See `Turn.recall`. */
  history?: unknown;
}

export interface Write extends CallOptions, Pick<Waiting, 'isOver'> {
  action: Action;
  /** It is called at once, and what it throws is answered. */
  readInput(): unknown;
  /** If it has aborted by the time that there is an answer, the model never sees that. */
  signal?: AbortSignal;
  /** The model has `cancel_action`. */
  canCancel?: boolean;
  /** Present if its approvals are asked for in the chat. */
  consent?: Consent;
  /** Whether this call may take the steps of an open operation that it repeats. By default it may. */
  mayResume?(operationId: string): Promise<boolean>;
  /** Behind the proxy, an offer is taken by giving its value. */
  proxy?: TurnCall['proxy'] & Pick<TurnCall, 'again'>;
}

/** A write whose arguments the caller can no longer change. */
export interface Frozen {
  call: FrozenCall;
  wait: number;
}

/** What was thrown behind an answer, for a framework that steers its runs by throwing. */
export const thrownBehind = processWide('thrownBehind', () => new WeakMap<object, unknown>());

const UNFINISHED_ADVICE =
  'A write was held by an operation that no finished turn has reported. If its reply did reach the user, call turn.finish() after each reply, and client.markReported() after a later message.';

/** What the calls behind this one in the queue know of it. */
export function queuedAs({ action, about }: FrozenCall): Queued {
  return { tool: action.name, about: action.untargeted ? about : undefined };
}

/** Runs a write once those ahead of it have ended. */
export async function runWrite(
  state: TurnState,
  write: Write,
  { call, wait }: Frozen,
  place: Place,
): Promise<TurnResult> {
  const { context } = state;
  const { action, isOver, consent, proxy } = write;
  const standingOffer = place.beginsResponse ? state.memory.offer : undefined;
  const isStopped = (await place.failedAhead).some((failed) => isStoppedBy(failed, queuedAs(call)));
  const isBehindFailure = isStopped || consent?.isBehindQuestion === true;

  const way = { sendsNow: runsInline(context, action, wait), claimIf: consent?.claimIf };
  const again = proxy ? proxy.again : standingOffer;
  const admitted = await admitWrite(state, call, { queuedBehindFailure: isBehindFailure, again, proxy }, way);
  if (admitted.kind === 'skipped') return isBehindFailure ? skipped() : notAsked();
  if (admitted.kind === 'offer') return makeOffer(state, admitted, proxy ? TAKE.byArgument : TAKE.byNextWrite);

  const waiting = { wait, action, isOver, stopsWhenDelayed: true };
  if (admitted.kind === 'conflict' || admitted.kind === 'held') {
    const { operation } = admitted;
    const canWithdraw = write.canCancel === true && operation.conversation === state.position.conversation;
    if (way.sendsNow && heldCallMayAdvance(operation, canWithdraw)) await runUntilRest(context, operation, waiting);
    return refuse(state, admitted, offersOf(write));
  }

  const isNew = admitted.kind === 'new';
  let row = admitted.operation;
  if (isNew) row = await runUntilRest(context, row, { ...waiting, isNew, won: admitted.won });

  const question =
    consent?.answerTo && !isBehindFailure ? await questionAbout(state, row, write.toolCallId) : undefined;
  const answer = question && consent?.answerTo?.(question, { now: isNew, toolCallId: row.toolCallId });
  if (answer) row = await runUntilRest(context, await recordAnswer(state, row, answer), waiting);
  else if (question) state.questions.set(row.id, question);
  else if (!isNew) row = await settleRepeat(context, row, write, waiting);
  if (!question) state.questions.delete(row.id);

  // The call that brings the answer is the one that the model made, and no repeat of it.
  const isRepeat = !isNew && !answer;
  const outcome = outcomeOf(disclose(row, state.position.conversation, true), isRepeat);
  noteAnswer(state.memory, outcome);
  const follows = admitted.kind === 'new' ? admitted.follows : undefined;
  const earlier = question?.earlier ?? (follows && (await state.describe(follows)));
  const chat = offersOf(write).chat && row.conversation === state.position.conversation && row.generation === 0;
  return answerFor(outcome, { earlier, doneSince: noteDone(state, row, isRepeat), offers: { chat } });
}

async function settleRepeat(
  context: Context,
  row: OperationRow,
  write: Write,
  waiting: Waiting,
): Promise<OperationRow> {
  const isBarred = write.mayResume && !isClosed(row.summary) && !(await write.mayResume(row.id));
  return isBarred ? upToDate(context, row) : runUntilRest(context, row, waiting);
}

function offersOf({ canCancel, consent }: Write): Offers {
  return { cancel: canCancel, chat: consent !== undefined && !consent.cannotAsk };
}

export function freezeWrite(state: TurnState, write: Write): Frozen {
  const { action, toolCallId } = write;
  const wait = parse(waitField, write.wait, 'wait');
  const call = freeze(state.context, action, write.readInput(), state.origin, { toolCallId, wait });
  state.history = write.history ?? state.history;
  // An action's only write needs none of it, and a long history takes time to read.
  if (action.policy.callerOnly || (action.perRequest ?? 1) > 1) state.recall(write.history);
  return { call, wait };
}

export async function admitWrite(
  state: TurnState,
  call: FrozenCall,
  asked: Pick<TurnCall, 'queuedBehindFailure' | 'again' | 'proxy'>,
  way: Pick<AdmitOptions, 'sendsNow' | 'claimIf'>,
): Promise<Accepted> {
  await state.seen();
  const { ends: seen, answeredCalls, own, shown, looks } = state.memory;
  const turn = { ...asked, seen, answeredCalls, own, shown, looks, ...state.position };
  const likelyNew = state.isUntouched && !call.action.key;
  state.isUntouched = false;
  return admitCall(state.context, call, { turn, likelyNew, isForAnyone: state.options.isForAnyone, ...way });
}

async function refuse(state: TurnState, met: Match<OperationRow>, offers?: Offers): Promise<TurnResult> {
  const { kind, operation, untilShown } = met;
  if (kind === 'held' && wasNeverReported(state, operation)) {
    state.adviseOnce('unfinished', { operationId: operation.id, action: operation.action }, UNFINISHED_ADVICE);
  }
  const others = met.others?.map((other) => state.mention(stateOf(other)));
  return blocked(kind as 'conflict' | 'held', await state.describe(operation), { others, offers, untilShown });
}

async function makeOffer(
  state: TurnState,
  { operation, again }: Offer<OperationRow>,
  take: (again: string) => string,
): Promise<TurnResult> {
  const ago = state.context.ledger.clock.now() - operation.createdAt;
  return offer(await state.describe(operation), { ago, again, take });
}

function wasNeverReported({ position }: TurnState, { conversation, summary, reports }: OperationRow): boolean {
  return conversation === position.conversation && mayHaveHappened(summary) && reports?.length === 0;
}

/**
 * Notes a write that took effect, and gives the run's newer one, if it has any. After "deploy, change a setting, deploy",
 * "already done" alone would pass for a deploy of the new setting.
 */
function noteDone(state: TurnState, row: OperationRow, isRepeat: boolean): Done | undefined {
  const { id, action, summary, createdAt, namedBy } = row;
  if (!isAccepted(summary)) return undefined;
  const { lastDone } = state;
  // What a key names is done once and for all, whatever came after it.
  if (isRepeat && lastDone && lastDone.createdAt > createdAt) return namedBy === 'turn' ? lastDone : undefined;
  state.lastDone = { action, operationId: id, createdAt };
  return undefined;
}

export function answerForError(state: TurnState, error: unknown): TurnResult {
  const { code, message, earlier, rule, cause = error } = Object(error) as FaultyRule;
  if (earlier) return refusedNow(code as 'not_authorized' | 'invalid_input', state.mention(earlier));
  if (code === 'not_authorized') return forbidden();
  if (rule) return misconfigured();
  const answer = code === 'invalid_input' ? unreadable(message) : unanswered();
  thrownBehind.set(answer, cause);
  if (answer.status === 'unknown') {
    // Not the message: the action's own code may have quoted the arguments.
    const { name, code } = Object(cause) as NodeJS.ErrnoException;
    state.context.logger.warn({ error: code ?? name }, 'The ledger, authorize or needsApproval did not answer a call');
  }
  return answer;
}
