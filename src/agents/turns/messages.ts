// The calls and results in a model's messages, in any framework's or vendor's shape.

type Part = Record<string, unknown>;

export interface HistoryCall {
  name: string;
  /** A value, or JSON text. */
  input: unknown;
}

export interface HistoryResult {
  toolCallId: string;
  output: unknown;
  /** It is marked as an error. */
  isError: boolean;
  /** The call that it answers, if the history has it. */
  call?: HistoryCall;
}

/** Where each vendor and framework puts the ID of a call. */
const CALL_ID_FIELDS = ['toolCallId', 'tool_call_id', 'call_id', 'callId', 'tool_use_id'];

function callIdOf(part: Part): string | undefined {
  const field = CALL_ID_FIELDS.find((name) => typeof part[name] === 'string');
  return field && (part[field] as string);
}

/** A message may itself be a call or a result. */
function partsOf(message: unknown): Part[] {
  const parts = [Object(message) as Part];
  const { content, tool_calls: calls } = parts[0] as Part;
  for (const list of [content, calls]) if (Array.isArray(list)) list.forEach((part) => parts.push(Object(part)));
  return parts;
}

const isResult = (part: Part): boolean => callIdOf(part) !== undefined && ('output' in part || 'content' in part);

function isError({ is_error: isMarked, status, output }: Part): boolean {
  const { type } = Object(output) as Part;
  return isMarked === true || status === 'error' || type === 'error-text' || type === 'error-json';
}

function callIn(part: Part): HistoryCall | undefined {
  // Not copied: a part may be a file, or a long text.
  const fields = Object(part.function ?? part) as Part;
  const name = fields.name ?? part.toolName;
  const input = fields.input ?? fields.args ?? fields.arguments;
  return typeof name === 'string' && input !== undefined ? { name, input } : undefined;
}

function isFromUser(message: unknown): boolean {
  const { role, type } = Object(message) as Part;
  return (role === 'user' || type === 'human') && !partsOf(message).some(isResult);
}

/** The results since the user's last message, oldest first. */
export function recentResults(history: unknown): HistoryResult[] {
  if (!Array.isArray(history)) return [];
  const calls = new Map<unknown, HistoryCall>();
  const results: HistoryResult[] = [];
  for (const part of history.slice(history.findLastIndex(isFromUser) + 1).flatMap(partsOf)) {
    const toolCallId = callIdOf(part) as string;
    if (isResult(part)) {
      const output = part.output ?? part.content;
      results.push({ toolCallId, output, isError: isError(part), call: calls.get(toolCallId) });
    } else {
      const call = callIn(part);
      if (call) calls.set(toolCallId ?? part.id, call);
    }
  }
  return results;
}

/** The model's latest message, if nothing but results has followed it. */
export function lastSaidIn(history: unknown): unknown {
  const last = Array.isArray(history) ? history.findLast((message) => !partsOf(message).some(isResult)) : undefined;
  const { role, type } = Object(last) as Part;
  return role === 'assistant' || type === 'ai' || type === 'function_call' ? last : undefined;
}
