import { MAX_DEPTH } from '../domain/json';

/**
 * A tool's input as plain JSON, for identity and for people to read. The tool itself gets the original. Unlike
 * `JSON.stringify`, this keeps apart values that differ only in a `Map`, a `Set` or a `bigint`.
 */
export function toPlain(value: unknown, depth = 0): unknown {
  if (typeof value === 'bigint' || (typeof value === 'number' && !Number.isFinite(value))) return String(value);
  if (value === undefined || typeof value === 'function' || typeof value === 'symbol') return null;
  // Past the limit it is left as it is, and then refused.
  if (typeof value !== 'object' || value === null || depth > MAX_DEPTH) return value;

  const inner = (item: unknown): unknown => toPlain(item, depth + 1);
  if (ArrayBuffer.isView(value))
    return Buffer.from(value.buffer, value.byteOffset, value.byteLength).toString('base64');
  if ('toJSON' in value && typeof value.toJSON === 'function') return inner(value.toJSON());
  if (Symbol.iterator in value && ('size' in value || Array.isArray(value)))
    return Array.from(value as Iterable<unknown>, inner);
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  return Object.fromEntries(fields.map(([name, field]) => [name, inner(field)]));
}
