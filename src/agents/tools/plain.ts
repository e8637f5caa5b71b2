import { types } from 'node:util';
import { OncewardError } from '../../domain/errors';
import { isPlainObject, mapFields, MAX_BYTES, MAX_DEPTH, mayBeRounded, ROUNDED, tooLarge } from '../../domain/json';
import { showsAllItHas } from '../../domain/readable';
import { hasToJson } from '../../domain/size';

/**
 * A tool's input as plain JSON, for identity and for people to read. `JSON.stringify` would turn every `Map`, `Set` or
 * `ArrayBuffer` into `{}`, and a different call would then be taken for a repeat. So would one that differs in
 * something that cannot be read, which is therefore refused.
 */
export function toPlain(input: unknown): unknown {
  let leastBytes = 0;

  function spend(bytes: number): void {
    leastBytes += bytes;
    if (leastBytes > MAX_BYTES) throw tooLarge('input');
  }

  function read(value: unknown, depth: number, field: string): unknown {
    spend(1 + (typeof value === 'string' ? value.length : 0));
    if (typeof value === 'bigint' || (typeof value === 'number' && !Number.isFinite(value))) return String(value);
    // Whoever parsed the call has rounded the number, so the tool would act on another ID than the model gave.
    if (mayBeRounded(value)) refuse(field, `this number ${ROUNDED}`);
    if (typeof value === 'function' || typeof value === 'symbol') refuseUnreadable(field, `a ${typeof value}`);
    if (typeof value !== 'object' || value === null) return value ?? null;
    if (depth > MAX_DEPTH) refuse('', `it is over ${MAX_DEPTH} levels deep, or refers to itself`);

    const inner = (item: unknown): unknown => read(item, depth + 1, field);
    if (Array.isArray(value) && !hasToJson(value)) return Array.from(value, inner);
    // Nearly every object is a plain one, and the tests below take time.
    if (isPlainObject(value) && !hasToJson(value) && showsAllItHas(value)) return readFields(value, depth);

    if (ArrayBuffer.isView(value)) return readBytes(Buffer.from(value.buffer, value.byteOffset, value.byteLength));
    if (types.isAnyArrayBuffer(value)) return readBytes(Buffer.from(value));
    if (hasToJson(value)) return inner(value.toJSON());
    // Only collections: reading an iterator would leave nothing in it for the tool.
    if (Symbol.iterator in value && ('size' in value || 'entries' in value)) {
      return Array.from(value as Iterable<unknown>, inner);
    }
    if (types.isRegExp(value)) return String(value);
    // It says when to stop, and nothing of what to do.
    if (value instanceof AbortSignal) return {};
    if (value instanceof Blob) refuseUnreadable(field, 'a Blob', 'Give its bytes as a Uint8Array');
    if (showsAllItHas(value)) return readFields(value, depth);
    refuseUnreadable(field, 'an object with private state', 'Give plain data, or add toJSON');
  }

  function readFields(value: object, depth: number): object {
    return mapFields(value, (held, name) => {
      spend(held === undefined ? 1 : name.length);
      return held === undefined ? undefined : read(held, depth + 1, name);
    });
  }

  function readBytes(bytes: Buffer): string {
    spend(bytes.length);
    return bytes.toString('base64');
  }

  return read(input, 0, '');
}

function refuseUnreadable(field: string, what: string, advice = 'Give plain data'): never {
  refuse(field, `${what} cannot be compared with an earlier one. ${advice}`);
}

function refuse(field: string, problem: string): never {
  const where = field && `${field.slice(0, 200)}: `;
  throw new OncewardError('invalid_input', `Invalid input: ${where}${problem}`);
}
