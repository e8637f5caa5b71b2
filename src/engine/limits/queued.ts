import { waitsForRoom } from '../../domain/operation/stalls';
import type { LimitScope } from '../../ledger/limits/permits';
import { readFull } from '../../ledger/operations/requests';
import type { Bookmark } from '../../domain/operation/restore';
import type { Context } from '../context';
import { TIMED_OUT } from '../deadline';
import type { Fenced, Runner } from '../attempts/runner';
import { takeStep } from '../step';
import { record, type Recorded } from '../attempts/record';

/** An operation's place in this process's line. */
export interface PlaceInLine {
  /** Missing if a deploy has removed the limit since the operation began to wait. */
  scope?: LimitScope;
  since: number;
  giveUp: Promise<unknown>;
  /** Called when it has passed the fence, and so left the line. */
  onFenced?(): void;
}

/** Waits in line with an operation that its limit has turned back, and makes its attempt once there is room. */
export async function executeWhenRoom(
  context: Context,
  bookmark: Bookmark,
  { scope, since, giveUp, onFenced }: PlaceInLine,
  runner: Runner,
): Promise<Recorded | typeof TIMED_OUT> {
  for (;;) {
    const next = scope ? await context.lines.untilRoom(scope, since, giveUp) : () => {};
    if (!next) return TIMED_OUT;
    const maySend = async (fenced: Fenced): Promise<boolean> => {
      next();
      onFenced?.();
      return !runner.maySend || runner.maySend(fenced);
    };

    try {
      const row = await readFull(context.ledger.database, bookmark.operationId);
      // Another process has moved it meanwhile.
      if (row?.summary.cause !== 'limit') return await record(context, bookmark);
      const step = { kind: 'execute', attempt: row.summary.attempts + 1 } as const;
      const recorded = await takeStep(context, bookmark, step, { ...runner, maySend }, row);
      if (!scope || !recorded || !waitsForRoom(recorded.state, recorded.now)) return recorded;
    } finally {
      next();
    }
  }
}
