import { z } from 'zod';
import type { Action } from '../../domain/action';
import type { Duration } from '../../domain/duration';
import { messageOf, OncewardError, parse } from '../../domain/errors';
import { name } from '../../domain/fields';
import { isClosed, toOutcome, type Outcome, type Status } from '../../domain/outcome';
import { toIdentifier } from '../../domain/receipt';
import { list } from '../../ledger/list';
import { outcomeOf, type OperationRow } from '../../ledger/read';
import { readFull } from '../../ledger/requests';
import { report, seeRequest } from '../../ledger/turns';
import { note } from '../accept';
import { freeze, originFields, parseCall, waitField, type Origin } from '../call';
import { awaitRest, type Context } from '../context';
import { startWorkflow } from '../submit';
import { admitCall } from './admit';
import { blocked, forbidden, skipped, tell, unanswered, unreadable } from './results';
import type { Earlier, Told, TurnResult } from './results';

export interface TurnOptions extends Origin {
  conversationId: string;
  /** The durable ID of what caused this run, such as the user's message. It must survive resume and regeneration. */
  requestId: string;
  /** With `'ask'`, a write refused because of a closed operation awaits a person's approval instead. */
  onExtra?: 'refuse' | 'ask';
}

export interface CallOptions {
  /** Evidence only. */
  toolCallId?: string;
  /** 30 seconds. */
  wait?: Duration;
}

const optionsSchema = z.strictObject({
  ...originFields,
  conversationId: name,
  requestId: name,
  onExtra: z.enum(['refuse', 'ask']).optional(),
});

const RECENT = 20;

/** One run of a model, caused by one request. */
export class Turn {
  readonly #context: Context;
  readonly #origin: Origin;
  readonly #position: { conversation: string; request: string; ask: boolean };
  readonly #began = performance.now();
  /** The closed outcomes that this turn has returned. */
  readonly #returned = new Map<string, Status>();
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
    };
    // Now and not at the first call: the user may have typed this before an earlier reply reached them.
    this.#seen = this.#see();
    this.#seen.catch(() => {});
  }

  /** Runs a write, after those called before it. It never throws: frameworks turn a throw into "please try again". */
  call<Result>(
    action: Action<z.ZodType, Result>,
    input: unknown,
    options: CallOptions = {},
  ): Promise<TurnResult<Result>> {
    const ahead = this.#queue ?? Promise.resolve(true);
    const result = ahead.then(async (clear) => {
      const answer = await this.#write(action, input, options, !clear).catch((error: unknown) => this.#excuse(error));
      if (this.#queue === queue) this.#queue = undefined;
      return answer;
    });
    const queue: Promise<boolean> = result.then(async ({ status }) => status === 'succeeded' && ahead);
    this.#queue = queue;
    return result as Promise<TurnResult<Result>>;
  }

  /** One operation of this conversation, or its most recent ones. It changes nothing. */
  async status(operationId?: string): Promise<(Told & { action: string })[]> {
    const { ledger } = this.#context;
    const filter = { conversation: this.#position.conversation, identifier: toIdentifier(operationId?.trim()) };
    const listed = await list(ledger.database, filter, RECENT);
    const rows = await Promise.all(listed.map(({ id }) => ledger.read.byId(id)));
    return rows.flatMap((row) => (row ? { action: row.action, ...tell(this.#give(outcomeOf(row))) } : []));
  }

  /**
   * Says that the reply has reached the user, so a later request for the same thing is a second wish.
   * Never call it in `finally`. `elsewhere` adds outcomes that another process returned for this request.
   */
  async finish(elsewhere: { operationId: string; status: Status }[] = []): Promise<void> {
    const { ledger, logger } = this.#context;
    for (const outcome of elsewhere) this.#give(outcome);
    if (this.#returned.size === 0) return;
    await report(ledger.database, this.#position.conversation, this.#returned).catch((error: unknown) => {
      logger.warn({ error: messageOf(error) }, 'A turn was not finished, so its next request may be held');
    });
  }

  #see(): Promise<void> {
    return seeRequest(this.#context.ledger.database, this.#position.request, performance.now() - this.#began);
  }

  async #write(
    action: Action,
    input: unknown,
    options: CallOptions,
    queuedBehindFailure: boolean,
  ): Promise<TurnResult> {
    const context = this.#context;
    const wait = parse(waitField, options.wait, 'wait');
    const call = await parseCall(
      context,
      freeze(context, action, input, this.#origin, toIdentifier(options.toolCallId)),
    );
    await (this.#seen = this.#seen.catch(() => this.#see()));

    const accepted = await admitCall(context, call, { ...this.#position, queuedBehindFailure });
    if (!accepted) return skipped();
    const { kind, operation } = accepted;
    note(context, accepted, call.toolCallId);
    if (kind === 'conflict' || kind === 'held') return blocked(kind, this.#give(await this.#describe(operation)));

    if (kind === 'new') await startWorkflow(context, operation.id, wait);
    const outcome = await awaitRest(context, operation, wait, kind === 'repeat');
    const foreign = operation.conversation !== null && operation.conversation !== this.#position.conversation;
    return tell(this.#give(foreign ? stateOnly(outcome) : outcome));
  }

  async #describe(row: OperationRow): Promise<Earlier> {
    const { operationId, status, effect, objectId, result } = outcomeOf(row);
    if (row.conversation !== this.#position.conversation) return { operationId, status, effect };
    const payload = (await readFull(this.#context.ledger.database, row.id))?.payload;
    return { operationId, status, effect, objectId, result, sent: payload ? JSON.parse(payload) : undefined };
  }

  #give<T extends { operationId: string; status: Status }>(outcome: T): T {
    if (isClosed(outcome)) this.#returned.set(outcome.operationId, outcome.status);
    return outcome;
  }

  #excuse(error: unknown): TurnResult {
    if (error instanceof OncewardError && error.code === 'invalid_input') return unreadable(error.message);
    if (error instanceof OncewardError && error.code === 'not_authorized') return forbidden();
    // Only the name: the action's own code may have quoted the arguments.
    this.#context.logger.warn(
      { error: ((error as Error).cause as Error)?.name },
      'A call got no answer from the ledger',
    );
    return unanswered();
  }
}

/** A model is shown another conversation's state, never its content. */
function stateOnly({ operationId, status, attempts, needsOperator, repeat, error }: Outcome): Outcome {
  return toOutcome(operationId, { status, attempts, needsOperator, cause: error?.code }, {}, repeat);
}
