import { stringify } from 'safe-stable-stringify';
import { OncewardError } from './errors';
import { textsOf, type Listed, type Texts } from './json-texts';
import { hasTooManyValues } from './size';
import { Fields, fieldsIn, isWide } from './snapshot';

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
  requireRoom(text, subject);
  return text;
}

/** The same with its canonical form, for a value that is to be hashed. It may be a snapshot. */
export function toJsonTexts(value: unknown, subject: string): Texts {
  const listed = requirePlainJson(value, subject);
  const texts = listed
    ? textsOf(value, listed)
    : { text: JSON.stringify(value), canonical: stringify(value) as string };
  requireRoom(texts.text, subject);
  return texts;
}

function requireRoom(text: string, subject: string): void {
  if (Buffer.byteLength(text) > MAX_BYTES) throw tooLarge(subject);
}

/**
 * Passes a value that survives a round trip through JSON unchanged, apart from fields that are `undefined`.
 * Anything else is `invalid_input`, found without reading far past the limits. It gives the fields of the wide objects, if
 * there are any, so that nobody need list them again.
 */
export function requirePlainJson(value: unknown, subject: string): Listed | undefined {
  const path: (string | number)[] = [];
  let leastBytes = 0;
  let listed: Listed | undefined;

  function refuse(problem: string): never {
    throw new OncewardError('invalid_input', `Invalid ${subject}: ${problem}`);
  }

  function visit(node: unknown): void {
    leastBytes += 1 + (typeof node === 'string' ? node.length : 0);
    if (leastBytes > MAX_BYTES) throw tooLarge(subject);
    if (node === null || typeof node === 'string' || typeof node === 'boolean' || Number.isFinite(node)) return;

    if (!Array.isArray(node) && !(node instanceof Fields) && !isPlainObject(node)) {
      const kind = typeof node === 'object' ? (node.constructor?.name ?? 'object') : typeof node;
      const where = path.length > 0 ? path.join('.').slice(0, 200) : 'it';
      refuse(`${where} is not plain JSON (${typeof node === 'number' ? node : kind})`);
    }
    if (path.length >= MAX_DEPTH) refuse(`it is over ${MAX_DEPTH} levels deep, or refers to itself`);

    if (Array.isArray(node)) {
      for (let at = 0; at < node.length; at++) visitAt(at, node[at]);
      return;
    }
    const fields = fieldsIn(node);
    const { names, values } = fields;
    if (isWide(names)) (listed ??= new Map()).set(node, fields);
    for (let at = 0; at < names.length; at++) {
      if (values[at] === undefined) continue;
      leastBytes += (names[at] as string).length;
      visitAt(names[at] as string, values[at]);
    }
  }

  function visitAt(step: string | number, child: unknown): void {
    path.push(step);
    visit(child);
    path.pop();
  }

  visit(value);
  return listed;
}

// Not compared with Object.prototype, which differs between realms such as Jest's.
export function isPlainObject(value: unknown): value is object {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}
