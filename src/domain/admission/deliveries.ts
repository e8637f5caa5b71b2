// An answer is taken to have reached the model, unless there is a sign that it did not.
import type { Outcome, Status } from '../operation/outcome';
import { answeredWith, type CallRef } from './answered';
import { noteUndelivered, type Memory } from './memory';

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

type Answer = Partial<Pick<Outcome, 'operationId' | 'repeat' | 'effect'>> & { status: Status | 'refused' };

/**
 * A run's writes whose answers the model has not yet been seen to have. Where a method gives an operation, the ledger
 * must note that its result was lost: the history of a run that is resumed with a new turn cannot show that.
 */
export class Deliveries {
  readonly #open = new Set<Delivery>();

  constructor(private readonly memory: Memory) {}

  begin({ toolCallId, action, argumentsHash }: CallRef): Delivery {
    const call = { toolCallId, action, argumentsHash };
    const { own, answeredCalls } = this.memory;
    const delivery = { call, isAmbiguous: answeredWith(call, answeredCalls) !== undefined, ownBefore: new Set(own) };
    if (toolCallId) this.#open.add(delivery);
    return delivery;
  }

  /** `named` are all the operations that the answer tells of. */
  end(delivery: Delivery, answer: Answer, named: string[], isAborted: boolean): string | undefined {
    const { operationId, repeat, effect, status } = answer;
    const made = repeat || effect === 'none' ? undefined : operationId;
    const fresh = operationId && delivery.ownBefore?.has(operationId) ? undefined : operationId;
    delivery.ownBefore = undefined;
    delivery.answer = { named, fresh, made, isSuccess: status === 'succeeded' };
    return isAborted || delivery.isOvertaken ? this.#takeBack(delivery) : undefined;
  }

  /** The model was given something else for its latest call with this ID. */
  replaced(toolCallId: string): string | undefined {
    const delivery = [...this.#open].findLast(({ call }) => call.toolCallId === toolCallId);
    return delivery && this.#takeBack(delivery);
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

  #takeBack(delivery: Delivery): string | undefined {
    const { named = [], fresh, made } = delivery.answer ?? {};
    this.#open.delete(delivery);
    noteUndelivered(this.memory, named, fresh);
    return made;
  }
}
