// All that Temporal ever holds of an operation: IDs, counts and steps.
import type { Bookmark, Mark } from '../domain/operation/restore';

export type { Bookmark };

export const WORKFLOW_TYPE = 'operation';

/** Wakes the workflow. It may carry an operator's decision. */
export const RECONCILE_SIGNAL = 'reconcile';

/** Carries the mark of an attempt that an inline caller is about to send, so that the workflow remembers it. */
export const ATTEMPT_SIGNAL = 'attempt';

/** What the workflow's own steps saw last, or what an inline caller has told it since. */
export function laterMark(own: Mark | undefined, told: Mark | undefined): Mark | undefined {
  return told && told.at > (own?.at ?? 0) ? told : own;
}

export type Instruction =
  | { kind: 'execute'; attempt: number }
  | { kind: 'lookup' }
  | { kind: 'sleep'; ms: number }
  | { kind: 'wait' }
  | { kind: 'finish' };

export interface Progress {
  step: Instruction;
  seen?: Mark;
}

/** Each is safe to run any number of times, and returns the next step. */
export interface Activities {
  execute(bookmark: Bookmark, attempt: number): Promise<Progress>;
  lookup(bookmark: Bookmark): Promise<Progress>;
  /** Records signalled decisions, and whatever the passing of time has made true. */
  advance(bookmark: Bookmark, decisions: unknown[]): Promise<Progress>;
}
