import type { Result } from '@modelcontextprotocol/client';
import { isError, needsWords, reusableResult, type Audience } from '../../../domain/mcp/answers';
import { internalError, taskIdIn, textOf, type ServerResponse } from '../../../domain/mcp/responses';
import type { TurnResult } from '../../answers/results';
import { claudesCallId, fitted, withoutResult } from '../claude';
import { textBlock } from '../gate';
import { changesIn, isWhole, TOO_DEEP, writeJson } from '../transports/json';
import { hasEnvelope, type WriteCall } from './call';
import { fromKept } from './kept';
import type { Write } from './write';

const TO_FETCH = 'To get its result, make this same call again, unchanged: it will not run twice. Do not reword it.';
const TOO_DEEP_TO_GIVE = "The server's answer is nested too deeply to pass on, so only its text follows.";

/** What the host gets for a write: the server's own response, unless the model must know more than that says. */
export function replyFor(
  { params, listed }: Pick<WriteCall, 'params' | 'listed'>,
  given: TurnResult,
  write?: Write,
  audience: Pick<Audience, 'wasAsked' | 'isOwed'> = {},
): ServerResponse {
  const heard = write?.heard;
  // A host that cannot parse a reply drops it, and its model then tries again.
  const tooDeep = heard && changesIn(heard.response) & TOO_DEEP ? heard.response : undefined;
  const answer = { ...given, message: tooDeep ? `${given.message} ${TOO_DEEP_TO_GIVE}` : messageOf(given) };
  const hidesWords = claudesCallId(params._meta) !== undefined;
  const fit = (content: unknown[]): unknown[] => (hidesWords ? fitted(content, answer) : content);
  if (heard && !tooDeep) {
    const { response } = heard;
    if (write.saysAll(answer)) return 'error' in response ? { error: response.error } : { result: response.result };
    // An attempt that did nothing does not undo the doubt of one before it.
    if (answer.effect === 'possible' && 'result' in response && ['result', 'doubt'].includes(heard.ending)) {
      const warned = withWarning(response.result, answer, listed);
      return { result: { ...warned, content: fit(warned.content) } };
    }
  }

  const complete = hasEnvelope(params) ? { resultType: 'complete' } : {};
  const kept = keptResult(answer, write?.input);
  if (kept && taskIdIn(kept) !== undefined && Boolean(kept.task) === (params.task !== undefined))
    return { result: kept };
  const words = tooDeep ? [{ type: 'text', text: textOf(tooDeep) }] : [];
  // A host that asked for a task can read only a task or an error.
  if (params.task !== undefined) return internalError(textBlock(answer).text);
  const mustShowWords = needsWords(answer, { ...audience, hidesWords });
  if (kept && Array.isArray(kept.content) && !(mustShowWords && kept.structuredContent !== undefined)) {
    const { resultType: _, ...result } = kept;
    const content = [textBlock(withoutResult(answer)), ...kept.content];
    return { result: { ...result, ...complete, content: mustShowWords ? fit(content) : content } };
  }
  // An error from the server stays an error. And our answer fits no output schema, which clients do not apply to errors.
  const wasError = heard !== undefined && answer.status !== 'succeeded';
  const asError = isError(answer) || wasError || listed?.outputSchema !== undefined;
  return { result: { ...complete, content: fit([textBlock(answer), ...words]), isError: asError } };
}

/** Claude shows its model no text beside `structuredContent`, except in an error. So that becomes text too. */
function withWarning(given: Result, answer: object, listed: WriteCall['listed']): Result & { content: unknown[] } {
  const { structuredContent, ...result } = given;
  const own: unknown[] = Array.isArray(given.content) ? given.content : [];
  if (structuredContent === undefined || given.isError) return { ...given, content: [...own, textBlock(answer)] };
  // A copy of a huge one would fill the heap.
  const copy = isWhole(given) ? [{ type: 'text', text: Buffer.concat(writeJson(structuredContent)).toString() }] : [];
  // Clients take only an error without the content that its schema promises.
  const asError = listed?.outputSchema !== undefined && { isError: true };
  return { ...result, ...asError, content: [...own, ...copy, textBlock(answer)] };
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
