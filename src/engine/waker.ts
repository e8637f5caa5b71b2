import type { Bookmark, Remembered } from '../domain/operation/restore';

/**
 * Who wakes an operation once its caller has left. No method throws, and none waits for long: the operation is in the
 * ledger already, with the time at which it is due, so a worker makes up for any call that fails.
 */
export interface Waker {
  readonly usesTemporal: boolean;
  /** What the operation's workflow has seen. */
  recall(operationId: string, wait?: number): Promise<Remembered>;
  /** Has a worker take up a new operation. */
  start(operationId: string, taskQueue: string): Promise<void>;
  /** Starts the workflow of an attempt that this process is about to send. Returns whether one was there already. */
  startForAttempt(bookmark: Bookmark, taskQueue: string, untilDeadline: number): Promise<boolean>;
  /** Tells a workflow that is there of an attempt that this process is about to send. */
  noteAttempt(bookmark: Bookmark): Promise<void>;
  /** Has the workflow read the ledger, unless it waits for a caller's attempt. */
  signal(operationId: string): Promise<void>;
  /** Has the workflow read the ledger now, and starts it if need be. */
  wake(operationId: string, taskQueue: string): Promise<void>;
  /** Ends the workflow of an operation that its caller has closed. */
  dismiss(bookmark: Bookmark): Promise<void>;
  close(): Promise<void>;
}

const nothing = async (): Promise<void> => {};

/** With no Temporal there is nobody to tell or to ask: workers go by the ledger's due times alone. */
export const LEDGER_WAKER: Waker = {
  usesTemporal: false,
  recall: async () => ({ workflow: 'absent' }),
  start: nothing,
  startForAttempt: async () => false,
  noteAttempt: nothing,
  signal: nothing,
  wake: nothing,
  dismiss: nothing,
  close: nothing,
};
