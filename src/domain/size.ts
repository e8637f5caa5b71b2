// How large a value is, found before anything is built from it and without reading far past the limit.
import type { z } from 'zod';

/** Deeper than this, `JSON.stringify` may overflow the stack, in one caller and not in the next. */
const MOST_LEVELS = 1000;

/**
 * Whether the value's JSON text is sure to have more than `most` characters. Writing it out to see could take the whole
 * heap: a Buffer becomes a list of numbers, and a part that is shared is written each time. It throws for a value that
 * is nested too deeply or refers to itself.
 */
export function isLargerThan(most: number, value: unknown): boolean {
  let left = most;
  const ancestors = new Set<object>();

  function overflows(given: unknown): boolean {
    if (ArrayBuffer.isView(given)) return (left -= 2 * ((given as Uint8Array).length ?? 1)) < 0;
    const node = hasToJson(given) ? given.toJSON() : given;
    left -= 1 + (typeof node === 'string' || Array.isArray(node) ? node.length : 0);
    if (left < 0 || typeof node !== 'object' || node === null) return left < 0;
    if (ancestors.has(node) || ancestors.size >= MOST_LEVELS) throw new RangeError('It is nested too deeply');

    ancestors.add(node);
    const isOver = Array.isArray(node)
      ? node.some(overflows)
      : Object.keys(node).some((name) => fieldOverflows(name, Reflect.get(node, name)));
    ancestors.delete(node);
    return isOver;
  }

  function fieldOverflows(name: string, held: unknown): boolean {
    if (held === undefined || typeof held === 'function') return false;
    left -= name.length;
    return overflows(held);
  }

  return overflows(value);
}

export function hasToJson(value: unknown): value is { toJSON(): unknown } {
  return typeof value === 'object' && typeof (value as { toJSON?: unknown } | null)?.toJSON === 'function';
}

/** Each value takes up to 64 bytes of heap, though `{},` is three of text. */
export const MOST_VALUES = 1_000_000;

/** Whether JSON text has so many values that parsing it could exhaust the heap. */
export function hasTooManyValues(json: string): boolean {
  if (json.length <= MOST_VALUES) return false;
  let values = 0;
  let inString = false;
  for (let at = 0; at < json.length && values <= MOST_VALUES; at++) {
    const char = json[at];
    if (char === '\\') at++;
    else if (char === '"') inString = !inString;
    else if (!inString && (char === ',' || char === '[' || char === '{')) values++;
  }
  return values > MOST_VALUES;
}

const SMALL = 16 * 1024;

type Parsing = z.core.ParseContext<z.core.$ZodIssue> & { abortEarly: boolean };

/**
 * zod lists every fault, and a long list of wrong items has millions. Of a large value, the first fault is enough. The
 * oldest zod that we support ignores this. The value's JSON `text`, where there is one, spares a walk.
 */
export function parsingOf(value: unknown, text?: string): Parsing {
  if (text !== undefined) return { abortEarly: text.length > SMALL };
  try {
    return { abortEarly: isLargerThan(SMALL, value) };
  } catch {
    return { abortEarly: true };
  }
}
