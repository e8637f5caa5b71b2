import { OncewardError } from '../domain/errors';
import { MAX_DEPTH, mayBeRounded, ROUNDED } from '../domain/json';

/**
 * A tool's input as plain JSON, for identity and for people to read. The tool itself gets the original. Unlike
 * `JSON.stringify`, this keeps apart values that differ only in a `Map`, a `Set` or a `bigint`.
 */
export function toPlain(value: unknown, depth = 0, field = ''): unknown {
  if (typeof value === 'bigint' || (typeof value === 'number' && !Number.isFinite(value))) return String(value);
  // Whoever parsed the call has rounded it, so the tool would act on another ID than the model gave.
  if (mayBeRounded(value)) {
    const where = field && `${field.slice(0, 200)}: `;
    throw new OncewardError('invalid_input', `Invalid input: ${where}this number ${ROUNDED}`);
  }
  if (value === undefined || typeof value === 'function' || typeof value === 'symbol') return null;
  // Past the limit it is left as it is, and then refused.
  if (typeof value !== 'object' || value === null || depth > MAX_DEPTH) return value;

  const inner = (item: unknown): unknown => toPlain(item, depth + 1, field);
  if (ArrayBuffer.isView(value))
    return Buffer.from(value.buffer, value.byteOffset, value.byteLength).toString('base64');
  if ('toJSON' in value && typeof value.toJSON === 'function') return inner(value.toJSON());
  if (Symbol.iterator in value && ('size' in value || Array.isArray(value)))
    return Array.from(value as Iterable<unknown>, inner);
  const fields = Object.entries(value).filter(([, held]) => held !== undefined);
  return Object.fromEntries(fields.map(([name, held]) => [name, toPlain(held, depth + 1, name)]));
}
