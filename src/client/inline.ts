import type { Bookmark } from '../attempts/context';
import { TIMED_OUT } from '../attempts/deadline';
import { execute, sendAndRecord, type Inline } from '../attempts/execute';
import type { Won } from '../attempts/fence';
import { lookup } from '../attempts/lookup';
import { executeWhenRoom } from '../attempts/queued';
import { record, type Recorded } from '../attempts/record';
import type { Action } from '../domain/action/definition';
import { isAtRest, summarize } from '../domain/operation/outcome';
import { waitsForRoom } from '../domain/operation/stalls';
import { hasDoubt, isPacing, isProcessing, openAttempt } from '../domain/operation/state';
import { HANDOVER } from '../domain/operation/waiting';
import { wake } from '../ledger/open';
import { scopeOf } from '../ledger/permits';
import { readFull } from '../ledger/requests';
import type { Written } from '../ledger/write';
import type { Context } from './context';
import { readWitness, witness } from './witness';

/** One call's hold on an operation. */
export interface InlineCall {
  operationId: string;
  action: Action;
  /** When the call stops waiting, on the monotonic clock. No step begins after it. */
  until: number;
  /** Whether this call made the operation. */
  isNew: boolean;
  /** The first attempt, if it was won together with the claim. */
  won?: Won;
  /** Says that the caller wants no further step. */
  isOver?(): boolean;
  /** Says that the caller does not wait out the pause that follows this write. */
  leavesAfter?(written: Written): Promise<boolean>;
}

/** Takes an operation's steps in this process, as a worker would, and leaves to workers whatever is still open. */
export async function takeSteps(context: Context, call: InlineCall): Promise<Recorded> {
  const { deps, ledger, workflows } = context;
  const { operationId, action, isNew, won } = call;
  const { callerOnly } = action.policy;

  const earlier = isNew ? undefined : await readWitness(context, operationId);
  let hasWorkflow = earlier?.exists ?? false;
  const inline: Required<Inline> = {
    action,
    async maySend(attempt) {
      const consulted = hasWorkflow;
      hasWorkflow = workflows.enabled;
      return witness(context, attempt, consulted);
    },
  };

  const start: Bookmark = { operationId, seen: earlier?.exists ? earlier.seen : undefined };
  let recorded = won
    ? await sendAndRecord(deps, won, inline)
    : await record(deps, start, callerOnly ? [{ type: 'resume_call' }] : []);
  let steps = 0;
  const mustTry = (written: Written): boolean => !won && steps === 0 && isOwed(call, written);
  while (recorded && (mustTry(recorded) || goesOn(call, recorded))) {
    if (recorded.step.kind === 'sleep' && (await call.leavesAfter?.(recorded))) break;
    recorded = await takeStep(context, call, inline, recorded);
    steps++;
  }
  if (!recorded) return undefined;

  if (callerOnly && !recorded.state.closed) {
    recorded = await record(deps, { operationId, seen: recorded.seen }, [{ type: 'end_call' }]);
  }
  // The sweeper starts or wakes the workflow of what is open. That of a first attempt ends by itself, at the deadline.
  if (!recorded?.state.closed) await wake(ledger.database, [operationId]);
  else if (hasWorkflow && !(won && steps === 0)) void workflows.bestEffort(workflows.signal(operationId));
  return recorded;
}

/**
 * Nobody else would ever make a caller-only attempt, so the one that is due is begun however short the wait. And with no
 * worker, only a call that is made again can ask how a processing object has ended.
 */
function isOwed({ action }: InlineCall, { state, step }: Written): boolean {
  return step.kind === 'execute' ? action.policy.callerOnly === true : step.kind === 'lookup' && isProcessing(state);
}

function goesOn({ action, until, isOver }: InlineCall, { state, step, now }: Written): boolean {
  if (isAtRest(summarize(state)) || performance.now() >= until || isOver?.()) return false;
  if (!action.policy.callerOnly || openAttempt(state)) return true;
  // Nobody else will take its next step, so a call that cannot either ends now and says so.
  const inTime = step.kind !== 'sleep' || step.until - now < until - performance.now();
  return inTime && (state.stalled === undefined || isPacing(state.stalled.why) || step.kind !== 'sleep');
}

async function takeStep(
  { deps, ledger }: Context,
  call: InlineCall,
  inline: Required<Inline>,
  last: Written,
): Promise<Recorded> {
  const { operationId } = call;
  const { state, step, now, seen } = last;
  const bookmark = { operationId, seen };
  if (step.kind === 'execute' || step.kind === 'lookup') {
    const row = await readFull(ledger.database, operationId);
    if (!row) return undefined;
    return step.kind === 'execute'
      ? execute(deps, bookmark, row, step.attempt, inline)
      : lookup(deps, bookmark, row, call.action);
  }

  // A worker or another caller may settle it meanwhile.
  const pause = Math.min(step.kind === 'sleep' ? step.until - now : Infinity, call.until - performance.now());
  if (waitsForRoom(state, now)) {
    // A call that may leave is asked again whether it does.
    const giveUp = ledger.waiters.untilAtRest(
      operationId,
      Math.ceil(call.leavesAfter ? Math.min(pause, HANDOVER) : pause),
    );
    const since = hasDoubt(state) ? 0 : seen.at;
    const place = { scope: scopeOf(call.action, last.snapshot.tenant), since, giveUp };
    const recorded = await executeWhenRoom(deps, bookmark, place, inline);
    if (recorded !== TIMED_OUT) return recorded;
  } else {
    await ledger.waiters.untilAtRest(operationId, Math.ceil(pause));
  }
  return ledger.waiters.closed ? undefined : record(deps, bookmark);
}
