// What a model's messages show it to have read.
import { answeredKey, isUniqueId } from '../../domain/admission/answered';
import type { Identity } from '../../domain/admission/identity';
import { noteHistory, type Memory } from '../../domain/admission/memory';
import { MAX_DEPTH } from '../../domain/json';
import { hasTooManyValues } from '../../domain/size';
import { recentResults, type HistoryResult } from './messages';
import { isAnswer, isOfOperation, operationsNamedIn, type Refusal, type TurnResult } from '../answers/results';

// Noting every message and part as visited would take most of a long history's time. A cycle or a shared object is still
// cut short as soon as it is deep or wide.
const SHALLOW = 4;
const NARROW = 8;

export function recallInto(memory: Memory, history: unknown, identity: Identity): void {
  for (const answer of answersIn(history)) {
    if (isOfOperation(answer)) noteHistory(memory, answer);
    for (const { operationId, status } of operationsNamedIn(answer)) memory.shown.set(operationId, status);
  }
  for (const result of recentResults(history)) {
    if (!answerIn(result.output)) memory.answeredCalls.add(keyOf(result, identity));
  }
}

function keyOf({ toolCallId, call, isError }: HistoryResult, identity: Identity): string {
  if (!call || isUniqueId(toolCallId)) return answeredKey({ toolCallId }, isError);
  const argumentsHash = identity.content(
    typeof call.input === 'string' ? (parseJson(call.input) ?? call.input) : call.input,
  );
  return answeredKey({ toolCallId, action: call.name, argumentsHash }, isError);
}

/** Our answers to the model's own calls. The status tool's list shows operations without their calls, and is passed over. */
function answersIn(history: unknown): TurnResult[] {
  const answers: TurnResult[] = [];
  const visited = new Set<unknown>();

  function visit(given: unknown, depth: number): void {
    const node = typeof given === 'string' ? parseResult(given) : given;
    if (typeof node !== 'object' || node === null || depth > MAX_DEPTH || visited.has(node)) return;
    // A file in a message is a long list of bytes.
    if (ArrayBuffer.isView(node)) return;

    const { operations, message } = node as Record<string, unknown>;
    if (typeof message === 'string') {
      if (Array.isArray(operations)) return;
      if (isAnswer(node)) return void answers.push(node);
    }
    const children: unknown[] = Array.isArray(node) ? node : Object.values(node);
    if (depth > SHALLOW || children.length > NARROW) visited.add(node);
    for (const child of children) visit(child, depth + 1);
  }

  visit(history, 0);
  return answers;
}

/** Most vendors keep a tool's result as JSON text. */
function parseResult(text: string): unknown {
  return text.startsWith('{') && text.includes('"effect"') ? parseJson(text) : undefined;
}

function parseJson(text: string): unknown {
  try {
    return hasTooManyValues(text) ? undefined : JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The value of the offer that is the last result which the model has read, if that is one. */
export function lastOfferIn(history: unknown): string | undefined {
  return (answerIn(recentResults(history).at(-1)?.output) as Refusal | undefined)?.again;
}

/** Whether the model has read an answer of ours since the user's last message. */
export function hasRecentAnswer(history: unknown): boolean {
  return recentResults(history).some(({ output }) => answerIn(output) !== undefined);
}

/** Frameworks wrap a result as text, as `{ type, value }`, or as a list of such parts. */
function answerIn(output: unknown): TurnResult | undefined {
  if (Array.isArray(output)) return output.map(answerIn).find((answer) => answer !== undefined);
  const { value, text } = Object(output) as Record<string, unknown>;
  return [output, value, text].map((one) => (typeof one === 'string' ? parseResult(one) : one)).find(isAnswer);
}
