import type { Client as TemporalClient } from '@temporalio/client';
import type { Logger } from 'pino';
import type { Action } from '../domain/action/definition';
import { OncewardError } from '../domain/errors';
import { isAtRest } from '../domain/operation/outcome';
import { Ledger } from '../ledger/ledger';
import type { OperationRow } from '../ledger/read';
import { checkResult } from './result';
import type { Settings } from './settings';
import { Workflows } from './workflows';

/** What every call of one client shares. */
export interface Context {
  ledger: Ledger;
  workflows: Workflows;
  taskQueue: string;
  logger: Logger;
  /** The actions that this process was started with, by any of their names. */
  actions: ReadonlyMap<string, Action>;
}

export async function openContext(
  settings: Settings,
  workersClient?: TemporalClient,
  actions: Context['actions'] = new Map(),
): Promise<Context> {
  const ledger = await Ledger.open(settings);
  const { taskQueue = ledger.defaultQueue, logger } = settings;
  return { ledger, workflows: new Workflows(settings, workersClient), taskQueue, logger, actions };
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

/** The operation once it is closed or needs a person, or as it stands when the wait runs out. */
export async function awaitRest(
  { ledger, actions }: Context,
  row: OperationRow,
  wait: number,
  action = actions.get(row.action),
): Promise<OperationRow> {
  if (wait === 0 || isAtRest(row.summary)) return checkResult(row, action);
  await ledger.waiters.untilAtRest(row.id, wait);
  // The operation was accepted. If the ledger has gone away since, "it may have happened" is still true.
  return checkResult((await ledger.read.byId(row.id).catch(() => undefined)) ?? row, action);
}
