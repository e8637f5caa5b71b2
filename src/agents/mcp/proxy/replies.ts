import type { Result } from '@modelcontextprotocol/client';
import { isError, reusableResult } from '../../../domain/mcp/answers';
import { internalError, taskIdIn, textOf, type ServerResponse } from '../../../domain/mcp/responses';
import type { TurnResult } from '../../answers/results';
import { textBlock } from '../gate';
import { changesIn, TOO_DEEP } from '../transports/json';
import { hasEnvelope } from './envelope';
import { fromKept } from './kept';
import type { Write, WriteCall } from './write';

const TO_FETCH = 'To get its result, make this same call again, unchanged: it will not run twice. Do not reword it.';
const TOO_DEEP_TO_GIVE = "The server's answer is nested too deeply to pass on, so only its text follows.";

/** What the host gets for a write: the server's own response, unless the model must know more than that says. */
export function replyFor({ params, listed }: WriteCall, given: TurnResult, write?: Write): ServerResponse {
  const heard = write?.heard;
  // A host that cannot parse a reply drops it, and its model then tries again.
  const tooDeep = heard && changesIn(heard.response) & TOO_DEEP ? heard.response : undefined;
  const answer = { ...given, message: tooDeep ? `${given.message} ${TOO_DEEP_TO_GIVE}` : messageOf(given) };
  if (heard && !tooDeep) {
    const { response } = heard;
    if (write.saysAll(answer)) return 'error' in response ? { error: response.error } : { result: response.result };
    // An attempt that did nothing does not undo the doubt of one before it.
    if (answer.effect === 'possible' && 'result' in response && ['result', 'doubt'].includes(heard.ending)) {
      const { content } = response.result;
      return {
        result: { ...response.result, content: [...(Array.isArray(content) ? content : []), textBlock(answer)] },
      };
    }
  }

  const complete = hasEnvelope(params) ? { resultType: 'complete' } : {};
  const kept = keptResult(answer, write?.input);
  if (kept && taskIdIn(kept) !== undefined && Boolean(kept.task) === (params.task !== undefined))
    return { result: kept };
  const words = tooDeep ? [{ type: 'text', text: textOf(tooDeep) }] : [];
  // A host that asked for a task can read only a task or an error.
  if (params.task !== undefined) return internalError(textBlock(answer).text);
  if (kept && Array.isArray(kept.content)) {
    const { resultType: _, ...result } = kept;
    return { result: { ...result, ...complete, content: [textBlock(withoutResult(answer)), ...kept.content] } };
  }
  // An error from the server stays an error. And our answer fits no output schema, which clients do not apply to errors.
  const wasError = heard !== undefined && answer.status !== 'succeeded';
  const asError = isError(answer) || wasError || listed?.outputSchema !== undefined;
  return { result: { ...complete, content: [textBlock(answer), ...words], isError: asError } };
}

/** The usual advice for a call that is still running is not to repeat it, but here nothing else fetches its result. */
function messageOf(answer: TurnResult): string {
  const isRunning = answer.status === 'pending' && !answer.waiting;
  return isRunning ? `This is in progress and may have happened. ${TO_FETCH}` : answer.message;
}

export function keptResult(answer: TurnResult, input: unknown): Result | undefined {
  const result = reusableResult(answer, input);
  return typeof result === 'object' && result !== null ? fromKept(result as Result) : undefined;
}

function withoutResult(answer: TurnResult): object {
  return {
    ...answer,
    result: undefined,
    earlier: answer.earlier && { ...answer.earlier, result: undefined, sent: undefined },
  };
}
