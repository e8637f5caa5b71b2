import { setImmediate } from 'node:timers/promises';
import { z } from 'zod';
import type { Action } from '../domain/action/definition';
import { duration, type Duration } from '../domain/duration';
import { messageOf, parse, type OncewardError } from '../domain/errors';
import { name } from '../domain/fields';
import { isClosed, type Outcome, type Status } from '../domain/operation/outcome';
import { toIdentifier } from '../domain/action/receipt';
import { list } from '../ledger/list';
import { outcomeOf, type OperationRow } from '../ledger/read';
import { readFull } from '../ledger/requests';
import { report, seeRequest } from '../ledger/turns';
import { accept } from '../client/accept';
import { freeze, originFields, waitField, type Origin } from '../client/call';
import { awaitRest, type Context } from '../client/context';
import { checkResult } from '../client/result';
import { startWorkflow } from '../client/submit';
import { readArguments } from './arguments';
import { disclose } from './disclose';
import { outcomesIn } from './history';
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
}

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
  readonly #origin: Origin;
  /** The names are keyed hashes, and `began` is on the monotonic clock. */
  readonly #position: { conversation: string; request: string; ask: boolean; began: number };
  /** The closed outcomes that this turn has returned. */
  readonly #returned = new Map<string, Status>();
  /** The operations that this run has made or got as exact repeats. */
  readonly #own = new Set<string>();
  /** How those ended, as far as this run has seen, and those whose calls and results are in the model's history. */
  readonly #ends = new Map<string, Status>();
  #seen: Promise<void>;
  /** While writes are queued: whether all of them succeeded. */
  #queue?: Promise<boolean>;

  constructor(context: Context, options: TurnOptions) {
    const { conversationId, requestId, onExtra, ...origin } = parse(optionsSchema, options, 'turn');
    const { identity } = context.ledger;
    this.#context = context;
    this.#origin = origin;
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
    const ahead = this.#queue ?? Promise.resolve(true);
    const result = this.#write(action, input, options, ahead)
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
    return result as Promise<TurnResult<Result>>;
  }

  /**
   * For a resumed run: gives the turn the messages that the model has, in any framework's or vendor's shape. A request
   * may make a further write to a target, up to `perRequest`, only if its run has seen how the earlier ones ended.
   */
  recall(history: unknown): void {
    for (const { operationId, status } of outcomesIn(history)) this.#ends.set(operationId, status);
  }

  /** One operation of this conversation, or its most recent ones. It changes nothing. */
  async status(operationId?: string): Promise<(Told & { action: string })[]> {
    const { ledger, actions } = this.#context;
    const filter = { conversation: this.#position.conversation, identifier: toIdentifier(operationId?.trim()) };
    const listed = await list(ledger.database, filter, RECENT);
    const rows = await Promise.all(listed.map(({ id }) => ledger.read.byId(id)));
    const present = rows.filter((row) => row !== undefined);
    const found = await Promise.all(present.map((row) => checkResult(row, actions.get(row.action))));
    return found.map((row) => ({ action: row.action, ...tell(this.#noteOwn(outcomeOf(row))) }));
  }

  /**
   * Says that the reply has reached the user, so a later request for the same thing is a second wish.
   * Never call it in `finally`. `elsewhere` adds outcomes that another process returned for this request.
   */
  async finish(elsewhere: { operationId: string; status: Status }[] = []): Promise<void> {
    const { ledger, logger } = this.#context;
    for (const outcome of elsewhere) this.#noteReturned(outcome);
    if (this.#returned.size === 0) return;
    await report(ledger.database, this.#position.conversation, this.#returned).catch((error: unknown) => {
      logger.warn({ error: messageOf(error) }, 'A turn was not finished, so its next request may be held');
    });
  }

  #see(): Promise<void> {
    const { request, began } = this.#position;
    return seeRequest(this.#context.ledger.database, this.#origin.tenant, request, performance.now() - began);
  }

  async #write(action: Action, input: unknown, options: CallOptions, ahead: Promise<boolean>): Promise<TurnResult> {
    const context = this.#context;
    const wait = parse(waitField, options.wait, 'wait');
    // Before the queue, where the caller could still change them. `freeze` names what is not an action.
    const meant = action?.policy ? readArguments(action.input, input) : input;
    const call = freeze(context, action, meant, this.#origin, { toolCallId: options.toolCallId, wait });
    const queuedBehindFailure = !(await ahead);
    await this.seen();

    const { sharedTarget = false, perRequest = 1, cooldown = 0 } = action;
    const turn = {
      ...this.#position,
      queuedBehindFailure,
      seen: this.#ends,
      sharedTarget,
      perRequest,
      cooldown: duration.parse(cooldown),
    };
    const admitted = await accept(context, call, { turn });
    if (admitted.kind === 'skipped') return skipped();
    const { kind, operation } = admitted;
    if (admitted.kind === 'conflict' || admitted.kind === 'held') {
      const others = admitted.others?.map((other) => this.#noteReturned(stateOf(outcomeOf(other))));
      return blocked(admitted.kind, await this.#describe(operation), others);
    }
    this.#own.add(operation.id);

    if (kind === 'new') await startWorkflow(context, operation.id, wait);
    const latest = await awaitRest(context, operation, wait, action);
    const outcome = this.#noteOwn(outcomeOf(disclose(latest, turn.conversation, true), kind === 'repeat'));
    const follows = admitted.kind === 'new' && admitted.follows;
    return follows ? asked(outcome, await this.#describe(follows)) : tell(outcome);
  }

  /** An operation in a call's way, as the model is shown it. */
  async #describe(row: OperationRow): Promise<Earlier> {
    const shown = disclose(row, this.#position.conversation, false);
    const { operationId, status, effect, objectId, result } = outcomeOf(shown);
    const payload = shown === row && (await readFull(this.#context.ledger.database, row.id))?.payload;
    const sent: unknown = payload ? JSON.parse(payload) : undefined;
    return this.#noteReturned({ operationId, status, effect, objectId, result, sent });
  }

  /** Like `#noteReturned`, for an outcome that is not shown in a refusal. */
  #noteOwn(outcome: Outcome): Outcome {
    if (isClosed(outcome) && this.#own.has(outcome.operationId)) this.#ends.set(outcome.operationId, outcome.status);
    return this.#noteReturned(outcome);
  }

  #noteReturned<T extends { operationId: string; status: Status }>(outcome: T): T {
    if (isClosed(outcome)) this.#returned.set(outcome.operationId, outcome.status);
    return outcome;
  }

  #answerForError(error: unknown): TurnResult {
    const { code, message, earlier, cause = error } = Object(error) as OncewardError;
    if (earlier) return refusedNow(code as 'not_authorized' | 'invalid_input', this.#noteReturned(earlier));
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

function stateOf({ operationId, status, effect }: Outcome): Earlier {
  return { operationId, status, effect };
}
