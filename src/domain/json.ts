import { OncewardError } from './errors';
import { hasTooManyValues } from './size';

export const MAX_BYTES = 1024 * 1024;
export const MAX_DEPTH = 64;

export function tooLarge(subject: string): OncewardError {
  return new OncewardError('invalid_input', `Invalid ${subject}: it is over 1 MiB`, { tooLarge: true });
}

/** Text that may hold a number beyond 2^53. Only such text is worth the cost of a reviver. */
const MAY_BE_ROUNDED = /\d{16}|\d[eE]\+?\d/;

/** Whether reading this number from text may have changed it, so that two IDs became one. */
export function mayBeRounded(value: unknown): boolean {
  return typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;
}

export const ROUNDED = 'is beyond 2^53, where it would be rounded. Send it as a string';

/**
 * `JSON.parse`, but a number that it would round is `invalid_input`, and so are too many values. Text that is not JSON
 * throws as it does there.
 */
export function parseJson(text: string): unknown {
  if (hasTooManyValues(text)) {
    throw new OncewardError('invalid_input', 'The JSON has over a million values.', { tooLarge: true });
  }
  return JSON.parse(text, MAY_BE_ROUNDED.test(text) ? refuseRounded : undefined);
}

function refuseRounded(field: string, value: unknown): unknown {
  if (!mayBeRounded(value)) return value;
  throw new OncewardError('invalid_input', `The number at ${JSON.stringify(field.slice(0, 100))} ${ROUNDED}.`);
}

/** The JSON text of a value that passes {@link requirePlainJson}. */
export function toJsonText(value: unknown, subject: string): string {
  requirePlainJson(value, subject);
  const text = JSON.stringify(value);
  if (Buffer.byteLength(text) <= MAX_BYTES) return text;
  throw tooLarge(subject);
}

/**
 * Passes a value that survives a round trip through JSON unchanged, apart from fields that are `undefined`.
 * Anything else is `invalid_input`, found without reading far past the limits.
 */
export function requirePlainJson(value: unknown, subject: string): void {
  const path: (string | number)[] = [];
  let leastBytes = 0;

  function refuse(problem: string): never {
    throw new OncewardError('invalid_input', `Invalid ${subject}: ${problem}`);
  }

  function visit(node: unknown): void {
    leastBytes += 1 + (typeof node === 'string' ? node.length : 0);
    if (leastBytes > MAX_BYTES) throw tooLarge(subject);
    if (node === null || typeof node === 'string' || typeof node === 'boolean' || Number.isFinite(node)) return;

    if (!Array.isArray(node) && !isPlainObject(node)) {
      const kind = typeof node === 'object' ? (node.constructor?.name ?? 'object') : typeof node;
      const where = path.length > 0 ? path.join('.').slice(0, 200) : 'it';
      refuse(`${where} is not plain JSON (${typeof node === 'number' ? node : kind})`);
    }
    if (path.length >= MAX_DEPTH) refuse(`it is over ${MAX_DEPTH} levels deep, or refers to itself`);

    // Not `Object.entries`, which is several times slower on an object with many keys.
    for (const name of Array.isArray(node) ? node.keys() : Object.keys(node)) {
      const child = (node as Record<string, unknown>)[name];
      if (typeof name === 'string') {
        if (child === undefined) continue;
        leastBytes += name.length;
      }
      path.push(name);
      visit(child);
      path.pop();
    }
  }

  visit(value);
}

// Not compared with Object.prototype, which differs between realms such as Jest's.
export function isPlainObject(value: unknown): value is object {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** An object with what `change` makes of each field. `Object.entries` and `fromEntries` take three times as long. */
export function mapFields(source: object, change: (held: unknown, name: string) => unknown): Record<string, unknown> {
  const changed: Record<string, unknown> = {};
  for (const name of Object.keys(source)) {
    const value = change((source as Record<string, unknown>)[name], name);
    // To assign this name would set the prototype.
    if (name === '__proto__')
      Object.defineProperty(changed, name, { value, enumerable: true, writable: true, configurable: true });
    else changed[name] = value;
  }
  return changed;
}
