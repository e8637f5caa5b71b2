// What the protocol itself says about a write's effect. What the tool says is judged as any wrapped tool's word is.
import { isInputRequiredResult, ProtocolErrorCode, type JSONRPCResponse } from '@modelcontextprotocol/client';
import type { ToolRule } from '../../tools/rules';
import { provesNoEffect } from '../../tools/run';

const HEADER_MISMATCH = -32020;

/** The request was turned away before the tool ran. */
const REFUSALS: number[] = [
  ProtocolErrorCode.ParseError,
  ProtocolErrorCode.InvalidRequest,
  ProtocolErrorCode.MethodNotFound,
  ProtocolErrorCode.InvalidParams,
  ProtocolErrorCode.MissingRequiredClientCapability,
  ProtocolErrorCode.UnsupportedProtocolVersion,
  HEADER_MISMATCH,
];

/** The official servers also use "invalid params" for a result that they reject, when the tool has already run. */
const ABOUT_THE_RESULT = /Invalid (tools\/call|task creation) result|Output validation error/;

/** How the official servers word their refusal of a call. */
const REFUSAL_OF_A_TOOL =
  /(?:^|: )(?:Tool (\S+) (?:not found|disabled|requires task)|Invalid arguments for tool (\S+):|Unknown tool: '?([\w./-]*\w))/;

/** `paused` is a server that needs something from the user first, and expects the same call again. */
export type Ending = 'result' | 'no_effect' | 'paused' | 'doubt';

export function endingOf(tool: string, response: JSONRPCResponse, rule: ToolRule): Ending {
  if ('error' in response) {
    const { code, message } = response.error;
    if (code === ProtocolErrorCode.UrlElicitationRequired) return 'paused';
    // Servers do report "not found" and "rate limited" in this way after a write, so the words decide nothing.
    const refused = REFUSALS.includes(code) && !ABOUT_THE_RESULT.test(message);
    return refused || provesNoEffect(rule, { error: response.error }) ? 'no_effect' : 'doubt';
  }
  const { result } = response;
  if (isInputRequiredResult(result)) return 'paused';
  if (result.isError !== true) return 'result';
  const text = textOf(response);
  if (ABOUT_THE_RESULT.test(text)) return 'doubt';
  if (isWrappedRefusal(tool, text)) return 'no_effect';
  // It reads like a plain refusal, but the tool was already at work when it called the other.
  const refused = REFUSAL_OF_A_TOOL.exec(text.slice(0, 500))?.slice(1).find(Boolean);
  return refused === undefined || refused === tool ? 'result' : 'doubt';
}

/** A task has begun its work, so no code shows that it was turned away. */
export function endingOfTask(tool: string, response: JSONRPCResponse, rule: ToolRule): Ending {
  if ('error' in response) return provesNoEffect(rule, { error: response.error }) ? 'no_effect' : 'doubt';
  return endingOf(tool, response, rule);
}

/** The ID of the task that a result says has begun, in either version of tasks. */
export function taskIdIn(result: unknown): string | undefined {
  const { resultType, task } = Object(result) as Record<string, unknown>;
  const { taskId, status } = Object(resultType === 'task' ? result : task) as Record<string, unknown>;
  return typeof taskId === 'string' && typeof status === 'string' ? taskId : undefined;
}

/** The server's own words for an error. */
export function textOf(response: JSONRPCResponse): string {
  if ('error' in response) return response.error.message;
  const blocks: unknown[] = [response.result.content ?? []].flat();
  const texts = blocks.map((block) => Object(block).text).filter((text) => typeof text === 'string');
  return texts.join('\n') || 'The server gave no text';
}

/**
 * The official servers catch their own protocol errors, and pass them on as `isError`. The words must name this very
 * tool: one that calls another server may fail halfway with that server's refusal.
 */
function isWrappedRefusal(tool: string, text: string): boolean {
  const words = text.replace(/^MCP error -3260[12]: /, '');
  if (words.startsWith(`Input validation error: Invalid arguments for tool ${tool}:`)) return true;
  const reasons = ['not found', 'disabled', 'requires task augmentation'];
  return words !== text && reasons.some((reason) => words.startsWith(`Tool ${tool} ${reason}`));
}
