import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../domain/errors';
import type { Commands } from '../domain/operation/apply';
import type { Command } from '../domain/operation/commands';
import { sqlState } from '../ledger/database';
import { write, type Written } from '../ledger/write';
import type { Bookmark, Dependencies } from './context';

/** What a step leaves in the ledger. Nothing means that the ledger does not have the operation. */
export type Recorded = Written | undefined;

/** Writes once. With no commands it records only what the passing of time has made true. */
export function record({ ledger }: Dependencies, bookmark: Bookmark, commands: Commands = []): Promise<Recorded> {
  return write(ledger, bookmark.operationId, commands, bookmark.seen);
}

/** Writes what a provider said, however long the ledger takes to come back. Only the recording is ever retried. */
export async function recordUntilStored(deps: Dependencies, bookmark: Bookmark, command: Command): Promise<Recorded> {
  const { operationId } = bookmark;
  for (let delay = 100; ; delay = Math.min(delay * 2, 5000)) {
    try {
      return await record(deps, bookmark, [command]);
    } catch (error) {
      deps.logger.warn({ operationId, error: messageOf(error) }, 'Recording failed; trying again');
      if (isAboutTheData(error)) command = withoutDetails(command);
      await sleep(delay);
    }
  }
}

/** SQLSTATE classes 22 and 54: a value that this database will never take, as in a database that is not UTF-8. */
function isAboutTheData(error: unknown): boolean {
  return /^(22|54)/.test(sqlState(error) ?? '');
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
