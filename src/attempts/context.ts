import type { Logger } from 'pino';
import type { Action } from '../domain/action/definition';
import type { Mark } from '../domain/operation/restore';
import type { Ledger } from '../ledger/ledger';

/** What a process needs in order to take an operation's steps. */
export interface Dependencies {
  ledger: Ledger;
  actions: Map<string, Action>;
  logger: Logger;
  /** Names this process in the ledger. */
  worker: string;
  /** Keeps the ledger open until `work` ends, which may be after the step that began it has returned. */
  keepOpenUntil(work: Promise<unknown>): void;
}

/** An operation, and the last of its events that the one who drives it has seen. */
export interface Bookmark {
  operationId: string;
  seen?: Mark;
}
