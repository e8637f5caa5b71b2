import { randomUUID } from 'node:crypto';
import { namesOf, type Action } from '../domain/action/definition';
import type { AttemptAnswer, Command } from '../domain/operation/commands';
import { gatesOf } from '../domain/operation/gates';
import { isAtRest } from '../domain/operation/outcome';
import type { Attempt } from '../domain/operation/state';
import { isIntact, type FullRow, type IntactRow } from '../ledger/requests';
import type { Written } from '../ledger/write';
import type { Bookmark, Dependencies } from './context';
import { TIMED_OUT, within } from './deadline';
import { observe } from './observe';
import { countWrites } from './outgoing';
import { afterDeadline } from './overrun';
import { getReady, type Ready } from './readiness';
import { record, recordStall, recordUntilStored, type Recorded } from './record';
import { send } from './send';

const NOT_SENT: AttemptAnswer = {
  kind: 'no_effect',
  retryable: true,
  details: { message: 'Not sent: the ledger did not confirm the attempt in time' },
};

/** How long the ledger has to come back and hear that. After it, the attempt expires into doubt, which is safe. */
const NOT_SENT_PATIENCE = 120_000;

/** An attempt that this process has won at the fence, and so may send. */
interface Won {
  action: Action;
  row: IntactRow;
  ready: Ready;
  attempt: Attempt;
  fence: Written;
}

/** Makes the next attempt, if the ledger allows one. `expected` is its number when the step was planned. */
export async function execute(
  deps: Dependencies,
  bookmark: Bookmark,
  row: FullRow,
  expected: number,
): Promise<Recorded> {
  const alreadyMade = row.summary.attempts >= expected;
  if (alreadyMade) noteLostFence(deps, row, expected);
  if (isAtRest(row.summary)) return record(deps, bookmark);
  if (!isIntact(row)) return recordStall(deps, bookmark, row, { why: 'erased' });

  const action = deps.actions.get(row.action);
  if (!action) return recordStall(deps, bookmark, row, { why: 'unknown_action' });
  const ready = await getReady(deps, action, row);
  if ('why' in ready) return recordStall(deps, bookmark, row, ready);

  const token = randomUUID();
  const fence = await askForFence(deps, bookmark, { action, ready, token, attempt: row.summary.attempts + 1 });
  if (!fence) return undefined;

  const attempt = fence.state.attempts.find((candidate) => candidate.token === token);
  if (attempt) return sendAndRecord(deps, { action, row, ready, attempt, fence });
  if (!alreadyMade && fence.state.attempts.length > row.summary.attempts) noteLostFence(deps, row, expected);
  return fence;
}

async function askForFence(
  deps: Dependencies,
  bookmark: Bookmark,
  { action, ready, token, attempt }: { action: Action; ready: Ready; token: string; attempt: number },
): Promise<Recorded> {
  let reachedRules = false;
  try {
    return await record(deps, bookmark, (surroundings) => {
      reachedRules = true;
      const gates = gatesOf(surroundings, namesOf(action));
      return [
        { type: 'adopt_policy', policy: action.policy },
        { type: 'start_attempt', token, worker: deps.worker, gates, ...ready.clearance },
      ];
    });
  } catch (error) {
    // The commit may have landed unacknowledged. Nothing was sent, and saying so spares an operator the doubt.
    // A ledger that is down or read-only fails earlier, and then there is nothing to take back.
    if (reachedRules) {
      const unsent: Command = { type: 'record_answer', attempt, token, writes: 0, answer: NOT_SENT };
      deps.keepOpenUntil(recordUntilStored(deps, bookmark, unsent, NOT_SENT_PATIENCE));
    }
    throw error;
  }
}

async function sendAndRecord(deps: Dependencies, { action, row, ready, attempt, fence }: Won): Promise<Recorded> {
  const { id: operationId, tenant } = row;
  const { number, token } = attempt;
  const bookmark: Bookmark = { operationId, seen: fence.seen };
  const recordAnswer = (answer: AttemptAnswer, writes: number): Promise<Recorded> =>
    recordUntilStored(deps, bookmark, { type: 'record_answer', attempt: number, token, writes, answer });

  // Counted from before the ledger read its clock, so the request cannot leave after the deadline that it recorded.
  const timeLeft = attempt.deadline - attempt.startedAt - (performance.now() - fence.began);
  if (timeLeft <= 0) return recordAnswer(NOT_SENT, 0);

  const context = { idempotencyKey: attempt.key, operationId, tenant, attempt: number, prepared: ready.prepared };
  let answer!: Promise<[AttemptAnswer, number]>;
  let recorded!: Promise<Recorded>;
  const answered = await within(timeLeft, (signal) => {
    answer = countWrites(() =>
      observe(deps, { row, attempt: number }, () => send(action, ready.payload, { ...context, signal })),
    );
    // However late the answer comes, it is recorded.
    recorded = answer.then((reply) => recordAnswer(...reply));
    deps.keepOpenUntil(recorded);
    return answer;
  });
  return answered === TIMED_OUT ? afterDeadline(deps, bookmark, token, { answer, recorded }) : recorded;
}

/** Evidence for `explain`: two executions went for one attempt. */
function noteLostFence({ ledger }: Dependencies, { id, action }: FullRow, attempt: number): void {
  ledger.emit('sighting', { operationId: id, action, kind: 'fence_lost', ref: String(attempt) });
}
