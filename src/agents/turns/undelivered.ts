// An answer is taken to have reached the model, unless there is a sign that it did not.
import type { Context } from '../../engine/context';
import { answeredWith, type CallRef } from '../../domain/admission/answered';
import { noteUndelivered, type Memory } from '../../domain/admission/memory';
import { messageOf } from '../../domain/errors';
import { markUndelivered } from '../../ledger/turns/turns';
import { operationsNamedIn, type OutcomeAnswer, type TurnResult } from '../answers/results';

export interface Delivery {
  call: CallRef;
  /** An earlier call with the same ID and arguments has been answered, so the history says nothing of this one. */
  isAmbiguous: boolean;
  /** The history had an answer to it while it was still running, such as the loop's own "timed out". */
  isOvertaken?: boolean;
  /** The operations that the run's calls had been answered with before this one. It is dropped once there is an answer. */
  ownBefore?: Set<string>;
  /** `fresh` is the operation that the run got for the first time, and `made` the one that this call made. */
  answer?: { named: string[]; fresh?: string; made?: string; isSuccess: boolean };
}

/** A run's writes whose answers the model has not yet been seen to have. */
export class Deliveries {
  readonly #open = new Set<Delivery>();

  constructor(
    private readonly context: Context,
    private readonly memory: Memory,
  ) {}

  begin({ toolCallId, action, argumentsHash }: CallRef): Delivery {
    const call = { toolCallId, action, argumentsHash };
    const { own, answeredCalls } = this.memory;
    const delivery = { call, isAmbiguous: answeredWith(call, answeredCalls) !== undefined, ownBefore: new Set(own) };
    if (toolCallId) this.#open.add(delivery);
    return delivery;
  }

  async end(delivery: Delivery, answer: TurnResult, signal?: AbortSignal): Promise<void> {
    const { operationId, repeat, effect, status } = answer as OutcomeAnswer;
    const named = operationsNamedIn(answer).map((one) => one.operationId);
    const made = repeat || effect === 'none' ? undefined : operationId;
    const fresh = delivery.ownBefore?.has(operationId) ? undefined : operationId;
    delivery.ownBefore = undefined;
    delivery.answer = { named, fresh, made, isSuccess: status === 'succeeded' };
    if (signal?.aborted || delivery.isOvertaken) await this.#takeBack(delivery);
  }

  /** The model was given something else for its latest call with this ID. */
  async replaced(toolCallId: string): Promise<void> {
    const delivery = [...this.#open].findLast(({ call }) => call.toolCallId === toolCallId);
    if (delivery) await this.#takeBack(delivery);
  }

  /** Call it when the model's history has been read. */
  checkHistory(): void {
    if (this.memory.answeredCalls.size === 0) return;
    for (const delivery of this.#open) {
      const found = !delivery.isAmbiguous && answeredWith(delivery.call, this.memory.answeredCalls);
      if (!found) continue;
      this.#open.delete(delivery);
      const { answer } = delivery;
      if (!answer) delivery.isOvertaken = true;
      else if (found === 'error' && answer.isSuccess) noteUndelivered(this.memory, answer.named, answer.fresh);
    }
  }

  async #takeBack(delivery: Delivery): Promise<void> {
    const { named = [], fresh, made } = delivery.answer ?? {};
    this.#open.delete(delivery);
    noteUndelivered(this.memory, named, fresh);
    if (made === undefined) return;
    // For a run that is resumed with a new turn, whose history cannot show that a result is not the tool's own.
    await markUndelivered(this.context.ledger.database, made).catch((error: unknown) => {
      this.context.logger.warn({ operationId: made, error: messageOf(error) }, 'An undelivered result was not noted');
    });
  }
}
