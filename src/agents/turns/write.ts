// One write of a turn: from the model's arguments, through the queue and admission, to what the model is told.
import { setImmediate } from 'node:timers/promises';
import { admitCall, type Accepted } from '../../engine/admission/accept';
import { freeze, waitField, type AdmitOptions, type Call } from '../../engine/admission/call';
import { runsInline, runUntilRest, type Waiting } from '../../engine/run';
import { upToDate } from '../../engine/wait';
import { currentAttempt, currentWire } from '../../engine/wire/outgoing';
import type { Action } from '../../domain/action/definition';
import { storedCallId } from '../../domain/admission/answered';
import { isStoppedBy, wentWell, type Queued } from '../../domain/admission/apart';
import type { Consent } from '../../domain/admission/consent';
import type { Delivery } from '../../domain/admission/deliveries';
import { noteAnswer, noteCall, noteDone, noteWrite } from '../../domain/admission/memory';
import { isFromSubAgent } from '../../domain/admission/responses';
import { settingsOf } from '../../domain/admission/settings';
import type { TurnCall } from '../../domain/admission/situation';
import type { Duration } from '../../domain/duration';
import { fateOfCall } from '../../domain/ending/judge';
import { parse } from '../../domain/errors';
import { isClosed } from '../../domain/operation/outcome';
import { heldCallMayAdvance } from '../../domain/operation/runners';
import { outcomeOf } from '../../ledger/operations/read';
import { answerFor } from '../answers/outcomes';
import { notAsked, skipped, TAKE } from '../answers/refusals';
import { operationsNamedIn, type TurnResult } from '../answers/results';
import { disclose } from './disclose';
import { recentResults } from './messages';
import { questionAbout, recordAnswer } from './questions';
import type { Place } from './queue';
import { answerForError, refuse } from './refuse';
import type { TurnState } from './turn-state';

export interface CallOptions {
  /** Kept as evidence. It has no part in identity. */
  toolCallId?: string;
  /** How long to wait for the outcome. The default is 30 seconds. */
  wait?: Duration;
  /** The messages from which the model made this call. See `Turn.recall`. */
  history?: unknown;
}

/** A call as an adapter hands it to a turn. */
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

/** Runs a write after those called before it, and notes what its run was answered. It never rejects. */
export function queueWrite(state: TurnState, write: Write): Promise<TurnResult> {
  const { memory, deliveries } = state;
  const { history } = write;
  // A call from inside a wrapped tool is one of that tool's writes.
  const endCall = currentWire()?.beginCall();
  // A tool's own code reads no answers, so its next call must not pass for a model's considered one.
  const isFromModel =
    !currentAttempt() || isFromSubAgent(write.toolCallId, history === undefined ? history : recentResults(history));
  let queued: Queued = {};

  async function run({ beginsResponse, failedAhead }: Place): Promise<TurnResult> {
    let delivery: Delivery | undefined;
    let answer: TurnResult;
    try {
      // Before the queue, where the caller could still change the arguments.
      const call = freezeWrite(state, write);
      const { action, toolCallId, argumentsHash, about } = call;
      queued = { tool: action.name, about: action.untargeted ? about : undefined };
      delivery = deliveries.begin({ toolCallId, action: action.name, argumentsHash });
      const offered = noteCall(memory, beginsResponse && isFromModel);
      const isStopped = (await failedAhead).some((failed) => isStoppedBy(failed, queued));
      answer = await runWrite(state, write, call, offered, isStopped || write.consent?.isBehindQuestion === true);
    } catch (error) {
      answer = answerForError(state, error);
      await failedAhead;
    }

    noteWrite(memory, answer.status === 'refused' ? answer : {});
    state.hasWritten = true;
    const named = operationsNamedIn(answer).map(({ operationId }) => operationId);
    await state.markUndelivered(delivery && deliveries.end(delivery, answer, named, write.signal?.aborted === true));
    endCall?.(fateOfCall(answer, write.action?.policy?.callerOnly));
    // A refusal can be ready before the framework has dispatched the rest of the response.
    if (answer.status === 'refused') await setImmediate();
    return answer;
  }
  return state.queue.add(history, run, ({ status }) => (wentWell(status) ? undefined : queued));
}

async function runWrite(
  state: TurnState,
  write: Write,
  call: Call,
  offered: string | undefined,
  queuedBehindFailure: boolean,
): Promise<TurnResult> {
  const { context, memory, position } = state;
  const { isOver, consent, proxy, canCancel, mayResume } = write;
  const { action, wait } = call;
  const sendsNow = runsInline(context, action, wait);
  const again = proxy ? proxy.again : offered;
  const admitted = await admitWrite(state, call, {
    queuedBehindFailure,
    again,
    proxy,
    sendsNow,
    claimIf: consent?.claimIf,
  });
  if (admitted.kind === 'skipped') return queuedBehindFailure ? skipped() : notAsked();

  let row = admitted.operation;
  const isOfThisChat = row.conversation === position.conversation;
  const canAsk = consent !== undefined && !consent.cannotAsk;
  const waiting = { wait, action, isOver, stopsWhenDelayed: true };
  if (admitted.kind !== 'new' && admitted.kind !== 'repeat') {
    const mayAdvance = admitted.kind !== 'offer' && heldCallMayAdvance(row, canCancel === true && isOfThisChat);
    if (sendsNow && mayAdvance) await runUntilRest(context, row, waiting);
    return refuse(state, admitted, proxy ? TAKE.byArgument : TAKE.byNextWrite, { cancel: canCancel, chat: canAsk });
  }

  const isNew = admitted.kind === 'new';
  if (isNew) row = await runUntilRest(context, row, { ...waiting, isNew, fenced: admitted.fenced });

  const question =
    consent?.answerTo && !queuedBehindFailure ? await questionAbout(state, row, write.toolCallId) : undefined;
  const answer = question && consent?.answerTo?.(question, { now: isNew, toolCallId: row.toolCallId });
  if (answer) row = await runUntilRest(context, await recordAnswer(state, row, answer), waiting);
  else if (question) state.questions.set(row.id, question);
  else if (!isNew) {
    const isBarred = mayResume && !isClosed(row.summary) && !(await mayResume(row.id));
    row = await (isBarred ? upToDate(context, row) : runUntilRest(context, row, waiting));
  }
  if (!question) state.questions.delete(row.id);
  state.request.update(row);

  // The call that brings the answer is the one that the model made, and no repeat of it.
  const isRepeat = !isNew && !answer;
  const outcome = outcomeOf(disclose(row, position.conversation, true), isRepeat);
  noteAnswer(memory, outcome);
  const follows = isNew ? admitted.follows : undefined;
  const earlier = question?.earlier ?? (follows && (await state.describe(follows)));
  const chat = canAsk && isOfThisChat && row.generation === 0;
  return answerFor(outcome, { earlier, doneSince: noteDone(memory, row, isRepeat), offers: { chat } });
}

export function freezeWrite(state: TurnState, write: Write): Call {
  const { action, toolCallId } = write;
  const wait = parse(waitField, write.wait, 'wait');
  const call = freeze(state.context, action, write.readInput(), state.origin, { toolCallId, wait });
  state.history = write.history ?? state.history;
  // An action's only write needs none of it, and a long history takes time to read.
  if (call.about || (action.perRequest ?? 1) > 1) state.recall(write.history);
  return call;
}

type Asked = Partial<Pick<TurnCall, 'queuedBehindFailure' | 'again' | 'proxy'>> &
  Pick<AdmitOptions, 'sendsNow' | 'claimIf'>;

/** Admits a call at the turn's position, with what its run has been shown. */
export async function admitWrite(state: TurnState, call: Call, asked: Asked): Promise<Accepted> {
  const { queuedBehindFailure = false, again, proxy, sendsNow, claimIf } = asked;
  const { ends: seen, answeredCalls, own, shown, looks } = state.memory;
  const { conversation, request, actorHash, began } = state.position;
  const { untargeted, sharedTarget, perRequest, cooldown } = settingsOf(call.action);
  const turn = {
    conversation,
    request,
    actorHash,
    began,
    ask: state.asks,
    untargeted,
    sharedTarget,
    perRequest,
    cooldown,
    queuedBehindFailure,
    again,
    proxy,
    seen,
    answeredCalls,
    own,
    shown,
    looks,
  };
  const { action, toolCallId, argumentsHash } = call;
  call.toolCallId = storedCallId({ toolCallId, action: action.name, argumentsHash }, answeredCalls);
  return admitCall(state.context, call, { turn, known: state.request, sendsNow, claimIf });
}
