// What the user is asked in the chat, and how their answer is recorded. Every framework's flow ends here.
import { find } from '../../engine/context';
import type { UserAnswer } from '../../domain/admission/consent';
import { awaitsUser } from '../../domain/admission/conversation';
import { OncewardError } from '../../domain/errors';
import { isClosed } from '../../domain/operation/outcome';
import { visibleLine } from '../../domain/visible';
import { readHistory } from '../../ledger/operations/history';
import type { OperationRow } from '../../ledger/operations/read';
import { readFull } from '../../ledger/operations/requests';
import type { Question } from '../answers/results';
import { stateInWords } from '../answers/outcomes';
import type { TurnState } from './turn-state';
import { decideAsUser, stop } from './decisions';

const LONGEST_REASON = 2000;

/** What the user is asked about the operation that their call made or repeated, if it is theirs to answer. */
export async function questionAbout(
  state: TurnState,
  row: OperationRow,
  toolCallId?: string,
): Promise<Question | undefined> {
  const { database, read } = state.context.ledger;
  // Only a later generation can be a retry.
  const mayBeRetry = row.generation > 0 && !isClosed(row.summary);
  const [claimed] = mayBeRetry ? await readHistory(database, row.id) : [];
  const isRetry = claimed?.type === 'claimed' && Boolean(claimed.retryOf);
  if (!awaitsUser(row, state.position.conversation, isRetry)) return undefined;

  const [full, follows] = await Promise.all([
    readFull(database, row.id),
    row.follows ? read.byId(row.follows) : undefined,
  ]);
  if (!full?.payload) return undefined;
  const earlier = follows && (await state.describe(follows));
  const question = { operationId: row.id, action: row.action, toolCallId, payload: JSON.parse(full.payload), earlier };
  return { ...question, message: wordsFor(question) };
}

function wordsFor({ action, payload, earlier }: Omit<Question, 'message'>): string {
  const call = (input: unknown): string => visibleLine(`${action} with ${JSON.stringify(input)}`);
  if (!earlier) return `Run ${call(payload)}?`;
  const other = earlier.sent === undefined ? `Another ${action} on the same target` : call(earlier.sent);
  return `${other} ${stateInWords(earlier)}. Run ${call(payload)} as well?`;
}

/** Records the answer as the turn's actor's, and gives the operation as it then stands. An operator may have been first. */
export async function recordAnswer(state: TurnState, row: OperationRow, answer: UserAnswer): Promise<OperationRow> {
  const { context, options } = state;
  const ref = { tenant: options.tenant, operationId: row.id };
  const said = typeof answer.reason === 'string' ? answer.reason.trim().slice(0, LONGEST_REASON) : '';
  const reason = `Answered in the chat${said ? `: ${said}` : '.'}`;
  try {
    await decideAsUser(state, row.id, { type: answer.approved ? 'approve' : 'deny', reason });
  } catch (error) {
    if (!(error instanceof OncewardError) || error.code !== 'conflict') throw error;
    // It is too late to deny it, but perhaps not to stop it.
    if (!answer.approved) await stop(state, await find(context, ref), reason);
  }
  state.questions.delete(row.id);
  return find(context, ref);
}
