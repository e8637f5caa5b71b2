// What a model is told of a call that made no operation and repeated none.
import { adviseOnce } from '../../engine/advice';
import type { Match, Offer } from '../../domain/admission/situation';
import type { FaultyRule } from '../../domain/errors';
import { mayHaveHappened } from '../../domain/operation/outcome';
import { processWide } from '../../domain/process-wide';
import type { OperationRow } from '../../ledger/operations/read';
import { unanswered, type Offers } from '../answers/outcomes';
import { blocked, forbidden, misconfigured, offer, refusedNow, TAKE, unreadable } from '../answers/refusals';
import type { Refusal, TurnResult } from '../answers/results';
import { stateOf } from './disclose';
import type { TurnState } from './turn-state';

/** What was thrown behind an answer, for a framework that steers its runs by throwing. */
export const thrownBehind = processWide('thrownBehind', () => new WeakMap<object, unknown>());

const UNFINISHED_ADVICE =
  'A write was held by an operation that no finished turn has reported. If its reply did reach the user, call turn.finish() after each reply, and client.markReported() after a later message.';

/** For a call that has an operation in its way. `take` says how this caller takes an offer. */
export async function refuse(
  state: TurnState,
  met: Match<OperationRow> | Offer<OperationRow>,
  take: (again: string) => string,
  offers?: Offers,
): Promise<Refusal> {
  const { context } = state;
  const { id: operationId, action, createdAt } = met.operation;
  if (met.kind === 'offer') {
    const ago = context.ledger.clock.now() - createdAt;
    return offer(await state.describe(met.operation), { ago, again: met.again, take });
  }
  const { kind, operation, untilShown } = met;
  // Over MCP, nobody has a turn to finish.
  if (kind === 'held' && take !== TAKE.byArgument && wasNeverReported(state, operation)) {
    adviseOnce(context, 'unfinished', { operationId, action }, UNFINISHED_ADVICE);
  }
  const others = met.others?.map((other) => state.mention(stateOf(other)));
  return blocked(kind as 'conflict' | 'held', await state.describe(operation), { others, offers, untilShown });
}

function wasNeverReported({ position }: TurnState, { conversation, summary, reports }: OperationRow): boolean {
  return conversation === position.conversation && mayHaveHappened(summary) && reports?.length === 0;
}

export function answerForError(state: TurnState, error: unknown): TurnResult {
  const { code, message, earlier, rule, cause = error } = Object(error) as FaultyRule;
  if (earlier) return refusedNow(code as 'not_authorized' | 'invalid_input', state.mention(earlier));
  if (code === 'not_authorized') return forbidden();
  if (rule) return misconfigured();
  const answer = code === 'invalid_input' ? unreadable(message) : unanswered();
  thrownBehind.set(answer, cause);
  if (answer.status === 'unknown') {
    // Not the message: the action's own code may have quoted the arguments.
    const { name, code } = Object(cause) as NodeJS.ErrnoException;
    state.context.logger.warn({ error: code ?? name }, 'The ledger, authorize or needsApproval did not answer a call');
  }
  return answer;
}
