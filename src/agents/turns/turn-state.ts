import { z } from 'zod';
import { originFields, type Origin, type Position, type TurnOrigin } from '../../engine/admission/call';
import type { Context } from '../../engine/context';
import { noteRequest, personOf } from '../../engine/admission/request';
import { Deliveries } from '../../domain/admission/deliveries';
import { emptyMemory, noteBeforePause, noteMention } from '../../domain/admission/memory';
import { messageOf } from '../../domain/errors';
import { name } from '../../domain/fields';
import type { OperationRow } from '../../ledger/operations/read';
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
  /** `request` is certain only after `seen`. */
  readonly position: Position & { ask: boolean };
  /** What is stored with each operation. */
  readonly origin: TurnOrigin;
  readonly memory = emptyMemory();
  readonly deliveries = new Deliveries(this.memory);
  readonly queue = new CallQueue();
  /** What the run waits for the user to answer, by operation. */
  readonly questions = new Map<string, Question>();
  /** The request is new to the ledger, and this run has made no call yet. */
  isUntouched = false;
  /** One of this turn's own writes has been answered. */
  hasWritten = false;
  /** The model's messages, as of its latest call. */
  history?: unknown;
  #isFirstRun = false;
  #seen: Promise<void>;

  constructor(
    readonly context: Context,
    readonly options: TurnOptions,
  ) {
    const { identity } = context.ledger;
    const { knownAs } = options;
    const conversationId = knownAs?.conversationId ?? options.conversationId;
    this.origin = { ...options, conversationId, requestId: knownAs?.requestId ?? options.requestId };
    this.position = {
      conversation: identity.name('conversation', options.tenant, options.conversationId),
      request: identity.name('request', options.tenant, options.requestId),
      actorHash: personOf(context, options),
      ask: options.onExtra === 'ask',
      began: performance.now(),
    };
    // Now and not at the first call: the user may have typed this before an earlier reply reached them.
    this.#seen = this.#see();
    this.#seen.catch(() => {});
  }

  /** Resolves once the ledger has noted the request's arrival. If that failed before, it is tried again. */
  seen(): Promise<void> {
    return (this.#seen = this.#seen.catch(() => this.#see()));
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
    if (this.#isFirstRun) return;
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

  async #see(): Promise<void> {
    const { request, isNow } = await noteRequest(this.context, this.options.tenant, this.position);
    this.position.request = request;
    this.isUntouched = this.#isFirstRun = isNow;
  }
}
