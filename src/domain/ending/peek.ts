// A tool may give back anything: a proxy, a getter that throws, 40 MB. These read a little of it, and never throw.
// They also read the snapshot of its input.
import { Fields } from '../snapshot';

/** One field, or `undefined` if it cannot be read. */
export function field(value: unknown, key: string | number): unknown {
  try {
    if (value instanceof Fields) return value.values[value.names.indexOf(String(key))];
    return isObject(value) ? (value as Record<string, unknown>)[key] : undefined;
  } catch {
    return undefined;
  }
}

/** A field that is text. Anything else is empty. */
export function textField(value: unknown, key: string): string {
  const text = field(value, key);
  return typeof text === 'string' ? text : '';
}

export function isObject(value: unknown): value is object {
  return typeof value === 'object' && value !== null;
}

export function isList(value: unknown): boolean {
  return typeof field(value, 'length') === 'number' && typeof field(value, 'flatMap') === 'function';
}

/** By its shape, since an error from another realm is no instance of our `Error`. */
export function isErrorObject(value: unknown): boolean {
  return typeof field(value, 'message') === 'string' && /Error\]$/.test(tagOf(value));
}

function tagOf(value: unknown): string {
  try {
    return value instanceof Error ? '[object Error]' : Object.prototype.toString.call(value);
  } catch {
    return '';
  }
}

/** The first few items of a list. Anything else has none. */
export function firstItems(value: unknown, count = 5): unknown[] {
  if (!isList(value)) return [];
  const length = field(value, 'length');
  return Array.from({ length: typeof length === 'number' ? Math.min(length, count) : 0 }, (_, at) => field(value, at));
}

export function keysOf(value: unknown): readonly string[] {
  try {
    if (value instanceof Fields) return value.names;
    return isObject(value) && !ArrayBuffer.isView(value) && !(value instanceof String) ? Object.keys(value) : [];
  } catch {
    return [];
  }
}

const MAX_JSON = 1024 * 1024;
const HEAD = 16 * 1024;
const LONGEST_KEY = 1000;

/** The object or list that the text spells. Of a very long object, only the first fields. */
export function objectIn(text: string): object | undefined {
  if (!/^\s*[{[]/.test(text.slice(0, 100))) return undefined;
  try {
    return JSON.parse(text.length > MAX_JSON ? firstFields(text) : text) as object;
  } catch {
    return undefined;
  }
}

/** The start of the JSON, closed after the last field that fits, or inside a text that does not. */
function firstFields(json: string): string {
  let whole = '';
  let closers = '';
  let quoteAt = -1;
  for (let at = 0; at < HEAD; at++) {
    const char = json[at];
    if (char === '\\') at += json[at + 1] === 'u' ? 5 : 1;
    else if (char === '"') quoteAt = quoteAt < 0 ? at : -1;
    else if (quoteAt >= 0) whole = at - quoteAt > LONGEST_KEY ? `${json.slice(0, at)}"${closers}` : whole;
    else if (char === '{' || char === '[') closers = (char === '{' ? '}' : ']') + closers;
    else if (char === '}' || char === ']') closers = closers.slice(1);
    else if (char === ',') whole = json.slice(0, at) + closers;
  }
  return whole;
}

/** Where HTTP clients keep credentials, on their errors and responses. */
const NEVER_SHOWN = new Set(['config', 'options', 'request', 'req', 'headers']);

/** The start of a value as text, much like JSON. An error inside it is shown by its message. */
export function startOf(value: unknown, room: number, depth = 0): string {
  if (typeof value === 'string') return depth === 0 ? value.slice(0, room) : JSON.stringify(value.slice(0, room));
  if (!isObject(value)) return typeof value === 'function' ? '[function]' : String(value);
  if (isErrorObject(value)) return startOf(textField(value, 'message') || textField(value, 'code'), room, depth);
  if (ArrayBuffer.isView(value)) return '[bytes]';
  if (depth > 4) return '…';

  const list = isList(value);
  let text = '';
  for (const key of list ? firstItems(value, 100).keys() : keysOf(value)) {
    if (text.length >= room) break;
    if (NEVER_SHOWN.has(String(key))) continue;
    const item = startOf(field(value, key), room - text.length, depth + 1);
    text += `${text && ','}${list ? '' : `"${String(key).slice(0, room)}":`}${item}`;
  }
  return list ? `[${text}]` : `{${text}}`;
}
