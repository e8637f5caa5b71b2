// Attempts whose sender is another program. It asks for the fence in one request, and reports in another.
import { fenceCommands, NOT_SENT, timeLeft } from '../attempts/fence';
import { getReady } from '../attempts/readiness';
import { record, type Recorded } from '../attempts/record';
import type { Action } from '../domain/action/definition';
import { clipMessage, toIdentifier, toSuccess } from '../domain/action/receipt';
import { OncewardError } from '../domain/errors';
import type { AttemptAnswer, Command } from '../domain/operation/commands';
import type { Attempt, State } from '../domain/operation/state';
import { claimUse, readUse, type AttemptId, type Use } from '../ledger/attempt-ids';
import type { OperationRow } from '../ledger/read';
import { isIntact, readFull } from '../ledger/requests';
import { find, type Context } from './context';
import { handOver, readWitness, witness } from './witness';

/** Permission to send one request. */
export interface Permit {
  operationId: string;
  idempotencyKey: string;
  /** Milliseconds within which the request must have left. */
  timeLeft: number;
}

export interface AttemptRef {
  tenant: string;
  attemptId: string;
}

/** How an attempt ended, in its sender's words. */
export interface Report extends AttemptRef {
  answer: 'succeeded' | 'no_effect' | 'uncertain';
  objectId?: unknown;
  requestId?: unknown;
  result?: unknown;
  message?: string;
  retryable?: boolean;
}

/** Events show an attempt's token to every reader, so it must not give away the ID with which to report. */
export function tokenOf({ ledger }: Context, { tenant, attemptId }: AttemptRef): string {
  return ledger.identity.content(['attempt', tenant, attemptId]);
}

/** The operation that an earlier copy of this request was given. */
export async function findUsed({ ledger }: Context, id: AttemptId): Promise<string | undefined> {
  const use = await readUse(ledger.database, id);
  return use && requireSameRequest(use);
}

/** Ties the ID to an operation before the fence, so that a report can always find it. Of two at once, the first stands. */
export async function useFor(context: Context, id: AttemptId, operationId: string, isNew: boolean): Promise<string> {
  const use = await claimUse(context.ledger.database, id, operationId);
  // A concurrent request with this ID won. The operation that this one made must be closed, or it would hold its
  // target.
  if (isNew && use.operationId !== operationId) await record(context.deps, { operationId }, [{ type: 'end_call' }]);
  return requireSameRequest(use);
}

function requireSameRequest({ operationId, sameRequest }: Use): string {
  if (sameRequest) return operationId;
  const message = `This attemptId was already used for ${operationId}, with other arguments. Make a new one for each call.`;
  throw new OncewardError('conflict', message, { operationId });
}

const attemptOf = (state: State, token: string): Attempt | undefined =>
  state.attempts.find((attempt) => attempt.token === token);

/**
 * Asks for the fence. A token wins at most one attempt, and a repeated request gets the same answer until that attempt
 * ends. Unlike a worker, this does not record "not sent" after an error, because another copy of the request may have
 * been told to send.
 */
export async function askToSend(
  context: Context,
  { operationId, action, token, isNew }: { operationId: string; action: Action; token: string; isNew: boolean },
): Promise<Permit | undefined> {
  const { deps, ledger } = context;
  const row = await readFull(ledger.database, operationId);
  // The key may name the operation of some worker's action, which is not this caller's to run.
  if (!row || !isIntact(row) || !row.summary.callerOnly) return undefined;
  const ready = await getReady(deps, action, row);
  if ('why' in ready) return undefined;

  const earlier = isNew ? undefined : await readWitness(context, operationId);
  const start = fenceCommands(deps, action, ready, token);
  const bookmark = { operationId, seen: earlier?.seen };
  // `end_call` does nothing while an attempt is open. Otherwise nobody is left to take the next step.
  const fence = await record(deps, bookmark, (surroundings, state) =>
    attemptOf(state, token) ? [] : [{ type: 'resume_call' }, ...start(surroundings, state), { type: 'end_call' }],
  );
  const attempt = fence && attemptOf(fence.state, token);
  if (!fence || attempt?.status !== 'open' || fence.state.closed || fence.state.restored) {
    if (fence?.events.length) await handOver(context, fence);
    return undefined;
  }

  if (!(await witness(context, { row, attempt, fence }, earlier?.exists === true))) {
    await recordAnswer(context, operationId, token, NOT_SENT);
    return undefined;
  }
  const left = Math.floor(timeLeft({ attempt, fence }));
  return left > 0 ? { operationId, idempotencyKey: attempt.key, timeLeft: left } : undefined;
}

/** Records how an attempt ended, however late and however often it is said. */
export async function reportAttempt(context: Context, report: Report): Promise<OperationRow> {
  const token = tokenOf(context, report);
  const use = await readUse(context.ledger.database, { token });
  const recorded = use && (await recordAnswer(context, use.operationId, token, await toAnswer(report)));
  if (!recorded || !attemptOf(recorded.state, token)) {
    throw new OncewardError('not_found', 'No attempt has this attemptId. Report only after `send: true`.');
  }
  return find(context, { tenant: report.tenant, operationId: use.operationId });
}

async function toAnswer(report: Report): Promise<AttemptAnswer> {
  const { answer, requestId, message, retryable = false } = report;
  if (answer === 'succeeded') return { kind: 'success', ...(await toSuccess(report)) };
  const setback = { requestId: toIdentifier(requestId), details: { message: message && clipMessage(message) } };
  return answer === 'no_effect' ? { kind: answer, retryable, ...setback } : { kind: answer, ...setback };
}

async function recordAnswer(
  context: Context,
  operationId: string,
  token: string,
  answer: AttemptAnswer,
): Promise<Recorded> {
  const recorded = await record(context.deps, { operationId }, (_surroundings, state): Command[] => {
    const own = attemptOf(state, token);
    if (!own) return [];
    if (!own.answered) {
      return [{ type: 'record_answer', attempt: own.number, token, writes: 0, answer }, { type: 'end_call' }];
    }
    if (answer.kind !== 'success') return [];
    // An attempt has one answer. If its sender later learns that it succeeded, that is recorded as a confirmation.
    const { kind: _, ...success } = answer;
    return [{ type: 'confirm', source: `attempt ${own.number}`, success }];
  });
  if (recorded?.events.length) await handOver(context, recorded);
  return recorded;
}
