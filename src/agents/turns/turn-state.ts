import { z } from 'zod';
import { originFields, type Origin, type TurnOrigin } from '../../engine/admission/call';
import type { Context } from '../../engine/context';
import { requestOf } from '../../engine/admission/request';
import { observerOf } from '../../engine/observing/observer';
import { Deliveries } from '../../domain/admission/deliveries';
import { emptyMemory, noteBeforePause, noteMention } from '../../domain/admission/memory';
import { messageOf } from '../../domain/errors';
import { name } from '../../domain/fields';
import type { OperationRow } from '../../ledger/operations/read';
import type { KnownRequest, Position } from '../../ledger/turns/request';
import { markUndelivered, readOperationsOf } from '../../ledger/turns/turns';
import type { Earlier, Question } from '../answers/results';
import { describeEarlier } from './disclose';
import { lastOfferIn, recallInto } from './history';
import { CallQueue } from './queue';

export interface TurnOptions extends Origin {
  /** The chat or thread that this run belongs to. */
  conversationId: string;
  /** The durable ID of what caused this run, such as the user's message. It must survive resume and regeneration. */
  requestId: string;
  /** With `'ask'`, a write that a closed operation would refuse awaits a person's approval. The default is `'refuse'`. */
  onExtra?: 'refuse' | 'ask';
  /** @internal What people and hooks know the conversation and the request as, where the IDs above are derived. */
  knownAs?: { conversationId?: string | null; requestId?: string | null };
  /** @internal The actor is a program that calls for many people, and has named none. */
  isForAnyone?: boolean;
}

export const turnFields = {
  ...originFields,
  conversationId: name,
  requestId: name,
  onExtra: z.enum(['refuse', 'ask']).optional(),
  knownAs: z.object({ conversationId: name.nullish(), requestId: name.nullish() }).optional(),
  isForAnyone: z.boolean().optional(),
};

/** Where a turn stands in its conversation and what its run has been shown, for the code behind `Turn`. */
export class TurnState {
  /** What is stored with each operation. */
  readonly origin: TurnOrigin;
  readonly memory = emptyMemory();
  readonly deliveries = new Deliveries(this.memory);
  readonly queue = new CallQueue();
  /** What the run waits for the user to answer, by operation. */
  readonly questions = new Map<string, Question>();
  /** One of this turn's own writes has been answered. */
  hasWritten = false;
  /** The model's messages, as of its latest call. */
  history?: unknown;
  readonly #began = performance.now();
  #request?: KnownRequest;

  constructor(
    readonly context: Context,
    readonly options: TurnOptions,
  ) {
    const { knownAs } = options;
    const conversationId = knownAs?.conversationId ?? options.conversationId;
    this.origin = { ...options, conversationId, requestId: knownAs?.requestId ?? options.requestId };
    // An observer notes the request by itself, and may not have reached the ledger yet.
    if (!observerOf(context)) this.#request = requestOf(context, options, this.#began);
  }

  get request(): KnownRequest {
    return (this.#request ??= requestOf(this.context, this.options, this.#began));
  }

  get position(): Position {
    return this.request.position;
  }

  /** Whether an extra write awaits approval. */
  get asks(): boolean {
    return this.options.onExtra === 'ask';
  }

  /** Resolves once the ledger has noted the request's arrival. If that failed before, it is tried again. */
  seen(): Promise<void> {
    return this.request.noted();
  }

  recall(history: unknown): void {
    recallInto(this.memory, history, this.context.ledger.identity);
    this.deliveries.checkHistory();
    // A run that makes a new turn for each step has only its history to show what it was offered.
    if (!this.hasWritten) this.memory.offer ??= lastOfferIn(history);
  }

  /** For a run that was resumed with a new turn, such as after an approval: adds its earlier results to what it reports. */
  async recallBeforePause(): Promise<void> {
    if (this.history === undefined) return;
    await this.seen();
    if (this.request.isFirstRun) return;
    this.recall(this.history);
    const operations = await readOperationsOf(this.context.ledger.database, this.position.request);
    for (const operation of operations) noteBeforePause(this.memory, operation);
  }

  /** An operation that a call did not make, as the model is shown it. */
  async describe(row: OperationRow): Promise<Earlier> {
    return this.mention(await describeEarlier(this.context, row, this.position.conversation));
  }

  /** Notes that the model was shown an operation, so that `finish` reports it. */
  mention(earlier: Earlier): Earlier {
    noteMention(this.memory, earlier);
    return earlier;
  }

  /** Stores that the model never got an operation's result, if `deliveries` has named one. */
  async markUndelivered(operationId: string | undefined): Promise<void> {
    if (operationId === undefined) return;
    await markUndelivered(this.context.ledger.database, operationId).catch((error: unknown) => {
      this.context.logger.warn({ operationId, error: messageOf(error) }, 'An undelivered result was not noted');
    });
  }
}
