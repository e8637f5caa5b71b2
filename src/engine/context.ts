import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import type { Client as TemporalClient } from '@temporalio/client';
import type { Logger } from 'pino';
import type { Dependencies } from './attempts/dependencies';
import { Lines } from './limits/lines';
import type { Action } from '../domain/action/definition';
import { OncewardError } from '../domain/errors';
import { Ledger } from '../ledger/ledger';
import type { OperationRow } from '../ledger/operations/read';
import { Background } from './background';
import type { Settings } from '../client/settings';
import { Workflows } from '../client/temporal/workflows';

/** What every call of one client shares. */
export interface Context {
  ledger: Ledger;
  workflows: Workflows;
  taskQueue: string;
  logger: Logger;
  /** Whether calls take their operations' steps themselves. */
  inline: boolean;
  /** The actions that this process was started with, by any of their names. */
  actions: ReadonlyMap<string, Action>;
  deps: Dependencies;
  /** Inline steps. Each ends by its attempt's deadline, if the ledger answers. */
  steps: Background;
  /** Answers still to be recorded. An `execute` that ignores its deadline may never give one. */
  lateAnswers: Background;
  /** How many calls in a row have made new operations. */
  newInARow: number;
}

export async function openContext(
  settings: Settings,
  workersClient?: TemporalClient,
  actions: Context['actions'] = new Map(),
): Promise<Context> {
  const ledger = await Ledger.open(settings);
  const { taskQueue = ledger.defaultQueue, logger, inline } = settings;
  const [steps, lateAnswers] = [new Background(), new Background()];
  const worker = `${process.pid}@${hostname()}/${randomBytes(3).toString('hex')}`;
  const lines = new Lines(ledger.database);
  const deps: Dependencies = { ledger, actions, logger, lines, worker, keepOpenUntil: (work) => lateAnswers.add(work) };
  const workflows = new Workflows(settings, workersClient);
  return { ledger, workflows, taskQueue, logger, inline, actions, deps, steps, lateAnswers, newInARow: 0 };
}

/** Ends every wait, and resolves once the requests in flight are recorded. */
export async function closeContext({ ledger, workflows, steps, lateAnswers }: Context): Promise<void> {
  ledger.waiters.close();
  await steps.ended();
  await workflows.close();
  // An `execute` that ignores its deadline must not hold up the stop, but its answer is still recorded.
  const wasIdle = lateAnswers.isIdle;
  const closed = lateAnswers.ended().then(() => ledger.close());
  await (wasIdle ? closed : ledger.evidence.flush());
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
