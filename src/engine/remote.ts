// Attempts whose sender is another program. It asks for the fence in one request, and reports in another.
import { NOT_SENT, timeLeft, winFence } from './attempts/fence';
import { record, type Recorded } from './attempts/record';
import type { Action } from '../domain/action/definition';
import { clipMessage, toIdentifier, toSuccess } from '../domain/action/receipt';
import { wordsOf } from '../domain/ending/complaint';
import type { Ending } from '../domain/ending/evidence';
import { judge, type Verdict } from '../domain/ending/judge';
import { isStrict } from '../domain/ending/rules';
import { OncewardError } from '../domain/errors';
import { reportRemotely } from '../domain/operation/calls';
import type { AttemptAnswer } from '../domain/operation/commands';
import { mayStillSend } from '../domain/operation/restore';
import { canRun } from '../domain/operation/runners';
import { attemptWith } from '../domain/operation/state';
import { claimUse, readUse, type AttemptId, type Use } from '../ledger/admission/attempt-ids';
import { readHistory } from '../ledger/operations/history';
import type { OperationRow } from '../ledger/operations/read';
import { isIntact, readFull } from '../ledger/operations/requests';
import { find, type Context } from './context';
import { handOver, recall } from './restore';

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
  /** With `returned` and `threw` the sender does not say what came of it, and its result or message is judged. */
  answer: 'returned' | 'threw' | 'succeeded' | 'no_effect' | 'uncertain';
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
  if (isNew && use.operationId !== operationId) await record(context, { operationId }, [{ type: 'end_call' }]);
  return requireSameRequest(use);
}

function requireSameRequest({ operationId, sameRequest }: Use): string {
  if (sameRequest) return operationId;
  const message = `This attemptId was already used for ${operationId}, with other arguments. Make a new one for each call.`;
  throw new OncewardError('conflict', message, { operationId });
}

/** Asks for the fence. A repeated request gets the same answer until its attempt ends. */
export async function askToSend(
  context: Context,
  { operationId, action, token, isNew }: { operationId: string; action: Action; token: string; isNew: boolean },
): Promise<Permit | undefined> {
  const row = await readFull(context.ledger.database, operationId);
  if (!row || !isIntact(row) || !canRun(action.policy, row.summary)) return undefined;

  const { bookmark, maySend } = await recall(context, operationId, { isNew });
  const { fence, fenced } = await winFence(context, bookmark, row, action, token);
  if (fenced?.attempt.status !== 'open' || !mayStillSend(fenced.fence.state)) {
    if (fence?.events.length) await handOver(context, fence);
    return undefined;
  }
  if (!(await maySend(fenced))) {
    await recordAnswer(context, operationId, token, NOT_SENT);
    return undefined;
  }
  const left = Math.floor(timeLeft(fenced));
  return left > 0 ? { operationId, idempotencyKey: fenced.attempt.key, timeLeft: left } : undefined;
}

/** Records how an attempt ended, however late and however often it is said. */
export async function reportAttempt(context: Context, report: Report): Promise<OperationRow> {
  const token = tokenOf(context, report);
  const use = await readUse(context.ledger.database, { token });
  const answer = use && (await toAnswer(context, use.operationId, report));
  const recorded = answer && (await recordAnswer(context, use.operationId, token, answer));
  if (!recorded || !attemptWith(recorded.state, token)) {
    throw new OncewardError('not_found', 'No attempt has this attemptId. Report only after `send: true`.');
  }
  return find(context, { tenant: report.tenant, operationId: use.operationId });
}

const MEANINGS = { succeeded: 'succeeded', no_effect: 'failed', uncertain: 'unknown' } as const;

async function toAnswer(context: Context, operationId: string, report: Report): Promise<AttemptAnswer> {
  const { answer, result, requestId, retryable = false } = report;
  const verdict: Verdict =
    answer === 'returned' || answer === 'threw'
      ? await judgeReport(context, operationId, answer === 'threw' ? { error: report.message } : { result })
      : { status: MEANINGS[answer] };
  if (verdict.status === 'succeeded') return { kind: 'success', ...(await toSuccess(report)) };

  const message = answer === 'returned' ? wordsOf({ result }) : report.message;
  const setback = { requestId: toIdentifier(requestId), details: { message: message && clipMessage(message) } };
  if (verdict.status === 'errored') return { kind: 'errored', why: verdict.why, ...setback };
  return verdict.status === 'failed' ? { kind: 'no_effect', retryable, ...setback } : { kind: 'uncertain', ...setback };
}

/** The sender's requests are out of view, so its word is all that there is. */
async function judgeReport({ ledger }: Context, operationId: string, ending: Ending): Promise<Verdict> {
  const row = await readFull(ledger.database, operationId);
  const hasTarget = row && row.targetHash !== ledger.identity.target(row.tenant, row.action, row.action);
  const [claimed] = await readHistory(ledger.database, operationId);
  const hasContract = claimed?.type === 'claimed' && claimed.policy.contract.keyRetention > 0;
  const rules = { key: row?.namedBy !== 'turn', target: hasTarget, contract: hasContract };
  return judge({ ending, input: JSON.parse(row?.payload ?? 'null'), writes: [], isStrict: isStrict(rules) });
}

async function recordAnswer(
  context: Context,
  operationId: string,
  token: string,
  answer: AttemptAnswer,
): Promise<Recorded> {
  const recorded = await record(context, { operationId }, (_surroundings, state) =>
    reportRemotely(state, token, answer),
  );
  if (recorded?.events.length) await handOver(context, recorded);
  return recorded;
}
