import type { Action } from '../../domain/action/definition';
import type { AttemptAnswer, Command, CommandOf } from '../../domain/operation/commands';
import { writeEnding } from '../../ledger/operations/write';
import type { Bookmark } from '../../domain/operation/restore';
import type { Context } from '../context';
import { callerOf, type Fenced, type Runner } from './runner';
import { TIMED_OUT, within } from '../deadline';
import { NOT_SENT, timeLeft } from './fence';
import { observe } from './observe';
import { watch, type Wire } from '../wire/outgoing';
import { afterDeadline } from './overrun';
import { holdPermit, returnPermit, shareRetryAfter, type HeldPermit } from '../limits/permit';
import { recordUntilStored, reportIfSlow, type Recorded } from './record';
import { send } from './send';

/** Sends the one request that the fence has allowed, and records what comes of it. */
export async function sendAndRecord(context: Context, fenced: Fenced, runner: Runner): Promise<Recorded> {
  const { action, row, ready, attempt, fence } = fenced;
  const { id: operationId } = row;
  const { number, token } = attempt;
  const bookmark: Bookmark = { operationId, seen: fence.seen };
  const recordAnswer = (answer: AttemptAnswer, wire?: Wire, permit?: HeldPermit): Promise<Recorded> => {
    const command: Command = { type: 'record_answer', attempt: number, token, ...sentOn(wire, action), answer };
    const recording = storeAnswer(context, fenced, command, permit);
    return reportIfSlow(context, runner, recording, fence, command);
  };

  const maySend = !runner.maySend || (await runner.maySend(fenced));
  const left = timeLeft(fenced);
  if (!maySend || left <= 0) {
    if (fence.permit) await returnPermit(context, fence.permit);
    return recordAnswer(NOT_SENT);
  }

  const given = {
    idempotencyKey: attempt.key,
    operationId,
    attempt: number,
    prepared: ready.prepared,
    ...callerOf(row),
  };
  const permit = fence.permit && holdPermit(context, fence.permit, left);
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
      () => observe(context, { row, attempt: number }, () => send(action, ready.payload, withSignal(given, abort))),
    );
    // However late the answer comes, it is recorded.
    recorded = answer.then(([reply, wire]) => recordAnswer(reply, wire, permit));
    context.lateAnswers.add(recorded);
    return answer;
  });
  return answered === TIMED_OUT ? afterDeadline(context, bookmark, token, { answer, recorded }) : recorded;
}

async function storeAnswer(
  context: Context,
  { action, row, fence }: Fenced,
  command: CommandOf<'record_answer'>,
  permit?: HeldPermit,
): Promise<Recorded> {
  const { answer } = command;
  // Before the slot is free, or the next in line would be sent into the same refusal.
  if (answer.kind !== 'success' && answer.retryAfter)
    await shareRetryAfter(context, action, row.tenant, answer.retryAfter);
  const store = async (): Promise<Recorded> => {
    // Whatever stops this shortcut is met again, and waited out, by the full write.
    const ends = answer.kind === 'success' || answer.kind === 'errored';
    const written = ends && (await writeEnding(context.ledger, fence, command).catch(() => undefined));
    return written || recordUntilStored(context, { operationId: row.id, seen: fence.seen }, command);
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
