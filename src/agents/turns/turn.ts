import { z } from 'zod';
import { adviseOnce } from '../../engine/advice';
import type { Context } from '../../engine/context';
import { observerOf } from '../../engine/observing/observer';
import { runUntilRest } from '../../engine/run';
import type { Action } from '../../domain/action/definition';
import { toIdentifier } from '../../domain/action/receipt';
import { noteCall, noteLook, noteMention, noteStatus } from '../../domain/admission/memory';
import { messageOf, OncewardError, parse } from '../../domain/errors';
import type { Status } from '../../domain/operation/outcome';
import { list } from '../../ledger/lists/list';
import { outcomeOf } from '../../ledger/operations/read';
import { report } from '../../ledger/turns/turns';
import { answerFor } from '../answers/outcomes';
import type { OutcomeAnswer, Question, TurnResult, Withdrawal } from '../answers/results';
import { withdrawalUnheard } from '../answers/withdrawals';
import { ObservedTurn } from '../observing/turn';
import { Approvals } from './approvals';
import { readArguments } from './arguments';
import { decideAsUser, withdraw, type UserDecision } from './decisions';
import { hasRecentAnswer } from './history';
import type { Place } from './queue';
import { restore, save, savedSchema, type SavedTurn } from './saved-turn';
import { turnFields, TurnState, type TurnOptions } from './turn-state';
import { queueWrite, type CallOptions, type Write } from './write';

export type { CallOptions, TurnOptions };

const optionsSchema = z.strictObject({ ...turnFields, saved: savedSchema.optional() });

const RECENT = 20;

/** One run of a model, caused by one request. Its sub-agents, and the agents that it hands off to, share it. */
export class Turn {
  /** @internal Present if wrapped tools are only observed. Actions are guarded all the same. */
  declare readonly observed?: ObservedTurn;
  readonly #state!: TurnState;
  #approvals?: Approvals;

  /** Takes a new turn's options or a saved turn. A live turn is returned as it is, so a run's context may hold either. */
  constructor(context: Context, given: TurnOptions | SavedTurn) {
    if (given instanceof Turn) return given;
    const { saved, ...options } = parse(optionsSchema, given, 'turn');
    this.#state = new TurnState(context, options);
    const observer = observerOf(context);
    if (observer) this.observed = new ObservedTurn(observer, options, saved?.run);
    // Without the ledger it cannot be checked. The run has then seen nothing, which can only hold its actions for longer.
    if (saved && context.ledger.isOpen) restore(this.#state, saved);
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
    return (this.#approvals ??= new Approvals(this.#state, this.observed !== undefined));
  }

  /** @internal Whether an extra write awaits approval. */
  get asksAboutExtras(): boolean {
    return this.#state.asks;
  }

  /** Resolves once the ledger has noted when the request arrived. Calls wait for this by themselves. */
  seen(): Promise<void> {
    return this.observed ? Promise.resolve() : this.#state.seen();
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
    const { ledger } = this.#state.context;
    const queue = (): Promise<TurnResult> => queueWrite(this.#state, write);
    return ledger.isOpen ? queue() : ledger.opened().then(queue, queue);
  }

  /**
   * Withdraws an operation of this conversation, and says whether that was in time. If it was, this request may make
   * another call in its place. It takes its place among the writes, and never throws.
   */
  cancel(operationId: string, { history }: Pick<CallOptions, 'history'> = {}): Promise<Withdrawal> {
    const run = async ({ beginsResponse, failedAhead }: Place): Promise<Withdrawal> => {
      noteCall(this.#state.memory, beginsResponse);
      await failedAhead;
      return withdraw(this.#state, operationId).catch(withdrawalUnheard);
    };
    return this.#state.queue.add(history, run, ({ operation }) => (operation?.effect === 'none' ? undefined : {}));
  }

  /** @internal The model was given something else in place of a call's answer. */
  replaced(toolCallId: string): Promise<void> {
    this.observed?.replaced(toolCallId);
    return this.#state.markUndelivered(this.#state.deliveries.replaced(toolCallId));
  }

  /** @internal A tool that also writes is called only to read. */
  noteLook(): void {
    noteLook(this.#state.memory);
    this.observed?.noteLook();
  }

  /** @internal Records the user's reply to a question that was asked outside a call. */
  decide(operationId: string, decision: UserDecision): Promise<void> {
    return decideAsUser(this.#state, operationId, decision);
  }

  /** @internal Logs a piece of advice about a tool, the first time that this client has cause to. */
  adviseOnce(tool: string, advice: string): void {
    adviseOnce(this.#state.context, `${tool}: ${advice}`, { action: tool }, advice);
  }

  /**
   * For a resumed run: gives the turn the messages that the model has, in any framework's or vendor's shape. A request
   * may make a further write to a target, up to `perRequest`, only if its run has seen how the earlier ones ended.
   */
  recall(history: unknown): void {
    this.#state.history = history;
    this.observed?.recall(history);
    if (this.#state.context.ledger.isOpen) this.#state.recall(history);
  }

  /** One operation of this conversation, or its most recent ones. It changes nothing. */
  async status(operationId?: string): Promise<(OutcomeAnswer & { action: string })[]> {
    await this.#state.context.ledger.opened();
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
    const { memory } = this.#state;
    for (const outcome of elsewhere) noteMention(memory, outcome);
    if (this.observed) {
      this.observed.finish();
      const history = (this.#state.history ??= this.observed.history);
      // Only an action's outcome is worth a wait for the ledger.
      if (memory.returned.size + memory.ends.size === 0 && !hasRecentAnswer(history)) return;
    }
    try {
      await this.#state.recallBeforePause();
    } catch (error) {
      return this.#warnUnfinished(error);
    }
    await this.report(new Map(memory.returned));
  }

  /** @internal Says that the user has had these outcomes, and no others that the turn has given. It never rejects. */
  async report(told: Map<string, Status>): Promise<void> {
    if (told.size === 0) return;
    try {
      const { database, clock } = this.#state.context.ledger;
      // The next request may come at once, and its estimated arrival must not be before this report.
      clock.note(await report(database, { conversation: this.#state.position.conversation, told }));
    } catch (error) {
      this.#warnUnfinished(error);
    }
  }

  #warnUnfinished(error: unknown): void {
    const { logger } = this.#state.context;
    logger.warn({ error: messageOf(error) }, 'A turn was not finished, so its next request may be held');
  }

  /**
   * The turn with what its run has been shown, for a run that pauses. Resume only that run with it: one that starts
   * again from the user's message has seen nothing, and needs a new turn.
   *
   * @example
   * const resumed = client.turn(JSON.parse(JSON.stringify(turn)));
   */
  toJSON(): SavedTurn {
    return save(this.#state, this.observed?.id);
  }
}

/** A call of an action, with the arguments as a model sent them. */
export function writeOf(action: Action, input: unknown, { toolCallId, wait, history }: CallOptions): Write {
  // Something that is not an action is passed on, for `freeze` to refuse with a clear message.
  const readInput = (): unknown => (action?.policy ? readArguments(action.input, input) : input);
  return { action, readInput, toolCallId, wait, history };
}

/** Refuses what is not a turn. A run's context that went through JSON holds a saved one, whatever its type says. */
export function liveTurn(turn: Turn): Turn {
  if (typeof turn?.call === 'function') return turn;
  const problem =
    'saved' in Object(turn)
      ? 'this is a saved turn, which is plain JSON. Resume it with client.turn(saved), and use what that returns'
      : 'expected the result of client.turn';
  throw new OncewardError('invalid_input', `Invalid turn: ${problem}.`);
}

/** For tools that take either a turn or a function that finds it. A turn is checked at once. */
export function turnFinder<Run>(source: Turn | ((run: Run) => Turn)): (run: Run) => Turn {
  if (typeof source === 'function') return (run) => liveTurn(source(run));
  liveTurn(source);
  return () => source;
}
