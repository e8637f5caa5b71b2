import { isDeepStrictEqual } from 'node:util';
import { ProtocolErrorCode, type JSONRPCErrorResponse, type Result, type Tool } from '@modelcontextprotocol/client';
import { isError } from '../mcp-calls';
import type { TurnResult } from '../results';
import { hasEnvelope } from './envelope';
import type { Write, WriteOptions } from './write';

export type Reply = { result: Result } | Pick<JSONRPCErrorResponse, 'error'>;

/** What the host gets for a write: the server's own response, unless the model must know more than that says. */
export function replyFor(
  params: WriteOptions['params'],
  listed: Tool | undefined,
  answer: TurnResult,
  write?: Write,
): Reply {
  const heard = write?.heard;
  if (heard) {
    const { response, ending } = heard;
    if (write.saysAll(answer)) return 'error' in response ? { error: response.error } : { result: response.result };
    // An attempt that did nothing does not undo the doubt of one before it.
    if (answer.effect === 'possible' && 'result' in response && (ending === 'result' || ending === 'doubt')) {
      const { result } = response;
      return { result: { ...result, content: [...blocksOf(result), note(answer)] } };
    }
  }

  const complete = hasEnvelope(params) ? { resultType: 'complete' } : {};
  const kept = keptResult(answer, params.arguments ?? {});
  // A host that asked for a task can read only a task or an error.
  if (params.task !== undefined) {
    return kept?.task
      ? { result: kept }
      : { error: { code: ProtocolErrorCode.InternalError, message: answer.message } };
  }
  if (kept && Array.isArray(kept.content)) {
    const { resultType: _, ...result } = kept;
    return { result: { ...result, ...complete, content: [note(withoutResult(answer)), ...kept.content] } };
  }
  // An error from the server stays an error. And our answer fits no output schema, which clients do not apply to errors.
  const asError = isError(answer) || heard !== undefined || listed?.outputSchema !== undefined;
  return { result: { ...complete, content: [note(answer)], isError: asError } };
}

/** The result of an earlier call with the same arguments. One that may be another account's is not this call's result. */
export function keptResult(answer: TurnResult, input: unknown): Result | undefined {
  if (answer.earlier?.otherEnvironment) return undefined;
  // An old page or count must not pass for a fresh one.
  if (answer.status === 'refused' && answer.again !== undefined) return undefined;
  const isSame = answer.status === 'refused' && isDeepStrictEqual(answer.earlier?.sent, input);
  const outcome = isSame ? answer.earlier : answer;
  const result = outcome?.status === 'succeeded' ? outcome.result : undefined;
  return typeof result === 'object' && result !== null ? (result as Result) : undefined;
}

function withoutResult(answer: TurnResult): object {
  return {
    ...answer,
    result: undefined,
    earlier: answer.earlier && { ...answer.earlier, result: undefined, sent: undefined },
  };
}

function note(answer: object): { type: 'text'; text: string } {
  return { type: 'text', text: JSON.stringify(answer) };
}

function blocksOf({ content }: Result): unknown[] {
  return Array.isArray(content) ? content : [];
}
