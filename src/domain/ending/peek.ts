// A tool may give back anything: a proxy, a getter that throws, 40 MB. These read a little of it, and never throw.

/** One field, or `undefined` if it cannot be read. */
export function field(value: unknown, key: string | number): unknown {
  try {
    return isObject(value) ? (value as Record<string, unknown>)[key] : undefined;
  } catch {
    return undefined;
  }
}

export function isObject(value: unknown): value is object {
  return typeof value === 'object' && value !== null;
}

/** The first few items of a list. Anything else has none. */
export function firstItems(value: unknown, count = 5): unknown[] {
  const length = field(value, 'length');
  if (typeof length !== 'number' || typeof field(value, 'flatMap') !== 'function') return [];
  return Array.from({ length: Math.min(length, count) }, (_, index) => field(value, index));
}

const MAX_JSON = 64 * 1024;

/** The object that the text spells, if it is short enough to parse. */
export function objectIn(text: string): object | undefined {
  if (text.length > MAX_JSON || !/^\s*\{/.test(text)) return undefined;
  try {
    return JSON.parse(text) as object;
  } catch {
    return undefined;
  }
}

/** The start of a value as text, much like JSON. */
export function startOf(value: unknown, room: number, depth = 0): string {
  if (typeof value === 'string') return depth === 0 ? value.slice(0, room) : JSON.stringify(value.slice(0, room));
  if (!isObject(value)) return typeof value === 'function' ? '[function]' : String(value);
  try {
    if (ArrayBuffer.isView(value)) return `[${value.byteLength} bytes]`;
    if (depth > 4) return '…';
    const isList = Array.isArray(value);
    let text = '';
    for (const key of isList ? value.keys() : Object.keys(value)) {
      if (text.length >= room) break;
      const item = startOf(field(value, key), room - text.length, depth + 1);
      text += `${text && ','}${isList ? '' : `"${String(key).slice(0, room)}":`}${item}`;
    }
    return isList ? `[${text}]` : `{${text}}`;
  } catch {
    return '[unreadable]';
  }
}
