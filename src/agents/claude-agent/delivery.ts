import { isReply } from '../../domain/admission/responses';
import { liveTurn, type Turn } from '../turns/turn';

/** The SDK's message of the type `result`. */
interface Result {
  type: 'result';
  is_error: boolean;
  terminal_reason?: string;
  stop_reason?: string | null;
  result?: string;
  structured_output?: unknown;
}

/**
 * Call it once the user has the reply. It finishes the turn only if the run ended by answering. Read the query to its
 * end first: an aborted run can give a result like any other, and only then throws.
 */
export async function finishTurn(turn: Turn, result: Result | undefined): Promise<void> {
  liveTurn(turn);
  if (!result) return;
  // The subtype is `success` even if the API failed, or a hook stopped the run.
  const isUnfinished = result.is_error || result.terminal_reason !== 'completed' || result.stop_reason === 'max_tokens';
  const text = JSON.stringify(result.structured_output) ?? result.result ?? '';
  if (isReply({ isUnfinished, text, calls: [] })) await turn.finish();
}
