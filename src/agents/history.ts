import type { Shown } from '../domain/admission/memory';
import { MAX_DEPTH } from '../domain/json';
import { STATUSES } from '../domain/operation/outcome';
import { isAnswer } from './results';

/**
 * The outcomes that a model's own calls were answered with, in a history of any framework's or vendor's shape.
 * A refusal's `earlier` and the status tool's list show operations without their calls, so they are passed over.
 */
export function* outcomesIn(node: unknown, depth = 0, visited = new Set<unknown>()): Generator<Shown> {
  if (typeof node === 'string') node = parseResult(node);
  if (typeof node !== 'object' || node === null || depth > MAX_DEPTH || visited.has(node)) return;
  // A file in a message is a long list of bytes.
  if (ArrayBuffer.isView(node)) return;
  visited.add(node);

  const { operationId, status, effect, operations, message } = node as Record<string, unknown>;
  if (Array.isArray(operations) && typeof message === 'string') return;
  if (typeof effect === 'string' && typeof message === 'string') {
    const known = STATUSES.find((one) => one === status);
    if (typeof operationId === 'string' && known) yield { operationId, status: known };
    return;
  }
  for (const child of Object.values(node)) yield* outcomesIn(child, depth + 1, visited);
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

/**
 * The calls since the user's last message that were answered with a tool's own result, and not with one of our answers.
 * Earlier ones are left out because some vendors number the calls of every response alike.
 */
export function answeredCallsIn(history: unknown): string[] {
  const ids: string[] = [];
  for (const message of Array.isArray(history) ? history.toReversed() : []) {
    const { role, type, content } = Object(message) as Record<string, unknown>;
    const parts = [message, ...(Array.isArray(content) ? content : [])].map(
      (part) => Object(part) as Record<string, unknown>,
    );
    const results = parts.filter((part) => callIdOf(part) !== undefined && ('output' in part || 'content' in part));
    if (results.length === 0 && (role === 'user' || type === 'human')) break;
    for (const result of results)
      if (!holdsAnswer(result.output ?? result.content)) ids.push(callIdOf(result) as string);
  }
  return ids;
}

function callIdOf(part: Record<string, unknown>): string | undefined {
  return CALL_ID_FIELDS.map((field) => part[field]).find((id) => typeof id === 'string');
}

/** Frameworks wrap a result as text, as `{ type, value }`, or as a list of such parts. */
function holdsAnswer(output: unknown): boolean {
  if (typeof output === 'string') return isAnswer(parseResult(output));
  if (Array.isArray(output)) return output.some(holdsAnswer);
  const { value, text } = Object(output) as Record<string, unknown>;
  return (
    isAnswer(output) ||
    isAnswer(value) ||
    [value, text].some((inner) => typeof inner === 'string' && holdsAnswer(inner))
  );
}
