import type { Logger } from 'pino';
import type { Action } from '../domain/action/definition';
import { OncewardError } from '../domain/errors';
import type { Ledger } from '../ledger/ledger';
import type { OperationRow } from '../ledger/operations/read';
import type { Background } from './background';
import type { Lines } from './limits/lines';
import type { Waker } from './waker';

/** What every call of one client, and every job of one worker, shares. */
export interface Context {
  ledger: Ledger;
  waker: Waker;
  taskQueue: string;
  logger: Logger;
  /** Whether calls take their operations' steps themselves. */
  inline: boolean;
  /** The actions that this process was started with, by any of their names. */
  actions: ReadonlyMap<string, Action>;
  /** Names this process in the ledger. */
  worker: string;
  lines: Lines;
  /** Work that `close` waits for. A step ends by its attempt's deadline, if the ledger answers. */
  steps: Background;
  /** Answers still to be recorded. An `execute` that ignores its deadline may never give one. */
  lateAnswers: Background;
  /** How many calls in a row have made new operations. */
  newInARow: number;
}

/** Another tenant's operation is as absent as one that never was. */
export function owned<Row extends { tenant: string }>(row: Row | undefined, ref: OperationRef): Row {
  if (row?.tenant === ref.tenant) return row;
  throw new OncewardError('not_found', `Tenant ${ref.tenant} has no operation ${ref.operationId}.`);
}

export interface OperationRef {
  tenant: string;
  operationId: string;
}

export async function find({ ledger }: Context, ref: OperationRef): Promise<OperationRow> {
  return owned(await ledger.read.byId(ref.operationId), ref);
}
