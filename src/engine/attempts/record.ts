import { setTimeout as sleep } from 'node:timers/promises';
import { namesOf, type Action } from '../../domain/action/definition';
import { messageOf } from '../../domain/errors';
import { applyCommands, type Commands } from '../../domain/operation/apply';
import type { Command, CommandOf } from '../../domain/operation/commands';
import { gatesOf } from '../../domain/operation/gates';
import { sqlState } from '../../ledger/connection/database';
import type { FullRow } from '../../ledger/operations/requests';
import { write, type Written } from '../../ledger/operations/write';
import type { Bookmark } from '../../domain/operation/restore';
import type { Context } from '../context';
import type { Runner } from './runner';

const RECORDING_PATIENCE = 3000;

/** What a step leaves in the ledger. Nothing means that the ledger does not have the operation. */
export type Recorded = Written | undefined;

/** Writes once. With no commands it records only what the passing of time has made true. */
export function record({ ledger }: Context, bookmark: Bookmark, commands: Commands = []): Promise<Recorded> {
  return write(ledger, bookmark.operationId, commands, bookmark.seen);
}

/** Why this process cannot take the step that is due. */
export type Blocked = Pick<CommandOf<'stall'>, 'why' | 'details'>;

export async function recordStall(
  context: Context,
  bookmark: Bookmark,
  row: FullRow,
  blocked: Blocked,
  action?: Action,
): Promise<Recorded> {
  if (!action && row.summary.callerOnly)
    return record(context, bookmark, [{ type: 'await_caller', silentSince: row.updatedAt }]);
  const noWorkerHasAction = !action && row.noWorker === true;
  return record(context, bookmark, (surroundings) => {
    const gates = gatesOf(surroundings, action ? namesOf(action) : [row.action]);
    const stall: Command = { type: 'stall', ...blocked, gates, noWorkerHasAction };
    return action ? [{ type: 'adopt_policy', policy: action.policy }, stall] : [stall];
  });
}

/**
 * Records a provider's answer, however long the ledger takes to come back. Only the recording is retried, never the
 * request. For a record that is not essential, `patience` sets how long to try.
 */
export async function recordUntilStored(
  context: Context,
  bookmark: Bookmark,
  command: Command,
  patience = Infinity,
): Promise<Recorded> {
  const { operationId } = bookmark;
  const giveUpAt = performance.now() + patience;
  for (let delay = 100; ; delay = Math.min(delay * 2, 5000)) {
    try {
      return await record(context, bookmark, [command]);
    } catch (error) {
      if (performance.now() > giveUpAt) return undefined;
      context.logger.warn({ operationId, error: messageOf(error) }, 'Recording failed; trying again');
      if (isAboutTheData(error)) command = withoutDetails(command);
      await sleep(delay);
    }
  }
}

/**
 * What a provider has said is true whether or not the ledger can be told, and a caller may be waiting for it. `last` is
 * the write that came before the request.
 */
export function reportIfSlow<T>(
  { ledger }: Context,
  { onUnrecorded }: Runner,
  recording: Promise<T>,
  last: Written,
  command: Command,
): Promise<T> {
  if (!onUnrecorded) return recording;
  const timer = setTimeout(() => {
    onUnrecorded(applyCommands({ ...last.snapshot, now: Math.max(last.now, ledger.clock.now()) }, [command]));
  }, RECORDING_PATIENCE);
  return recording.finally(() => clearTimeout(timer));
}

/** SQLSTATE classes 22 and 54: a value that this database will never take, as in a database that is not UTF-8. */
function isAboutTheData(error: unknown): boolean {
  return /^(22|54)/.test(sqlState(error) ?? '');
}

function withoutDetails(command: Command): Command {
  const strip = <T extends object>(report: T): T => ({
    ...report,
    details: undefined,
    ...('reason' in report && { reason: 'it could not be stored' }),
    ...('hasResult' in report && { hasResult: undefined, resultProblem: 'unstorable' }),
  });
  if (command.type === 'record_answer') return { ...command, answer: strip(command.answer) };
  return command.type === 'record_lookup' ? { ...command, finding: strip(command.finding) } : command;
}
