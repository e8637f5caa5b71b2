// What a model's messages show it to have read.
import { answeredKey, isUniqueId } from '../../domain/admission/answered';
import type { Identity } from '../../domain/admission/identity';
import { noteHistory, type Memory } from '../../domain/admission/memory';
import { MAX_DEPTH } from '../../domain/json';
import { hasTooManyValues } from '../../domain/size';
import { recentResults, type HistoryResult } from './messages';
import { isAnswer, isOfOperation, operationsNamedIn, type Refusal, type TurnResult } from '../answers/results';

// Noting every object as visited would take most of a long history's time. So cycles and shared objects are cut short only
// below the depth of an ordinary result, or after this many values.
const SHALLOW = 8;
const MANY = 200_000;
/** A text counts as one more value for each this many characters. */
const TEXT_PER_VALUE = 100;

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
  const visited = new Set<object>();
  let values = 0;

  function visit(node: object, depth: number): void {
    if (depth > SHALLOW || values > MANY) {
      if (depth > MAX_DEPTH || visited.has(node)) return;
      visited.add(node);
    }
    if (Array.isArray(node)) {
      for (let at = 0; at < node.length; at++) visitValue(node[at], depth);
      return;
    }
    // A file in a message is a long list of bytes.
    if (ArrayBuffer.isView(node)) return;

    const fields = node as Record<string, unknown>;
    if (typeof fields.message === 'string') {
      if (Array.isArray(fields.operations)) return;
      if (isAnswer(node)) return void answers.push(node);
    }
    for (const name in fields) visitValue(fields[name], depth);
  }

  function visitValue(given: unknown, depth: number): void {
    values += typeof given === 'string' ? 1 + given.length / TEXT_PER_VALUE : 1;
    const node = typeof given === 'string' ? parseResult(given) : given;
    if (typeof node === 'object' && node !== null) visit(node, depth + 1);
  }

  visitValue(history, -1);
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
