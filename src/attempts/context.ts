import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Action } from '../domain/action/definition';
import type { Command } from '../domain/operation/commands';
import { messageOf } from '../domain/errors';
import type { Ledger } from '../ledger/ledger';
import { write, type Written } from '../ledger/write';
import type { Progress, Visit } from '../workflows/protocol';

export interface Dependencies {
  ledger: Ledger;
  actions: Map<string, Action>;
  logger: Logger;
  /** Names this worker in the ledger. */
  worker: string;
  /** Keeps the ledger open until `work` ends, which may be after its activity has. */
  outlive(work: Promise<unknown>): void;
}

/** What the workflow is told after a write. */
export function toProgress({ logger }: Dependencies, visit: Visit, written: Written | undefined): Progress {
  if (!written) {
    // Stays open and keeps its mark: if the same key is claimed again, that is how the restore is noticed.
    logger.error({ operationId: visit.operationId }, 'The ledger does not have this operation. Was it restored?');
    return { step: { kind: 'wait' }, seen: visit.seen };
  }
  const { step, now, seen } = written;
  return { step: step.kind === 'sleep' ? { kind: 'sleep', ms: Math.ceil(step.until - now) } : step, seen };
}

export async function drive(deps: Dependencies, visit: Visit, commands: Command[]): Promise<Progress> {
  return toProgress(deps, visit, await write(deps.ledger, visit.operationId, commands, visit.seen));
}

/** Writes what a provider said, however long the ledger takes to come back. Only the recording is ever retried. */
export async function insist(deps: Dependencies, visit: Visit, command: Command): Promise<Progress> {
  for (let delay = 100; ; delay = Math.min(delay * 2, 5000)) {
    try {
      return await drive(deps, visit, [command]);
    } catch (error) {
      deps.logger.warn({ operationId: visit.operationId, error: messageOf(error) }, 'Recording failed; trying again');
      if (isAboutTheData(error)) command = withoutDetails(command);
      await sleep(delay);
    }
  }
}

/** SQLSTATE classes 22 and 54: a value that this database will never take, as in a database that is not UTF-8. */
function isAboutTheData(error: unknown): boolean {
  return /^(22|54)/.test(String((error as { cause?: { code?: string } }).cause?.code));
}

function withoutDetails(command: Command): Command {
  const strip = <T extends object>(report: T): T => ({
    ...report,
    details: undefined,
    ...('hasResult' in report && { hasResult: undefined, resultProblem: 'unstorable' }),
  });
  if (command.type === 'record_answer') return { ...command, answer: strip(command.answer) };
  return command.type === 'record_lookup' ? { ...command, finding: strip(command.finding) } : command;
}
