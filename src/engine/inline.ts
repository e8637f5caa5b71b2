import type { Bookmark } from './attempts/dependencies';
import { TIMED_OUT } from './deadline';
import { execute, sendAndRecord, type Inline } from './attempts/execute';
import type { Fenced } from './attempts/fence';
import { lookup } from './attempts/lookup';
import { executeWhenRoom } from './limits/queued';
import { record, type Recorded } from './attempts/record';
import type { OnUnrecorded } from './attempts/unrecorded';
import type { Action } from '../domain/action/definition';
import { isAtRest, summarize } from '../domain/operation/outcome';
import { waitsForRoom } from '../domain/operation/stalls';
import { hasDoubt, isPacing, isProcessing, openAttempt } from '../domain/operation/state';
import { HANDOVER } from '../domain/operation/waiting';
import { scopeOf } from '../ledger/limits/permits';
import { readFull } from '../ledger/operations/requests';
import type { Written } from '../ledger/operations/write';
import type { Context } from './context';
import { handOver, readWitness, witness } from './workflow-checks';

/** One call that takes the steps of an operation. */
export interface InlineCall {
  operationId: string;
  action: Action;
  /** When the call stops waiting, on the monotonic clock. No step begins after it. */
  until: number;
  /** Whether this call made the operation. */
  isNew: boolean;
  /** The first attempt, if it was won together with the claim. */
  won?: Fenced;
  /** Whether the caller wants no further step. */
  isOver?(): boolean;
  /** Whether the caller leaves in place of waiting out the pause that follows this write. */
  leavesAfter?(written: Written): Promise<boolean>;
  onUnrecorded: OnUnrecorded;
}

/** Takes an operation's steps in this process, as a worker would, and leaves to workers whatever is still open. */
export async function takeSteps(context: Context, call: InlineCall): Promise<Recorded> {
  const { deps, workflows } = context;
  const { operationId, action, isNew, won, onUnrecorded } = call;
  const { callerOnly } = action.policy;

  const earlier = isNew ? undefined : await readWitness(context, operationId);
  let hasWorkflow = earlier?.exists ?? false;
  const inline: Inline = {
    action,
    onUnrecorded,
    async maySend(attempt) {
      const consulted = hasWorkflow;
      hasWorkflow = workflows.enabled;
      return witness(context, attempt, consulted);
    },
  };

  const start: Bookmark = { operationId, seen: earlier?.seen };
  let recorded = won
    ? await sendAndRecord(deps, won, inline)
    : await record(deps, start, callerOnly ? [{ type: 'resume_call' }] : []);
  let steps = 0;
  const mustTry = (written: Written): boolean => !won && steps === 0 && mustBeginStep(call, written);
  while (recorded && (mustTry(recorded) || shouldContinue(call, recorded))) {
    if (recorded.step.kind === 'sleep' && (await call.leavesAfter?.(recorded))) break;
    recorded = await takeStep(context, call, inline, recorded);
    steps++;
  }
  if (!recorded) return undefined;

  if (callerOnly && !recorded.state.closed) {
    recorded = await record(deps, { operationId, seen: recorded.seen }, [{ type: 'end_call' }]);
  }
  return recorded && handOver(context, recorded);
}

/**
 * Whether a step must be begun however short the call's wait is. Nobody else can make a caller-only attempt, and with
 * no worker, nobody else looks up an object that is processing, or one for which a person has been asked.
 */
function mustBeginStep({ action }: InlineCall, { state, step }: Written): boolean {
  if (step.kind === 'execute') return action.policy.callerOnly === true;
  return step.kind === 'lookup' && (isProcessing(state) || state.operatorNeeded !== undefined);
}

function shouldContinue({ action, until, isOver }: InlineCall, { state, step, now }: Written): boolean {
  if (isAtRest(summarize(state)) || performance.now() >= until || isOver?.()) return false;
  if (!action.policy.callerOnly || openAttempt(state)) return true;
  // Nobody else can take the next step of a caller-only operation, so the call stays only for a pause that it can wait
  // out.
  if (step.kind !== 'sleep') return true;
  // Under a limit, the step's time is only for when nobody waits in line. Room may come at any moment before that.
  const endsAt = waitsForRoom(state, now) ? (state.stalled?.until ?? now) : step.until;
  const endsInTime = endsAt - now < until - performance.now();
  return endsInTime && (state.stalled === undefined || isPacing(state.stalled.why));
}

async function takeStep({ deps, ledger }: Context, call: InlineCall, inline: Inline, last: Written): Promise<Recorded> {
  const { operationId } = call;
  const { state, step, now, seen } = last;
  const bookmark = { operationId, seen };
  if (step.kind === 'execute' || step.kind === 'lookup') {
    const row = await readFull(ledger.database, operationId);
    if (!row) return undefined;
    return step.kind === 'execute'
      ? execute(deps, bookmark, row, step.attempt, inline)
      : lookup(deps, bookmark, row, inline);
  }

  // A worker or another caller may settle it meanwhile.
  const pause = Math.min(step.kind === 'sleep' ? step.until - now : Infinity, call.until - performance.now());
  if (waitsForRoom(state, now)) {
    // A call that may leave to a worker waits only a short while before it checks that again.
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
