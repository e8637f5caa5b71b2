import { namesOf, type Action } from '../../domain/action/definition';
import type { Commands } from '../../domain/operation/apply';
import type { AttemptAnswer, Command } from '../../domain/operation/commands';
import { gatesOf } from '../../domain/operation/gates';
import type { Attempt } from '../../domain/operation/state';
import { wasRefused } from '../../ledger/connection/database';
import { scopeOf } from '../../ledger/limits/permits';
import type { IntactRow } from '../../ledger/operations/requests';
import { write, type Written } from '../../ledger/operations/write';
import type { Bookmark, Dependencies } from './dependencies';
import { getReady, type Ready } from './readiness';
import { recordStall, recordUntilStored, type Recorded } from './record';

export const NOT_SENT: AttemptAnswer = {
  kind: 'no_effect',
  retryable: true,
  details: { message: 'Not sent: the ledger did not confirm the attempt in time' },
};

/** How long we try to record that nothing was sent. After that the attempt expires into doubt, which is safe. */
const NOT_SENT_PATIENCE = 120_000;

/** An attempt that this process has won at the fence, and so may send. */
export interface Fenced {
  action: Action;
  row: IntactRow;
  ready: Ready;
  attempt: Attempt;
  fence: Written;
}

/** Asks the action, and then the fence. Unless `won` is there, nothing may be sent. */
export async function winFence(
  deps: Dependencies,
  bookmark: Bookmark,
  row: IntactRow,
  action: Action,
  token: string,
): Promise<{ fence: Recorded; won?: Fenced }> {
  const ready = await getReady(deps, action, row);
  if ('why' in ready) return { fence: await recordStall(deps, bookmark, row, ready, action) };

  let reachedRules = false;
  const commands = fenceCommands(deps, action, ready, token);
  const noting: Commands = (...facts) => {
    reachedRules = true;
    return commands(...facts);
  };
  const scope = scopeOf(action, row.tenant);
  const ask = (): Promise<Recorded> => write(deps.ledger, row.id, noting, bookmark.seen, scope);
  let fence: Recorded;
  try {
    fence = await (scope ? deps.lines.inTurn(scope, ask) : ask());
  } catch (error) {
    if (reachedRules && !wasRefused(error)) recordNotSent(deps, bookmark, row.summary.attempts + 1, token);
    throw error;
  }
  const attempt = fence?.state.attempts.find((candidate) => candidate.token === token);
  return { fence, won: fence && attempt && { action, row, ready, attempt, fence } };
}

export function fenceCommands(
  deps: Dependencies,
  action: Action,
  ready: Ready,
  token: string,
): Exclude<Commands, Command[]> {
  return (surroundings) => [
    { type: 'adopt_policy', policy: action.policy },
    {
      type: 'start_attempt',
      token,
      worker: deps.worker,
      gates: gatesOf(surroundings, namesOf(action)),
      ...ready.clearance,
    },
  ];
}

/**
 * A fence whose statement failed may still have been committed. Recording that nothing was sent spares an operator the
 * doubt.
 */
export function recordNotSent(deps: Dependencies, bookmark: Bookmark, attempt: number, token: string): void {
  const unsent: Command = { type: 'record_answer', attempt, token, writes: 0, answer: NOT_SENT };
  deps.keepOpenUntil(recordUntilStored(deps, bookmark, unsent, NOT_SENT_PATIENCE));
}

/**
 * The time left to send. It is counted from before the ledger read its clock, so that a request cannot leave after its
 * recorded deadline.
 */
export function timeLeft({ attempt, fence }: Pick<Fenced, 'attempt' | 'fence'>): number {
  return attempt.deadline - fence.now - (performance.now() - fence.began);
}
