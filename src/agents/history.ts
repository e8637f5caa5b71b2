// Reads a model's messages, in any framework's or vendor's shape.
import { noteHistory, type Memory } from '../domain/admission/memory';
import { MAX_DEPTH } from '../domain/json';
import { STATUSES } from '../domain/operation/outcome';
import { isAnswer, type Refusal, type Told, type TurnResult } from './results';

/** Notes what the history shows the model to have read. */
export function recallInto(memory: Memory, history: unknown): void {
  for (const answer of answersIn(history)) {
    if (isOfOperation(answer)) noteHistory(memory, answer);
    const named = [answer, answer.earlier, (answer as Refusal).alsoEarlier].flat().filter(isOfOperation);
    for (const { operationId, status } of named) memory.shown.set(operationId, status);
  }
  for (const toolCallId of answeredCallsIn(history)) memory.answeredCalls.add(toolCallId);
}

function isOfOperation(value: unknown): value is Told {
  const { operationId, status } = Object(value) as Told;
  return typeof operationId === 'string' && STATUSES.includes(status);
}

/** Our answers to the model's own calls. The status tool's list shows operations without their calls, and is passed over. */
function* answersIn(node: unknown, depth = 0, visited = new Set<unknown>()): Generator<TurnResult> {
  if (typeof node === 'string') node = parseResult(node);
  if (typeof node !== 'object' || node === null || depth > MAX_DEPTH || visited.has(node)) return;
  // A file in a message is a long list of bytes.
  if (ArrayBuffer.isView(node)) return;
  visited.add(node);

  const { operations, message } = node as Record<string, unknown>;
  if (Array.isArray(operations) && typeof message === 'string') return;
  if (isAnswer(node)) yield node;
  else for (const child of Object.values(node)) yield* answersIn(child, depth + 1, visited);
}

/** Most vendors keep a tool's result as JSON text. */
function parseResult(text: string): unknown {
  if (!text.startsWith('{') || !text.includes('"effect"')) return undefined;
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Where each vendor and framework puts the ID of the call that a result answers. */
const CALL_ID_FIELDS = ['toolCallId', 'tool_call_id', 'call_id', 'callId', 'tool_use_id'];

type Part = Record<string, unknown>;

/** The tools' results in one message, which may itself be one. */
function resultsIn(message: unknown): Part[] {
  const { content } = Object(message) as Part;
  const parts = [message, ...(Array.isArray(content) ? content : [])].map((part) => Object(part) as Part);
  return parts.filter((part) => callIdOf(part) !== undefined && ('output' in part || 'content' in part));
}

function callIdOf(part: Part): string | undefined {
  return CALL_ID_FIELDS.map((field) => part[field]).find((id) => typeof id === 'string');
}

function isFromUser(message: unknown): boolean {
  const { role, type } = Object(message) as Part;
  return role === 'user' || type === 'human';
}

/** The results since the user's last message, the latest first. */
function recentResults(history: unknown): Part[] {
  const found: Part[] = [];
  for (const message of Array.isArray(history) ? history.toReversed() : []) {
    const results = resultsIn(message);
    if (results.length === 0 && isFromUser(message)) break;
    found.push(...results.reverse());
  }
  return found;
}

/**
 * The calls since the user's last message that were answered with a tool's own result, and not with one of our answers.
 * Earlier ones are left out because some vendors number the calls of every response alike.
 */
function answeredCallsIn(history: unknown): string[] {
  return recentResults(history).flatMap((result) =>
    answerIn(result.output ?? result.content) ? [] : (callIdOf(result) as string),
  );
}

/** The value of the offer that is the last result which the model has read, if that is one. */
export function lastOfferIn(history: unknown): string | undefined {
  const [result] = recentResults(history);
  return (answerIn(result?.output ?? result?.content) as Refusal | undefined)?.again;
}

/** The model's latest message, if nothing but results has followed it. */
export function lastSaidIn(history: unknown): unknown {
  const last = Array.isArray(history) ? history.findLast((message) => resultsIn(message).length === 0) : undefined;
  const { role, type } = Object(last) as Part;
  return role === 'assistant' || type === 'ai' || type === 'function_call' ? last : undefined;
}

/** Frameworks wrap a result as text, as `{ type, value }`, or as a list of such parts. */
function answerIn(output: unknown): TurnResult | undefined {
  if (Array.isArray(output)) return output.map(answerIn).find((answer) => answer !== undefined);
  const { value, text } = Object(output) as Part;
  return [output, value, text].map((one) => (typeof one === 'string' ? parseResult(one) : one)).find(isAnswer);
}
