import { isUnderWay, type Status } from '../operation/outcome';

export interface Shown {
  operationId: string;
  status: Status;
}

/** What one run of a model has been shown. */
export interface Memory {
  /** The operations that it made, or got as exact repeats. */
  own: Set<string>;
  /** How its own writes ended. A further write to their target needs this: see `perRequest`. */
  ends: Map<string, Status>;
  /** The wrapped tools' calls whose results are in a resumed run's history, by tool-call ID. */
  answeredCalls: Set<string>;
  /** Every outcome that it was given, which its reply can pass on to the user. */
  returned: Map<string, Status>;
}

export function emptyMemory(): Memory {
  return { own: new Set(), ends: new Map(), answeredCalls: new Set(), returned: new Map() };
}

/** `processing` counts as an outcome: it is all that a run can learn, and it tells the user not to ask again. */
const isAnOutcome = (status: Status): boolean => !isUnderWay({ status });

/** The answer to one of the run's calls: the operation that the call made, or repeated. */
export function noteAnswer(memory: Memory, shown: Shown): void {
  memory.own.add(shown.operationId);
  noteStatus(memory, shown);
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
  // A reply that said "pending" has not told the user that it happened.
  if (isAnOutcome(status)) memory.returned.set(operationId, status);
}

/** An operation of the run's own request. */
export interface OfRequest extends Shown {
  callerOnly: boolean;
  toolCallId: string | null;
}

/** A resumed run's reply also passes on what it was answered before it paused, as far as its history shows that. */
export function noteBeforePause(memory: Memory, { operationId, status, callerOnly, toolCallId }: OfRequest): void {
  const hasResult = callerOnly && status === 'succeeded' && toolCallId !== null && memory.answeredCalls.has(toolCallId);
  const seen = hasResult ? status : memory.ends.get(operationId);
  if (seen && !memory.returned.has(operationId)) noteMention(memory, { operationId, status: seen });
}
