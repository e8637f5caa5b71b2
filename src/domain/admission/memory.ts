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
  /** The same for a resumed run's wrapped tools, by tool-call ID. */
  answeredCalls: Set<string>;
  /** Every outcome that it was given, which its reply can pass on to the user. */
  returned: Map<string, Status>;
}

export function emptyMemory(): Memory {
  return { own: new Set(), ends: new Map(), answeredCalls: new Set(), returned: new Map() };
}

/** "The provider has accepted it" is as much as a run can know, and tells the user not to ask again. */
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
 * An operation named in a refusal. The user can be told of it, but it gives no leave for a further write: a regenerated
 * run that was refused once would only have to ask again.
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
