import { setImmediate } from 'node:timers/promises';
import { z } from 'zod';
import { currentAttempt, currentWire } from '../../engine/wire/outgoing';
import type { Context } from '../../engine/context';
import { runUntilRest } from '../../engine/run';
import type { Action } from '../../domain/action/definition';
import { toIdentifier } from '../../domain/action/receipt';
import type { Queued } from '../../domain/admission/apart';
import { noteLook, noteMention, noteResponse, noteStatus, noteWrite } from '../../domain/admission/memory';
import { fateOfCall } from '../../domain/ending/judge';
import { messageOf, parse } from '../../domain/errors';
import type { Status } from '../../domain/operation/outcome';
import { list } from '../../ledger/lists/list';
import { outcomeOf } from '../../ledger/operations/read';
import { report } from '../../ledger/turns/turns';
import { Approvals } from './approvals';
import { decideAsUser, type Question, type UserDecision } from './questions';
import { readArguments } from './arguments';
import { recentResults } from './messages';
import { CallQueue, type Place } from './queue';
import type { OutcomeAnswer, TurnResult, Withdrawal } from '../answers/results';
import { restore, save, savedSchema, type SavedTurn } from './saved-turn';
import { answerFor } from '../answers/outcomes';
import { withdrawalUnheard } from '../answers/withdrawals';
import { turnFields, TurnState, type TurnOptions } from './turn-state';
import type { Delivery } from './undelivered';
import { withdraw } from './withdraw';
import { answerForError, freezeWrite, queuedAs, runWrite, type CallOptions, type Write } from './write';

export type { CallOptions, TurnOptions };

const optionsSchema = z.strictObject({ ...turnFields, saved: savedSchema.optional() });

const RECENT = 20;

/** One run of a model, caused by one request. Its sub-agents, and the agents that it hands off to, share it. */
export class Turn {
  readonly #state!: TurnState;
  readonly #queue = new CallQueue();
  #approvals?: Approvals;

  /** Takes a new turn's options or a saved turn. A live turn is returned as it is, so a run's context may hold either. */
  constructor(context: Context, given: TurnOptions | SavedTurn) {
    if (given instanceof Turn) return given;
    const { saved, ...options } = parse(optionsSchema, given, 'turn');
    this.#state = new TurnState(context, options);
    if (saved) restore(this.#state, saved);
  }

  get tenant(): string {
    return this.#state.options.tenant;
  }

  get conversationId(): string {
    return this.#state.options.conversationId;
  }

  get requestId(): string {
    return this.#state.options.requestId;
  }

  /** With `approval: 'chat'`: what this run has asked the user, and has had no answer to. Show it with the question. */
  get questions(): Question[] {
    return [...this.#state.questions.values()];
  }

  /** @internal */
  get approvals(): Approvals {
    return (this.#approvals ??= new Approvals(this.#state));
  }

  /** @internal Whether an extra write awaits approval. */
  get asksAboutExtras(): boolean {
    return this.#state.position.ask;
  }

  /** Resolves once the ledger has noted when the request arrived. Calls wait for this by themselves. */
  seen(): Promise<void> {
    return this.#state.seen();
  }

  /** Runs a write, after those called before it. It never throws: frameworks turn a throw into "please try again". */
  call<Result>(
    action: Action<z.ZodType, Result>,
    input: unknown,
    options: CallOptions = {},
  ): Promise<TurnResult<Result>> {
    return this.write(writeOf(action, input, options)) as Promise<TurnResult<Result>>;
  }

  /** @internal Behind `call` and every tool. */
  write(write: Write): Promise<TurnResult> {
    const state = this.#state;
    // A call from inside a wrapped tool is one of that tool's writes.
    const endCall = currentWire()?.beginCall();
    // A tool's own code reads no answers, so its next call must not pass for a model's considered one.
    const isFromModel = !currentAttempt() || isFromSubAgent(write);
    let queued: Queued = {};
    let delivery: Delivery | undefined;
    const freezeAndRun = async (place: Place): Promise<TurnResult> => {
      // Before the queue, where the caller could still change the arguments.
      const frozen = freezeWrite(state, write);
      queued = queuedAs(frozen.call);
      delivery = state.deliveries.begin({ ...frozen.call, action: frozen.call.action.name });
      // Under the same name, the result of the earlier call would vouch for this one too.
      if (delivery.isAmbiguous && !write.consent) frozen.call.toolCallId += ' (again)';
      const beginsResponse = place.beginsResponse && isFromModel;
      if (beginsResponse) noteResponse(state.memory);
      return runWrite(state, write, frozen, { ...place, beginsResponse });
    };
    const run = async (place: Place): Promise<TurnResult> => {
      const answer = await freezeAndRun(place).catch((error) => answerForError(state, error));
      await place.failedAhead;
      noteWrite(state.memory, answer.status === 'refused' ? answer : {});
      state.hasWritten = true;
      if (delivery) await state.deliveries.end(delivery, answer, write.signal);
      endCall?.(fateOfCall(answer, write.action?.policy?.callerOnly));
      // A refusal can be ready before the framework has dispatched the rest of the response.
      if (answer.status === 'refused') await setImmediate();
      return answer;
    };
    // Not `processing`: "you were refunded" must not go out behind a refund that may yet fail.
    return this.#queue.add(write.history, run, ({ status }) => (status === 'succeeded' ? undefined : queued));
  }

  /**
   * Withdraws an operation of this conversation, and says whether that was in time. If it was, this request may make
   * another call in its place. It takes its place among the writes, and never throws.
   */
  cancel(operationId: string, { history }: Pick<CallOptions, 'history'> = {}): Promise<Withdrawal> {
    const run = async ({ beginsResponse, failedAhead }: Place): Promise<Withdrawal> => {
      if (beginsResponse) noteResponse(this.#state.memory);
      await failedAhead;
      return withdraw(this.#state, operationId).catch(withdrawalUnheard);
    };
    return this.#queue.add(history, run, ({ operation }) => (operation?.effect === 'none' ? undefined : {}));
  }

  /** @internal The model was given something else in place of a call's answer. */
  replaced(toolCallId: string): Promise<void> {
    return this.#state.deliveries.replaced(toolCallId);
  }

  /** @internal A tool that also writes is called only to read. */
  noteLook(): void {
    noteLook(this.#state.memory);
  }

  /** @internal Records the user's reply to a question that was asked outside a call. */
  decide(operationId: string, decision: UserDecision): Promise<void> {
    return decideAsUser(this.#state, operationId, decision);
  }

  /** @internal Logs a piece of advice about a tool, the first time that this client has cause to. */
  adviseOnce(tool: string, advice: string): void {
    this.#state.adviseOnce(`${tool}: ${advice}`, { action: tool }, advice);
  }

  /**
   * For a resumed run: gives the turn the messages that the model has, in any framework's or vendor's shape. A request
   * may make a further write to a target, up to `perRequest`, only if its run has seen how the earlier ones ended.
   */
  recall(history: unknown): void {
    this.#state.history = history;
    this.#state.recall(history);
  }

  /** One operation of this conversation, or its most recent ones. It changes nothing. */
  async status(operationId?: string): Promise<(OutcomeAnswer & { action: string })[]> {
    const { context, position, memory } = this.#state;
    const { ledger } = context;
    const filter = { conversation: position.conversation, identifier: toIdentifier(operationId?.trim()) };
    const listed = await list(ledger.database, filter, RECENT);
    const rows = await Promise.all(listed.map((row) => ledger.read.byId(row.operationId)));
    const present = rows.filter((row) => row !== undefined);
    const found = await Promise.all(present.map((row) => runUntilRest(context, row, { wait: 0 })));
    const told = found.map((row) => ({ action: row.action, ...answerFor(outcomeOf(row)) }));
    for (const outcome of told) noteStatus(memory, outcome);
    return told;
  }

  /**
   * Says that the reply has reached the user, so a later request for the same thing is a second wish.
   * Never call it in `finally`. `elsewhere` adds outcomes that another process returned for this request.
   */
  async finish(elsewhere: { operationId: string; status: Status }[] = []): Promise<void> {
    const { context, position, memory } = this.#state;
    for (const outcome of elsewhere) noteMention(memory, outcome);
    try {
      await this.#state.recallBeforePause();
      if (memory.returned.size === 0) return;
      await report(context.ledger.database, { conversation: position.conversation, told: new Map(memory.returned) });
    } catch (error) {
      context.logger.warn({ error: messageOf(error) }, 'A turn was not finished, so its next request may be held');
    }
  }

  /**
   * The turn with what its run has been shown, for a run that pauses. Resume only that run with it: one that starts
   * again from the user's message has seen nothing, and needs a new turn.
   *
   * @example
   * const resumed = client.turn(JSON.parse(JSON.stringify(turn)));
   */
  toJSON(): SavedTurn {
    return save(this.#state);
  }
}

/** A call from inside a tool. Code that makes up an ID has no results in its history, and a model that has read any does. */
function isFromSubAgent({ toolCallId, history }: Write): boolean {
  return toolCallId !== undefined && (history === undefined || recentResults(history).length > 0);
}

/** A call of an action, with the arguments as a model sent them. */
export function writeOf(action: Action, input: unknown, { toolCallId, wait, history }: CallOptions): Write {
  // Something that is not an action is passed on, for `freeze` to refuse with a clear message.
  const readInput = (): unknown => (action?.policy ? readArguments(action.input, input) : input);
  return { action, readInput, toolCallId, wait, history };
}
