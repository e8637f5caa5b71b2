import type { Client as TemporalClient } from '@temporalio/client';
import type { Logger } from 'pino';
import { OncewardError } from '../domain/errors';
import { isAtRest } from '../domain/operation/outcome';
import { Ledger } from '../ledger/ledger';
import type { OperationRow } from '../ledger/read';
import type { Settings } from './settings';
import { Workflows } from './workflows';

/** What every call of one client shares. */
export interface Context {
  ledger: Ledger;
  workflows: Workflows;
  taskQueue: string;
  logger: Logger;
}

export async function openContext(settings: Settings, workersClient?: TemporalClient): Promise<Context> {
  const ledger = await Ledger.open(settings);
  const { taskQueue = ledger.defaultQueue, logger } = settings;
  return { ledger, workflows: new Workflows(settings, workersClient), taskQueue, logger };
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
export async function awaitRest({ ledger }: Context, row: OperationRow, wait: number): Promise<OperationRow> {
  if (wait === 0 || isAtRest(row.summary)) return row;
  await ledger.waiters.untilAtRest(row.id, wait);
  // The operation was accepted. If the ledger has gone away since, "it may have happened" is still true.
  return (await ledger.read.byId(row.id).catch(() => undefined)) ?? row;
}
