// What the protocol itself says about a write's effect. What the tool says is judged as any wrapped tool's word is.
import { complaintIn } from '../ending/complaint';
import { saysNotDone } from '../ending/declined';
import { NoEffectError, UncertainError } from '../errors';
import type { Decline } from './declines';

type Result = Record<string, unknown>;

export type ServerResponse = { result: Result } | { error: { code: number; message: string } };

export const INVALID_PARAMS = -32602;
export const INTERNAL_ERROR = -32603;
const URL_ELICITATION_REQUIRED = -32042;

/** The request was turned away before the tool ran. */
const REFUSALS = [
  -32700, // It could not be parsed
  -32600, // It is no valid request
  -32601, // There is no such method
  INVALID_PARAMS,
  -32020, // Its headers and its body differ
  -32021, // The client lacks a capability
  -32022, // Its version of the protocol is not supported
];

/** HTTP statuses with which a server turns a request away before it runs anything. */
export const TURNED_AWAY = [
  307, 308, 400, 401, 402, 403, 404, 405, 406, 407, 410, 411, 413, 414, 415, 421, 426, 429, 431, 451,
];

/** The official servers also use "invalid params" for a result that they reject, when the tool has already run. */
const ABOUT_THE_RESULT = /Invalid (tools\/call|task creation) result|Output validation error/;

/** How the official servers word their refusal of a call. */
const REFUSAL_OF_A_TOOL =
  /(?:^|: )(?:Tool (\S+) (?:not found|disabled|requires task)|Invalid arguments for tool (\S+):|Unknown tool: '?([\w./-]*\w))/;

/** `paused` is a server that needs something from the user first, and expects the same call again. */
export type Ending = 'result' | 'no_effect' | 'paused' | 'doubt';

/** The server's response to an attempt, or the end of its task. */
export interface Heard {
  response: ServerResponse;
  /** Whether the tool's `noEffect` rule names this protocol error. */
  noEffect?: boolean;
  isOfTask?: boolean;
  /** What the user said meanwhile to a question of the server's, unless it was yes. */
  decline?: Decline;
}

export function endingOf(tool: string, { response, noEffect, isOfTask }: Heard): Ending {
  if ('error' in response) {
    // A task has begun its work, so no code shows that it was turned away.
    if (isOfTask) return noEffect ? 'no_effect' : 'doubt';
    const { code, message } = response.error;
    if (code === URL_ELICITATION_REQUIRED) return 'paused';
    // Servers do report "not found" and "rate limited" in this way after a write, so the words decide nothing.
    const refused = REFUSALS.includes(code) && !ABOUT_THE_RESULT.test(message);
    return refused || noEffect ? 'no_effect' : 'doubt';
  }
  const { result } = response;
  if (result.resultType === 'input_required') return 'paused';
  if (result.isError !== true) return 'result';
  const text = textOf(response);
  if (ABOUT_THE_RESULT.test(text)) return 'doubt';
  if (isWrappedRefusal(tool, text)) return 'no_effect';
  // It reads like a plain refusal, but the tool was already at work when it called the other.
  const refused = REFUSAL_OF_A_TOOL.exec(text.slice(0, 500))?.slice(1).find(Boolean);
  return refused === undefined || refused === tool ? 'result' : 'doubt';
}

/** Returns or throws as the tool would have. */
export function resultOf(tool: string, input: unknown, heard: Heard): Result {
  const { response, decline } = heard;
  const [ending, text] = [endingOf(tool, heard), textOf(response)];
  if (ending === 'paused') throw new Error(text);
  if (ending === 'no_effect') throw new NoEffectError(text);
  if (ending === 'doubt' || 'error' in response) throw new UncertainError(text);

  const { result } = response;
  if (!decline || taskIdIn(result) !== undefined) return result;
  const complaint = complaintIn({ result }, input);
  const isDenied = complaint?.kind !== 'cut_off' && saysNotDone(text, tool);
  // After a no to "notify the guest?", the words "Booking cancelled. Guest not notified" tell of work that was done.
  if (isDenied && decline === 'declined') throw new NoEffectError(text);
  // These words must read as an unclear error.
  if ((isDenied || decline === 'declined') && !complaint)
    throw new Error('The user left a question from the server open');
  return result;
}

export const internalError = (message: string): ServerResponse => ({ error: { code: INTERNAL_ERROR, message } });

/** The ID of the task that a result says has begun, in either version of tasks. */
export function taskIdIn(result: unknown): string | undefined {
  const { resultType, task } = Object(result) as Record<string, unknown>;
  const { taskId, status } = Object(resultType === 'task' ? result : task) as Record<string, unknown>;
  return typeof taskId === 'string' && typeof status === 'string' ? taskId : undefined;
}

/** The server's own words for an error. */
export function textOf(response: ServerResponse): string {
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
