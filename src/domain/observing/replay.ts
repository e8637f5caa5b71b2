// What a run's model would have been shown by the guard, worked out from the run's observations.
import { answeredWith } from '../admission/answered';
import { Deliveries } from '../admission/deliveries';
import { emptyMemory, hasOwnResult, noteAnswer, noteCall, noteMention, type Memory } from '../admission/memory';
import { ofRequest } from '../admission/shown';
import { answeredAt, answerTo, isOperation, operationsAt, type Observation } from './observation';

/** The run's memory at the time `now`. `answeredCalls` are the results in its model's history. */
export function memoryAt(ofRun: readonly Observation[], answeredCalls: Set<string>, now: number): Memory {
  const memory = emptyMemory();
  const deliveries = new Deliveries(memory);

  function answer(one: Observation): void {
    const { action, argumentsHash } = one;
    // The history has what the tool really gave, which says nothing of an answer that would have taken its place.
    const toolCallId = isOperation(one) ? one.toolCallId : undefined;
    const delivery = deliveries.begin({ toolCallId, action, argumentsHash: argumentsHash ?? undefined });
    const own = answerTo(one);
    for (const named of one.named ?? []) noteMention(memory, named);
    // It would have run in a later response than its refusal.
    if (one.passable) noteCall(memory, true);
    if (own) noteAnswer(memory, own);
    const named = [own ?? [], one.named ?? []].flat().map(({ operationId }) => operationId);
    deliveries.end(delivery, own ?? { status: 'refused' }, named, one.undelivered);
  }

  const steps = ofRun.flatMap((one) => [
    { at: one.at, take: () => noteCall(memory, one.beginsResponse) },
    { at: answeredAt(one), take: () => answer(one) },
  ]);
  for (const { take } of steps.filter(({ at }) => at <= now).sort((a, b) => a.at - b.at)) take();
  memory.answeredCalls = answeredCalls;
  deliveries.checkHistory();
  return memory;
}

/** A run's reply has reached the user. */
export interface Finish {
  run: string;
  at: number;
  answeredCalls: ReadonlySet<string>;
}

/** The observations of its request that a reply passes on: the run's own, and those from before it was resumed. */
export function passedOnBy({ run, at, answeredCalls }: Finish, ofItsRequest: readonly Observation[]): Observation[] {
  return ofItsRequest.filter((one) => {
    if (one.undelivered || answeredAt(one) > at) return false;
    const [operation] = operationsAt([{ ...one, stopped: null }], at).map(ofRequest);
    if (!operation) return false;
    if (one.run !== run) return hasOwnResult(operation, answeredCalls);
    return operation.status !== 'succeeded' || answeredWith(operation, answeredCalls) !== 'error';
  });
}
