// All that Temporal ever holds of an operation: IDs, counts and steps.

export const WORKFLOW_TYPE = 'operation';

/** Wakes the workflow. It may carry an operator's decision. */
export const RECONCILE_SIGNAL = 'reconcile';

export interface Visit {
  operationId: string;
  /** The last event seen. A ledger that lacks it was restored from a backup. */
  seen?: { seq: number; at: number; claimedAt: number };
}

export type Instruction =
  | { kind: 'execute'; attempt: number }
  | { kind: 'lookup' }
  | { kind: 'sleep'; ms: number }
  | { kind: 'wait' }
  | { kind: 'finish' };

export interface Progress {
  step: Instruction;
  seen?: Visit['seen'];
}

/** Each is safe to run any number of times, and returns the next step. */
export interface Activities {
  execute(visit: Visit, attempt: number): Promise<Progress>;
  lookup(visit: Visit): Promise<Progress>;
  /** Records signalled decisions, and whatever the passing of time has made true. */
  advance(visit: Visit, decisions: unknown[]): Promise<Progress>;
}
