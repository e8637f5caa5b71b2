import type { Shown } from '../domain/admission/memory';
import { MAX_DEPTH } from '../domain/json';
import { STATUSES } from '../domain/operation/outcome';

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
  if (!text.startsWith('{') || !text.includes('operationId')) return undefined;
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
