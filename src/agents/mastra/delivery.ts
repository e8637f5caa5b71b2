import { isReply } from '../../domain/admission/responses';
import { liveTurn, type Turn } from '../turns/turn';

/** What an agent's `generate` and `stream` return. */
interface Run {
  finishReason: string | undefined | PromiseLike<string | undefined>;
  steps: Step[] | PromiseLike<Step[]>;
}

interface Step {
  text: string;
  toolCalls: { payload: { providerExecuted?: boolean } }[];
}

/** Call it once the user has the reply. It finishes the turn only if the run ended by answering. */
export async function finishTurn(turn: Turn, result: Run): Promise<void> {
  liveTurn(turn);
  const [reason, steps] = await Promise.all([result.finishReason, result.steps]).catch(() => []);
  const last = steps?.at(-1);
  if (!last) return;
  // Some vendors say `stop` after a tool call.
  const isUnfinished = reason !== 'stop' || last.toolCalls.some(({ payload }) => !payload.providerExecuted);
  if (isReply({ isUnfinished, text: last.text, calls: [] })) await turn.finish();
}
