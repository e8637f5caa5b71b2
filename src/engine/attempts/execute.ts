import { randomUUID } from 'node:crypto';
import type { Action } from '../../domain/action/definition';
import type { AttemptAnswer, Command, CommandOf } from '../../domain/operation/commands';
import { isAtRest } from '../../domain/operation/outcome';
import { isIntact, type FullRow } from '../../ledger/operations/requests';
import { writeSuccess } from '../../ledger/operations/write';
import { actionFor, callerOf, type Bookmark, type Dependencies } from './dependencies';
import { TIMED_OUT, within } from '../deadline';
import { NOT_SENT, timeLeft, winFence, type Fenced } from './fence';
import { observe } from './observe';
import { watch, type Wire } from '../wire/outgoing';
import { afterDeadline } from './overrun';
import { holdPermit, returnPermit, shareRetryAfter, type HeldPermit } from '../limits/permit';
import { record, recordStall, recordUntilStored, type Recorded } from './record';
import { send } from './send';
import { reportIfSlow, type OnUnrecorded } from './unrecorded';

/** What an inline caller brings to a step. */
export interface Inline {
  action: Action;
  /** Runs between the fence and the send. Unless it says yes, nothing is sent. */
  maySend?(won: Fenced): Promise<boolean>;
  onUnrecorded?: OnUnrecorded;
}

/** Makes the next attempt, if the ledger allows one. `expected` is its number when the step was planned. */
export async function execute(
  deps: Dependencies,
  bookmark: Bookmark,
  row: FullRow,
  expected: number,
  inline?: Inline,
): Promise<Recorded> {
  const alreadyMade = row.summary.attempts >= expected;
  if (alreadyMade) noteLostFence(deps, row, expected);
  if (isAtRest(row.summary)) return record(deps, bookmark);
  if (!isIntact(row)) return recordStall(deps, bookmark, row, { why: 'erased' });

  const action = actionFor(deps, row, inline?.action);
  if (!action) return recordStall(deps, bookmark, row, { why: 'unknown_action' });

  const { fence, won } = await winFence(deps, bookmark, row, action, randomUUID());
  if (won) return sendAndRecord(deps, won, inline);
  if (fence && !alreadyMade && fence.state.attempts.length > row.summary.attempts) noteLostFence(deps, row, expected);
  return fence;
}

/** Sends the one request that the fence has allowed, and records what comes of it. */
export async function sendAndRecord(deps: Dependencies, won: Fenced, inline?: Inline): Promise<Recorded> {
  const { action, row, ready, attempt, fence } = won;
  const { id: operationId } = row;
  const { number, token } = attempt;
  const bookmark: Bookmark = { operationId, seen: fence.seen };
  const recordAnswer = (answer: AttemptAnswer, wire?: Wire, permit?: HeldPermit): Promise<Recorded> => {
    const command: Command = { type: 'record_answer', attempt: number, token, ...sentOn(wire, action), answer };
    const recording = storeAnswer(deps, won, command, permit);
    return reportIfSlow(deps, recording, { last: fence, command, onUnrecorded: inline?.onUnrecorded });
  };

  const maySend = !inline?.maySend || (await inline.maySend(won));
  const left = timeLeft(won);
  if (!maySend || left <= 0) {
    if (fence.permit) await returnPermit(deps, fence.permit);
    return recordAnswer(NOT_SENT);
  }

  const context = {
    idempotencyKey: attempt.key,
    operationId,
    attempt: number,
    prepared: ready.prepared,
    ...callerOf(row),
  };
  const permit = fence.permit && holdPermit(deps, fence.permit, left);
  let answer!: Promise<[AttemptAnswer, Wire]>;
  let recorded!: Promise<Recorded>;
  const answered = await within(left, (abort) => {
    answer = watch(
      withSignal({ idempotencyKey: attempt.key, operationId, attempt: number }, abort),
      {
        hasKeys: fence.state.policy.contract.keyRetention > 0,
        harmless: action.harmless,
        onLeave: permit?.noteLeaving,
      },
      () => observe(deps, { row, attempt: number }, () => send(action, ready.payload, withSignal(context, abort))),
    );
    // However late the answer comes, it is recorded.
    recorded = answer.then(([reply, wire]) => recordAnswer(reply, wire, permit));
    deps.keepOpenUntil(recorded);
    return answer;
  });
  return answered === TIMED_OUT ? afterDeadline(deps, bookmark, token, { answer, recorded }) : recorded;
}

async function storeAnswer(
  deps: Dependencies,
  { action, row, fence }: Fenced,
  command: CommandOf<'record_answer'>,
  permit?: HeldPermit,
): Promise<Recorded> {
  const { answer } = command;
  // Before the slot is free, or the next in line would be sent into the same refusal.
  if (answer.kind !== 'success' && answer.retryAfter)
    await shareRetryAfter(deps, action, row.tenant, answer.retryAfter);
  const store = async (): Promise<Recorded> => {
    // Whatever stops this shortcut is met again, and waited out, by the full write.
    const written =
      answer.kind === 'success' && (await writeSuccess(deps.ledger, fence, command).catch(() => undefined));
    return written || recordUntilStored(deps, { operationId: row.id, seen: fence.seen }, command);
  };
  const [written] = await Promise.all([store(), permit?.release()]);
  return written;
}

/** What the ledger keeps of an attempt's requests. An action's receipt names its own, so they are kept only to show a resend. */
function sentOn(wire: Wire | undefined, { policy }: Action): Pick<CommandOf<'record_answer'>, 'writes' | 'requests'> {
  const requests = wire && (policy.callerOnly || wire.stoppedResend) ? wire.kept() : [];
  return { writes: wire?.mostSends ?? 0, requests: requests.length > 0 ? requests : undefined };
}

/** A signal is costly to make, and most wrapped tools never read theirs. */
function withSignal<Fields extends object>(fields: Fields, abort: { signal: AbortSignal }): Fields & typeof abort {
  return {
    get signal(): AbortSignal {
      return abort.signal;
    },
    // A wrapper may put its own in the context's place.
    set signal(signal: AbortSignal) {
      abort = { signal };
    },
    ...fields,
  };
}

/** Evidence for `explain`: two executions went for one attempt. */
function noteLostFence({ ledger }: Dependencies, { id, action }: FullRow, attempt: number): void {
  ledger.emit('sighting', { operationId: id, action, kind: 'fence_lost', ref: String(attempt) });
}
