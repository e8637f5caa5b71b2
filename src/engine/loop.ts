// The one loop in which anyone but a workflow moves an operation. A workflow's loop takes the same steps, as activities.
import { isDue } from '../domain/operation/next-step';
import type { Bookmark } from '../domain/operation/restore';
import { waitsForRoom } from '../domain/operation/stalls';
import { hasDoubt } from '../domain/operation/state';
import { scopeOf } from '../ledger/limits/permits';
import type { Written } from '../ledger/operations/write';
import { record, type Recorded } from './attempts/record';
import type { Runner } from './attempts/runner';
import type { Context } from './context';
import { TIMED_OUT } from './deadline';
import { executeWhenRoom } from './limits/queued';
import { takeStep } from './step';

/** For how many milliseconds a runner stays after this write. With 0 it leaves. A step that is begun is always finished. */
export type Stay = (last: Written) => number | Promise<number>;

export const bookmarkOf = ({ state, seen }: Written): Bookmark => ({ operationId: state.operationId, seen });

/** Takes step after step, and waits out the pauses between them, for as long as the runner stays. */
export async function takeSteps(context: Context, first: Recorded, runner: Runner, stay: Stay): Promise<Recorded> {
  let last = first;
  while (last) {
    const time = await stay(last);
    if (time <= 0) break;
    last = isDue(last.step)
      ? await takeStep(context, bookmarkOf(last), last.step, runner)
      : await waitOut(context, last, runner, time);
  }
  return last;
}

/** Takes the steps that are due now, and waits for none. */
export async function takeDueSteps(
  context: Context,
  bookmark: Bookmark,
  runner: Runner,
  stop?: AbortSignal,
): Promise<Recorded> {
  return takeSteps(context, await record(context, bookmark), runner, ({ step }) =>
    isDue(step) && !stop?.aborted ? Infinity : 0,
  );
}

/** Waits until the next step is due, or until another process has brought the operation to rest. */
async function waitOut(context: Context, last: Written, runner: Runner, most: number): Promise<Recorded> {
  const { waiters } = context.ledger;
  const { state, step, now, seen, snapshot } = last;
  const pause = Math.min(step.kind === 'sleep' ? step.until - now : Infinity, most);
  const over = waiters.untilAtRest(state.operationId, Math.ceil(pause));
  const action = runner.actionFor(snapshot.action);
  if (action && waitsForRoom(state, now)) {
    const place = { scope: scopeOf(action, snapshot.tenant), since: hasDoubt(state) ? 0 : seen.at, giveUp: over };
    const recorded = await executeWhenRoom(context, bookmarkOf(last), place, runner);
    if (recorded !== TIMED_OUT) return recorded;
  }
  await over;
  return waiters.closed ? undefined : record(context, bookmarkOf(last));
}
