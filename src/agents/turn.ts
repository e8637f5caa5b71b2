import { setImmediate } from 'node:timers/promises';
import { z } from 'zod';
import type { Action } from '../domain/action/definition';
import { emptyMemory, noteAnswer, noteHistory, noteMention, noteStatus } from '../domain/admission/memory';
import { duration, type Duration } from '../domain/duration';
import { messageOf, parse, type OncewardError } from '../domain/errors';
import { name } from '../domain/fields';
import type { Status } from '../domain/operation/outcome';
import { toIdentifier } from '../domain/action/receipt';
import { list } from '../ledger/list';
import { outcomeOf, type OperationRow } from '../ledger/read';
import { report, seeRequest } from '../ledger/turns';
import { accept } from '../client/accept';
import { freeze, originFields, waitField, type Origin, type TurnOrigin } from '../client/call';
import type { Context } from '../client/context';
import { runsInline, settle, type Waiting } from '../client/settle';
import { readArguments } from './arguments';
import { describeEarlier, disclose, stateOf } from './disclose';
import { answeredCallsIn, outcomesIn } from './history';
import { asked, blocked, forbidden, refusedNow, skipped, tell, unanswered, unreadable } from './results';
import type { Earlier, Told, TurnResult } from './results';

export interface TurnOptions extends Origin {
  /** The chat or thread that this run belongs to. */
  conversationId: string;
  /** The durable ID of what caused this run, such as the user's message. It must survive resume and regeneration. */
  requestId: string;
  /** With `'ask'`, a write refused because of a closed operation awaits a person's approval instead. */
  onExtra?: 'refuse' | 'ask';
}

export interface CallOptions {
  /** Kept as evidence. It has no part in identity. */
  toolCallId?: string;
  /** How long to wait for the outcome. The default is 30 seconds. */
  wait?: Duration;
  /** The messages from which the model made this call. See {@link Turn.recall}. */
  history?: unknown;
}

interface WriteOptions extends CallOptions, Pick<Waiting, 'isOver'> {}

const advised = new WeakMap<Context, Set<string>>();

const optionsSchema = z.strictObject({
  ...originFields,
  conversationId: name,
  requestId: name,
  onExtra: z.enum(['refuse', 'ask']).optional(),
});

const RECENT = 20;

/** What was thrown behind an answer, for a framework that steers its runs by throwing. */
export const thrownBehind = new WeakMap<object, unknown>();

/** One run of a model, caused by one request. */
export class Turn {
  readonly #context: Context;
  readonly #origin: TurnOrigin;
  /** The names are keyed hashes, and `began` is on the monotonic clock. */
  readonly #position: { conversation: string; request: string; ask: boolean; began: number };
  readonly #memory = emptyMemory();
  #seen: Promise<void>;
  /** The request is new to the ledger, and this run has made no call yet. */
  #isUntouched = false;
  /** While writes are queued: whether all of them succeeded. */
  #queue?: Promise<boolean>;
  /** The same for the writes of the latest response, which is known by the history that it was made from. */
  #response?: { history: unknown[]; length: number; queue: Promise<boolean> };

  constructor(context: Context, options: TurnOptions) {
    const { conversationId, requestId, onExtra, ...origin } = parse(optionsSchema, options, 'turn');
    const { identity } = context.ledger;
    this.#context = context;
    this.#origin = { ...origin, conversationId, requestId };
    this.#position = {
      conversation: identity.name('conversation', origin.tenant, conversationId),
      request: identity.name('request', origin.tenant, requestId),
      ask: onExtra === 'ask',
      began: performance.now(),
    };
    // Now and not at the first call: the user may have typed this before an earlier reply reached them.
    this.#seen = this.#see();
    this.#seen.catch(() => {});
  }

  /** Resolves once the ledger has noted when the request arrived. Only a turn made for that alone need await it. */
  seen(): Promise<void> {
    return (this.#seen = this.#seen.catch(() => this.#see()));
  }

  /** Runs a write, after those called before it. It never throws: frameworks turn a throw into "please try again". */
  call<Result>(
    action: Action<z.ZodType, Result>,
    input: unknown,
    options: CallOptions = {},
  ): Promise<TurnResult<Result>> {
    // `freeze` names what is not an action.
    const meant = (): unknown => (action?.policy ? readArguments(action.input, input) : input);
    return this.write(action, meant, options) as Promise<TurnResult<Result>>;
  }

  /** @internal Behind `call` and protected tools. `readInput` is called at once, and what it throws is answered. */
  write(action: Action, readInput: () => unknown, options: WriteOptions): Promise<TurnResult> {
    const { history } = options;
    // A framework may run calls as they stream in, so the first can have failed before the second arrives.
    const last = this.#response;
    const sameResponse = last && last.history === history && last.history.length === last.length;
    const ahead = this.#queue ?? (sameResponse ? last.queue : Promise.resolve(true));
    const result = this.#write(action, readInput, options, ahead)
      .catch((error: unknown) => this.#answerForError(error))
      .then(async (answer) => {
        await ahead;
        // A refusal can be ready before the framework has dispatched the rest of the response.
        if (answer.status === 'refused') await setImmediate();
        if (this.#queue === queue) this.#queue = undefined;
        return answer;
      });
    const queue: Promise<boolean> = result.then(async ({ status }) => status === 'succeeded' && ahead);
    this.#queue = queue;
    this.#response = Array.isArray(history) ? { history, length: history.length, queue } : undefined;
    return result;
  }

  /** @internal Logs a piece of advice about a tool, the first time that this client has cause to. */
  adviseOnce(tool: string, advice: string): void {
    const given = advised.get(this.#context) ?? new Set();
    advised.set(this.#context, given);
    if (!given.has(tool)) this.#context.logger.warn({ action: tool }, advice);
    given.add(tool);
  }

  /**
   * For a resumed run: gives the turn the messages that the model has, in any framework's or vendor's shape. A request
   * may make a further write to a target, up to `perRequest`, only if its run has seen how the earlier ones ended.
   */
  recall(history: unknown): void {
    for (const outcome of outcomesIn(history)) noteHistory(this.#memory, outcome);
    for (const toolCallId of answeredCallsIn(history)) this.#memory.answeredCalls.add(toolCallId);
  }

  /** One operation of this conversation, or its most recent ones. It changes nothing. */
  async status(operationId?: string): Promise<(Told & { action: string })[]> {
    const { ledger } = this.#context;
    const filter = { conversation: this.#position.conversation, identifier: toIdentifier(operationId?.trim()) };
    const listed = await list(ledger.database, filter, RECENT);
    const rows = await Promise.all(listed.map(({ id }) => ledger.read.byId(id)));
    const present = rows.filter((row) => row !== undefined);
    const found = await Promise.all(present.map((row) => settle(this.#context, row, { wait: 0 })));
    const told = found.map((row) => ({ action: row.action, ...tell(outcomeOf(row)) }));
    for (const outcome of told) noteStatus(this.#memory, outcome);
    return told;
  }

  /**
   * Says that the reply has reached the user, so a later request for the same thing is a second wish.
   * Never call it in `finally`. `elsewhere` adds outcomes that another process returned for this request.
   */
  async finish(elsewhere: { operationId: string; status: Status }[] = []): Promise<void> {
    const { ledger, logger } = this.#context;
    for (const outcome of elsewhere) noteMention(this.#memory, outcome);
    const { returned } = this.#memory;
    if (returned.size === 0) return;
    await report(ledger.database, { conversation: this.#position.conversation, told: new Map(returned) }).catch(
      (error: unknown) => {
        logger.warn({ error: messageOf(error) }, 'A turn was not finished, so its next request may be held');
      },
    );
  }

  async #see(): Promise<void> {
    const { request, began } = this.#position;
    this.#isUntouched = await seeRequest(this.#context.ledger.database, {
      tenant: this.#origin.tenant,
      request,
      began,
    });
  }

  async #write(
    action: Action,
    readInput: () => unknown,
    options: WriteOptions,
    ahead: Promise<boolean>,
  ): Promise<TurnResult> {
    const context = this.#context;
    const wait = parse(waitField, options.wait, 'wait');
    // Before the queue, where the caller could still change them.
    const call = freeze(context, action, readInput(), this.#origin, { toolCallId: options.toolCallId, wait });
    // Only a further write needs it, and a long history takes time to read.
    if ((action.perRequest ?? 1) > 1) this.recall(options.history);
    const queuedBehindFailure = !(await ahead);
    await this.seen();

    const { sharedTarget = false, perRequest = 1, cooldown = 0 } = action;
    const turn = {
      queuedBehindFailure,
      seen: this.#memory.ends,
      answeredCalls: this.#memory.answeredCalls,
      sharedTarget,
      perRequest,
      cooldown: duration.parse(cooldown),
      ...this.#position,
    };
    const likelyNew = this.#isUntouched && !action.key;
    this.#isUntouched = false;
    const admitted = await accept(context, call, { turn, likelyNew, sendsNow: runsInline(context, action, wait) });
    if (admitted.kind === 'skipped') return skipped();
    const { kind, operation } = admitted;
    if (admitted.kind === 'conflict' || admitted.kind === 'held') {
      const others = admitted.others?.map((other) => this.#mention(stateOf(other)));
      return blocked(admitted.kind, await this.#describe(operation), others);
    }

    const { isOver } = options;
    const latest = await settle(context, operation, { wait, action, isNew: kind === 'new', isOver, won: admitted.won });
    const outcome = outcomeOf(disclose(latest, turn.conversation, true), kind === 'repeat');
    noteAnswer(this.#memory, outcome);
    const follows = admitted.kind === 'new' && admitted.follows;
    return follows ? asked(outcome, await this.#describe(follows)) : tell(outcome);
  }

  /** An operation in a call's way, as the model is shown it. */
  async #describe(row: OperationRow): Promise<Earlier> {
    return this.#mention(await describeEarlier(this.#context, row, this.#position.conversation));
  }

  #mention(earlier: Earlier): Earlier {
    noteMention(this.#memory, earlier);
    return earlier;
  }

  #answerForError(error: unknown): TurnResult {
    const { code, message, earlier, cause = error } = Object(error) as OncewardError;
    if (earlier) return refusedNow(code as 'not_authorized' | 'invalid_input', this.#mention(earlier));
    if (code === 'not_authorized') return forbidden();
    const answer = code === 'invalid_input' ? unreadable(message) : unanswered();
    thrownBehind.set(answer, cause);
    if (answer.status === 'unknown') {
      // Not the message: the action's own code may have quoted the arguments.
      const { name, code } = Object(cause) as NodeJS.ErrnoException;
      this.#context.logger.warn(
        { error: code ?? name },
        'The ledger, authorize or needsApproval did not answer a call',
      );
    }
    return answer;
  }
}
