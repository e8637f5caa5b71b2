import { types } from 'node:util';
import { OncewardError } from '../domain/errors';
import { MAX_DEPTH, mayBeRounded, ROUNDED } from '../domain/json';

/**
 * A tool's input as plain JSON, for identity and for people to read. The tool itself gets the original. `JSON.stringify`
 * would turn every `Map`, `Set` or `ArrayBuffer` into `{}`, and a different call would then be taken for a repeat.
 */
export function toPlain(value: unknown, depth = 0, field = ''): unknown {
  if (typeof value === 'bigint' || (typeof value === 'number' && !Number.isFinite(value))) return String(value);
  // Whoever parsed the call has rounded the number, so the tool would act on another ID than the model gave.
  if (mayBeRounded(value)) refuse(field, `this number ${ROUNDED}`);
  if (value === undefined || typeof value === 'function' || typeof value === 'symbol') return null;
  // A value that is nested too deeply is left as it is, and refused when the call is frozen.
  if (typeof value !== 'object' || value === null || depth > MAX_DEPTH) return value;

  const inner = (item: unknown): unknown => toPlain(item, depth + 1, field);
  if (ArrayBuffer.isView(value)) {
    return Buffer.from(value.buffer, value.byteOffset, value.byteLength).toString('base64');
  }
  if ('toJSON' in value && typeof value.toJSON === 'function') return inner(value.toJSON());
  // Only collections: reading an iterator would leave nothing in it for the tool.
  if (Symbol.iterator in value && ('size' in value || 'entries' in value)) {
    return Array.from(value as Iterable<unknown>, inner);
  }
  const fields = Object.entries(value).filter(([, held]) => held !== undefined);
  if (fields.length === 0) {
    if (types.isAnyArrayBuffer(value)) return Buffer.from(value).toString('base64');
    if (types.isRegExp(value)) return String(value);
    if (value instanceof Blob)
      refuse(field, 'a Blob cannot be compared with an earlier one. Give its bytes as a Uint8Array');
  }
  return Object.fromEntries(fields.map(([name, held]) => [name, toPlain(held, depth + 1, name)]));
}

function refuse(field: string, problem: string): never {
  const where = field && `${field.slice(0, 200)}: `;
  throw new OncewardError('invalid_input', `Invalid input: ${where}${problem}`);
}
