import { randomUUID } from 'node:crypto';
import type { Action } from '../domain/action/definition';
import type { AttemptAnswer, Command } from '../domain/operation/commands';
import { isAtRest } from '../domain/operation/outcome';
import { isIntact, readFull, type FrozenText, type FullRow } from '../ledger/requests';
import { write } from '../ledger/write';
import type { Progress, Visit } from '../workflows/protocol';
import { drive, insist, toProgress, type Dependencies } from './context';
import { TIMED_OUT, within } from './deadline';
import { observe } from './observe';
import { countWrites } from './outgoing';
import { getReady, stall } from './readiness';
import { send } from './send';

const NOT_SENT: AttemptAnswer = {
  kind: 'no_effect',
  retryable: true,
  details: { message: 'Not sent: the ledger did not confirm the attempt in time' },
};

/** Runs `attempt` now, or returns nothing to have it run later as a regular activity. */
export type Admit = (action: string, attempt: () => Promise<Progress>) => Promise<Progress> | undefined;

/** Makes the next attempt, if the ledger allows one. `expected` is its number when the step was planned. */
export async function execute(deps: Dependencies, visit: Visit, expected: number, admit: Admit): Promise<Progress> {
  const row = await readFull(deps.ledger.database, visit.operationId);
  const sighted = (action: string): void => {
    deps.ledger.emit('sighting', { operationId: visit.operationId, action, kind: 'fence_lost', ref: String(expected) });
  };
  if (row && row.summary.attempts >= expected) sighted(row.action);
  if (!row || isAtRest(row.summary)) return drive(deps, visit, []);
  if (!isIntact(row)) return drive(deps, visit, [stall('erased')]);

  const action = deps.actions.get(row.action);
  if (!action) return drive(deps, visit, [stall('unknown_action')]);
  const lost = (): void => void (row.summary.attempts < expected && sighted(row.action));
  const attempt = admit(action.name, () => fenceAndSend(deps, visit, action, row, lost));
  return attempt ?? { step: { kind: 'execute', attempt: expected }, seen: visit.seen };
}

async function fenceAndSend(
  deps: Dependencies,
  visit: Visit,
  action: Action,
  row: FullRow & FrozenText,
  onOvertaken: () => void,
): Promise<Progress> {
  const { operationId } = visit;
  const adopt: Command = { type: 'adopt_policy', policy: action.policy };
  const ready = await getReady(action, row);
  if ('why' in ready) return drive(deps, visit, [adopt, ready]);

  const token = randomUUID();
  const fence = await write(
    deps.ledger,
    operationId,
    (gates) => [adopt, { type: 'start_attempt', token, worker: deps.worker, authorized: ready.authorized, gates }],
    visit.seen,
  ).catch((error: unknown) => {
    // The commit may have landed unacknowledged. Nothing was sent, and saying so spares an operator the doubt.
    const attempt = row.summary.attempts + 1;
    deps.outlive(insist(deps, visit, { type: 'record_answer', attempt, token, writes: 0, answer: NOT_SENT }));
    throw error;
  });

  const won = fence?.state.attempts.find((attempt) => attempt.token === token);
  if (!fence || !won) {
    if (fence && fence.state.attempts.length > row.summary.attempts) onOvertaken();
    return toProgress(deps, visit, fence);
  }

  const fenced: Visit = { operationId, seen: fence.seen };
  const record = (answer: AttemptAnswer, writes: number): Promise<Progress> =>
    insist(deps, fenced, { type: 'record_answer', attempt: won.number, token, writes, answer });

  const timeLeft = won.deadline - won.startedAt - (performance.now() - fence.began);
  if (timeLeft <= 0) return record(NOT_SENT, 0);

  const { tenant, payload } = row;
  const context = { idempotencyKey: won.key, operationId, tenant, attempt: won.number, prepared: ready.prepared };
  let recorded!: Promise<Progress>;
  const answered = await within(timeLeft, (signal) => {
    const answer = countWrites(() =>
      observe(deps, { row, attempt: won.number }, () => send(action, payload, { ...context, signal })),
    );
    // However late the answer comes, it is recorded.
    recorded = answer.then((reply) => record(...reply));
    deps.outlive(recorded);
    return answer;
  });
  return answered === TIMED_OUT ? drive(deps, fenced, []) : recorded;
}
