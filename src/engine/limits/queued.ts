import { waitsForRoom } from '../../domain/operation/stalls';
import type { LimitScope } from '../../ledger/limits/permits';
import { readFull } from '../../ledger/operations/requests';
import type { Bookmark, Dependencies } from '../attempts/dependencies';
import { TIMED_OUT } from '../deadline';
import { execute, type Inline } from '../attempts/execute';
import type { Fenced } from '../attempts/fence';
import { record, type Recorded } from '../attempts/record';

/** An operation's place in this process's line. */
export interface PlaceInLine {
  /** Missing if a deploy has removed the limit since the operation began to wait. */
  scope?: LimitScope;
  since: number;
  giveUp: Promise<unknown>;
}

/** Waits in line with an operation that its limit has turned back, and makes its attempt once there is room. */
export async function executeWhenRoom(
  deps: Dependencies,
  bookmark: Bookmark,
  { scope, since, giveUp }: PlaceInLine,
  inline: Inline,
): Promise<Recorded | typeof TIMED_OUT> {
  for (;;) {
    const next = scope ? await deps.lines.untilRoom(scope, since, giveUp) : () => {};
    if (!next) return TIMED_OUT;
    const maySend = async (won: Fenced): Promise<boolean> => {
      next();
      return !inline.maySend || inline.maySend(won);
    };

    try {
      const row = await readFull(deps.ledger.database, bookmark.operationId);
      // Another process has moved it meanwhile.
      if (row?.summary.cause !== 'limit') return await record(deps, bookmark);
      const recorded = await execute(deps, bookmark, row, row.summary.attempts + 1, { ...inline, maySend });
      if (!scope || !recorded || !waitsForRoom(recorded.state, recorded.now)) return recorded;
    } finally {
      next();
    }
  }
}
