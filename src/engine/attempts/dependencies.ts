import type { Logger } from 'pino';
import type { Action, Requester } from '../../domain/action/definition';
import type { Mark } from '../../domain/operation/restore';
import type { Ledger } from '../../ledger/ledger';
import type { OperationRow } from '../../ledger/operations/read';
import type { Envelope, IntactRow } from '../../ledger/operations/requests';
import type { Lines } from '../limits/lines';

/** What a process needs in order to take an operation's steps. */
export interface Dependencies {
  ledger: Ledger;
  actions: ReadonlyMap<string, Action>;
  logger: Logger;
  lines: Lines;
  /** Names this process in the ledger. */
  worker: string;
  /** Keeps the ledger open until `work` ends, which may be after the step that began it has returned. */
  keepOpenUntil(work: Promise<unknown>): void;
}

/** An operation, and the last of its events that the workflow or the caller has seen. */
export interface Bookmark {
  operationId: string;
  seen?: Mark;
}

/** The action that may take the operation's steps here: an inline caller's, or else the worker's. */
export function actionFor({ actions }: Dependencies, row: OperationRow, inlineAction?: Action): Action | undefined {
  const action = inlineAction ?? actions.get(row.action);
  return action?.policy.callerOnly === row.summary.callerOnly ? action : undefined;
}

/** Who made the operation. Each callback gets a copy of its own, because it may change what it is given. */
export function callerOf({ tenant, envelope }: Pick<IntactRow, 'tenant' | 'envelope'>): Requester {
  const { actor, metadata } = JSON.parse(envelope) as Envelope;
  return { tenant, actor, metadata };
}
