import { randomUUID } from 'node:crypto';
import { namesOf, type Action } from '../../domain/action/definition';
import type { Commands } from '../../domain/operation/apply';
import { askRemotely } from '../../domain/operation/calls';
import type { AttemptAnswer, Command } from '../../domain/operation/commands';
import { gatesOf, type Surroundings } from '../../domain/operation/gates';
import { attemptWith } from '../../domain/operation/state';
import { mayHaveCommitted } from '../../ledger/connection/database';
import { scopeOf } from '../../ledger/limits/permits';
import type { IntactRow } from '../../ledger/operations/requests';
import { write } from '../../ledger/operations/write';
import type { Bookmark } from '../../domain/operation/restore';
import type { Context } from '../context';
import { getReady } from './readiness';
import { recordStall, recordUntilStored, type Recorded } from './record';
import type { Fenced, Ready } from './runner';

export const NOT_SENT: AttemptAnswer = {
  kind: 'no_effect',
  retryable: true,
  details: { message: 'Not sent: the ledger did not confirm the attempt in time' },
};

/** How long we try to record that nothing was sent. After that the attempt expires into doubt, which is safe. */
const NOT_SENT_PATIENCE = 120_000;

/**
 * Asks the action, and then the fence. Unless `fenced` is there, nothing may be sent. A sender in another program brings
 * its own token, with which it may ask again and get the same attempt.
 */
export async function winFence(
  context: Context,
  bookmark: Bookmark,
  row: IntactRow,
  action: Action,
  remoteToken?: string,
): Promise<{ fence: Recorded; fenced?: Fenced }> {
  const ready = await getReady(context, action, row);
  if ('why' in ready) return { fence: await recordStall(context, bookmark, row, ready, action) };

  const token = remoteToken ?? randomUUID();
  let reachedRules = false;
  const commands: Commands = (surroundings, state) => {
    reachedRules = true;
    const start = fenceCommands(context, action, ready, token, surroundings);
    return remoteToken ? askRemotely(state, token, start) : start;
  };
  const scope = scopeOf(action, row.tenant);
  const ask = (): Promise<Recorded> => write(context.ledger, row.id, commands, bookmark.seen, scope);
  let fence: Recorded;
  try {
    fence = await (scope ? context.lines.inTurn(scope, ask) : ask());
  } catch (error) {
    // Another copy of a remote sender's request may have been told to send.
    if (reachedRules && mayHaveCommitted(error) && !remoteToken)
      recordNotSent(context, bookmark, row.summary.attempts + 1, token);
    throw error;
  }
  const attempt = fence && attemptWith(fence.state, token);
  return { fence, fenced: fence && attempt && { action, row, ready, attempt, fence } };
}

export function fenceCommands(
  { worker }: Context,
  action: Action,
  ready: Ready,
  token: string,
  surroundings: Surroundings,
): Command[] {
  const gates = gatesOf(surroundings, namesOf(action));
  return [
    { type: 'adopt_policy', policy: action.policy },
    { type: 'start_attempt', token, worker, gates, ...ready.clearance },
  ];
}

/**
 * A fence whose statement failed may still have been committed. Recording that nothing was sent spares an operator the
 * doubt. A wrapped tool's call has left by then, and its operation must not stay open and hold the next.
 */
export function recordNotSent(context: Context, bookmark: Bookmark, attempt: number, token: string): void {
  const unsent: Command = { type: 'record_answer', attempt, token, writes: 0, answer: NOT_SENT };
  const recorded = recordUntilStored(context, bookmark, unsent, NOT_SENT_PATIENCE).then(async (written) => {
    if (!written?.state.policy.callerOnly || !attemptWith(written.state, token)) return;
    await recordUntilStored(context, bookmark, { type: 'end_call' }, NOT_SENT_PATIENCE);
  });
  context.lateAnswers.add(recorded);
}

/**
 * The time left to send. It is counted from before the ledger read its clock, so that a request cannot leave after its
 * recorded deadline.
 */
export function timeLeft({ attempt, fence }: Pick<Fenced, 'attempt' | 'fence'>): number {
  return attempt.deadline - fence.now - (performance.now() - fence.began);
}
