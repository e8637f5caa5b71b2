import { z } from 'zod';
import { adviseOnce } from '../../engine/advice';
import { originFields, type Origin, type TurnOrigin } from '../../engine/admission/call';
import type { Context } from '../../engine/context';
import { noteRequest } from '../../engine/admission/request';
import { emptyMemory, noteBeforePause, noteMention } from '../../domain/admission/memory';
import { name } from '../../domain/fields';
import type { OperationRow } from '../../ledger/operations/read';
import { readOperationsOf } from '../../ledger/turns/turns';
import type { Question } from './questions';
import { describeEarlier } from './disclose';
import { lastOfferIn, recallInto } from './history';
import type { Earlier } from '../answers/results';
import { Deliveries } from './undelivered';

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

/** A write that took effect. */
export interface Done {
  action: string;
  operationId: string;
  createdAt: number;
}

/** Where a turn stands in its conversation and what its run has been shown, for the code behind `Turn`. */
export class TurnState {
  /** The names are keyed hashes, and `began` is on the monotonic clock. `request` is certain only after `seen`. */
  readonly position: { conversation: string; request: string; ask: boolean; began: number };
  /** What is stored with each operation. */
  readonly origin: TurnOrigin;
  readonly memory = emptyMemory();
  readonly deliveries: Deliveries;
  /** What the run waits for the user to answer, by operation. */
  readonly questions = new Map<string, Question>();
  /** The newest of the run's writes that took effect. */
  lastDone?: Done;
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
    this.deliveries = new Deliveries(context, this.memory);
    const { knownAs, conversationId, requestId } = options;
    this.origin = knownAs
      ? {
          ...options,
          conversationId: knownAs.conversationId ?? conversationId,
          requestId: knownAs.requestId ?? requestId,
        }
      : options;
    this.position = {
      conversation: identity.name('conversation', options.tenant, options.conversationId),
      request: identity.name('request', options.tenant, options.requestId),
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

  /** Logs a piece of advice, the first time that this client has cause to. */
  adviseOnce(topic: string, fields: object, advice: string): void {
    adviseOnce(this.context, topic, fields, advice);
  }

  async #see(): Promise<void> {
    const { request, isNow } = await noteRequest(this.context, this.options, this.position);
    this.position.request = request;
    this.isUntouched = this.#isFirstRun = isNow;
  }
}
