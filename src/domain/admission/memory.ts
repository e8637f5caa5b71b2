import { isAccepted, isUnderWay, type Status, type Summary } from '../operation/outcome';
import { answeredWith, type CallRef } from './answered';

export interface Shown {
  operationId: string;
  status: Status;
}

/** A write that took effect. */
export interface Done {
  action: string;
  operationId: string;
  createdAt: number;
}

/** What one run of a model has been shown. */
export interface Memory {
  /** The operations that it made, or got as exact repeats. */
  own: Set<string>;
  /** How its own writes ended. A further write to their target needs this: see `perRequest`. */
  ends: Map<string, Status>;
  /** The wrapped tools' calls whose results are in a resumed run's history, each by its `answeredKey`. */
  answeredCalls: Set<string>;
  /** Every operation that it was told of, with the status that its reply can pass on to the user. */
  returned: Map<string, Status>;
  /** Those of them that the model could read when it wrote its latest response, and those in its history. */
  shown: Map<string, Status>;
  /** The value of the offer that its latest write was answered with, if it was. */
  offer?: string;
  /** How many calls that a `read` rule let by it has made since its latest operation. */
  looks?: number;
  /** The newest of its writes that took effect. */
  lastDone?: Done;
}

export function emptyMemory(): Memory {
  return { own: new Set(), ends: new Map(), answeredCalls: new Set(), returned: new Map(), shown: new Map() };
}

/** `processing` counts as an outcome: it is all that a run can learn, and it tells the user not to ask again. */
const isAnOutcome = (status: Status): boolean => !isUnderWay({ status });

/** The answer to one of the run's calls: the operation that the call made, or repeated. */
export function noteAnswer(memory: Memory, shown: Shown): void {
  memory.own.add(shown.operationId);
  memory.looks = undefined;
  noteStatus(memory, shown);
}

/**
 * Notes a write that took effect, and gives the run's newer one, if it has any. After "deploy, change a setting, deploy",
 * "already done" alone would pass for a deploy of the new setting.
 */
export function noteDone(
  memory: Memory,
  operation: { id: string; action: string; createdAt: number; namedBy: string; summary: Summary },
  isRepeat: boolean,
): Done | undefined {
  const { id, action, summary, createdAt, namedBy } = operation;
  if (!isAccepted(summary)) return undefined;
  const { lastDone } = memory;
  // What a key names is done once and for all, whatever came after it.
  if (isRepeat && lastDone && lastDone.createdAt > createdAt) return namedBy === 'turn' ? lastDone : undefined;
  memory.lastDone = { action, operationId: id, createdAt };
  return undefined;
}

export function noteLook(memory: Memory): void {
  memory.looks = (memory.looks ?? 0) + 1;
}

/** What the status tool showed. */
export function noteStatus(memory: Memory, shown: Shown): void {
  if (memory.own.has(shown.operationId)) noteHistory(memory, shown);
  noteMention(memory, shown);
}

/** A call and its result, from the history of a resumed run. */
export function noteHistory(memory: Memory, { operationId, status }: Shown): void {
  if (isAnOutcome(status)) memory.ends.set(operationId, status);
}

/**
 * Notes an operation that a refusal named. The user can be told of it, but it does not permit a further write, or a
 * regenerated run that was refused once would only have to ask again.
 */
export function noteMention(memory: Memory, { operationId, status }: Shown): void {
  memory.returned.set(operationId, status);
}

/**
 * Notes a call, and gives the offer that it may take. A model that begins a response has read the answers so far, but the
 * calls of one response read none of theirs.
 */
export function noteCall(memory: Memory, beginsResponse: boolean): string | undefined {
  if (!beginsResponse) return undefined;
  for (const [operationId, status] of memory.returned) memory.shown.set(operationId, status);
  return memory.offer;
}

/**
 * The answer to one of the run's writes, with the value of its offer if it is one. An offer is for the very next write,
 * or a model that goes round in a loop would come to take it. A call that was skipped was never weighed.
 */
export function noteWrite(memory: Memory, { again, reason }: { again?: string; reason?: string }): void {
  if (reason !== 'skipped') memory.offer = again;
}

/**
 * An answer never reached the model, because its call was aborted or something replaced it. What the model had read of
 * these operations before still counts, unless it is `fresh`: one that the run had not got as an answer until now.
 */
export function noteUndelivered(memory: Memory, named: string[], fresh?: string): void {
  memory.offer = undefined;
  for (const operationId of named.filter((one) => one === fresh || !memory.shown.has(one))) {
    for (const known of [memory.own, memory.ends, memory.returned, memory.shown]) known.delete(operationId);
  }
}

/** An operation of the run's own request. */
export interface OfRequest extends Shown, CallRef {
  callerOnly: boolean;
  closedAt?: number | null;
  /** The model got something else in place of its result. */
  undelivered?: boolean | null;
}

/** Whether the model's history has the wrapped tool's own result or error for this operation. */
export function hasOwnResult(made: OfRequest, answeredCalls?: ReadonlySet<string>): boolean {
  if (!made.callerOnly || made.undelivered) return false;
  const answer = answeredWith(made, answeredCalls);
  // An error in the history of a call that succeeded came from somewhere else.
  if (made.status === 'succeeded') return answer === 'result';
  return (made.status === 'errored' || made.status === 'failed') && answer !== undefined;
}

/** A resumed run's reply also passes on what it was answered before it paused, as far as its history shows that. */
export function noteBeforePause(memory: Memory, made: OfRequest): void {
  const { operationId, status } = made;
  const seen = hasOwnResult(made, memory.answeredCalls) ? status : memory.ends.get(operationId);
  if (seen && !memory.returned.has(operationId)) noteMention(memory, { operationId, status: seen });
}
