import { types } from 'node:util';
import { OncewardError } from '../../domain/errors';
import { isPlainObject, MAX_BYTES, MAX_DEPTH, mayBeRounded, ROUNDED, tooLarge } from '../../domain/json';
import { namesIfAllItHas } from '../../domain/readable';
import { hasToJson } from '../../domain/size';
import { snapshotWith } from '../../domain/snapshot';

export interface Plain {
  snapshot: unknown;
  /** The input was made of ordinary objects, lists and JSON's values, so the snapshot's value is a true copy. */
  isExact: boolean;
  /** Roughly the memory that the snapshot takes, in characters. */
  size: number;
}

/**
 * A tool's input as plain JSON, for identity and for people to read. `JSON.stringify` would turn every `Map`, `Set` or
 * `ArrayBuffer` into `{}`, and a different call would then be taken for a repeat. So would one that differs in
 * something that cannot be read, which is therefore refused.
 */
export function toPlain(input: unknown): Plain {
  let leastBytes = 0;
  let parts = 0;
  let isExact = true;

  function spend(bytes: number): void {
    leastBytes += bytes;
    parts++;
    if (leastBytes > MAX_BYTES) throw tooLarge('input');
  }

  function read(value: unknown, depth: number, field: string): unknown {
    spend(1 + (typeof value === 'string' ? value.length : 0));
    // Whoever parsed the call has rounded the number, so the tool would act on another ID than the model gave.
    if (mayBeRounded(value) && Number.isFinite(value)) refuse(field, `this number ${ROUNDED}`);
    if (value === null || typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value))
      return value;
    if (typeof value !== 'object') return readScalar(value, field);
    if (depth > MAX_DEPTH) refuse('', `it is over ${MAX_DEPTH} levels deep, or refers to itself`);

    const isList = Array.isArray(value) && !hasToJson(value);
    const names = !isList && isPlainObject(value) && !hasToJson(value) && namesIfAllItHas(value);
    if (!isList && !names) return readOther(value, depth, field);
    isExact &&= Object.getPrototypeOf(value) === (isList ? Array.prototype : Object.prototype);
    return names ? readFields(value, names, depth) : readItems(value as unknown[], depth, field);
  }

  function readScalar(value: unknown, field: string): string | null {
    if (typeof value === 'function' || typeof value === 'symbol') refuseUnreadable(field, `a ${typeof value}`);
    isExact = false;
    return value === undefined ? null : String(value);
  }

  function readOther(value: object, depth: number, field: string): unknown {
    isExact = false;
    if (ArrayBuffer.isView(value)) return readBytes(Buffer.from(value.buffer, value.byteOffset, value.byteLength));
    if (types.isAnyArrayBuffer(value)) return readBytes(Buffer.from(value));
    if (hasToJson(value)) return read(value.toJSON(), depth + 1, field);
    // Only collections: reading an iterator would leave nothing in it for the tool.
    if (Symbol.iterator in value && ('size' in value || 'entries' in value)) {
      return readItems(value as Iterable<unknown>, depth, field);
    }
    if (types.isRegExp(value)) return String(value);
    // It says when to stop, and nothing of what to do.
    if (value instanceof AbortSignal) return {};
    if (value instanceof Blob) refuseUnreadable(field, 'a Blob', 'Give its bytes as a Uint8Array');
    const names = namesIfAllItHas(value);
    if (names) return readFields(value, names, depth);
    refuseUnreadable(field, 'an object with private state', 'Give plain data, or add toJSON');
  }

  function readItems(items: Iterable<unknown>, depth: number, field: string): unknown[] {
    const snapshots: unknown[] = [];
    for (const item of items) snapshots.push(read(item, depth + 1, field));
    return snapshots;
  }

  function readFields(value: object, names: string[], depth: number): object {
    const snapshots = names.map((name) => {
      const held = (value as Record<string, unknown>)[name];
      spend(held === undefined ? 1 : name.length);
      return held === undefined ? undefined : read(held, depth + 1, name);
    });
    return snapshotWith(names, snapshots);
  }

  function readBytes(bytes: Buffer): string {
    spend(bytes.length);
    return bytes.toString('base64');
  }

  return { snapshot: read(input, 0, ''), isExact, size: leastBytes + 16 * parts };
}

function refuseUnreadable(field: string, what: string, advice = 'Give plain data'): never {
  refuse(field, `${what} cannot be compared with an earlier one. ${advice}`);
}

function refuse(field: string, problem: string): never {
  const where = field && `${field.slice(0, 200)}: `;
  throw new OncewardError('invalid_input', `Invalid input: ${where}${problem}`);
}
