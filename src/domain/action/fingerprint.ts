import { createHash } from 'node:crypto';
import type { z } from 'zod';

const known = new WeakMap<z.ZodType, string>();

/** Messages change no payload. Reading a default would run it, and a frozen default is kept whatever today's is. */
const IGNORED = new Set(['error', 'defaultValue']);

/** A lazy schema can make new schemas without end. */
const MOST_PARTS = 10_000;

/**
 * Tells two versions of a schema apart, by their structure and the source of their transforms. JSON Schema would not
 * do: it looks the same before and after a deploy that turns dollars into cents.
 */
export function fingerprintOf(schema: z.ZodType): string {
  let fingerprint = known.get(schema);
  if (fingerprint === undefined) {
    fingerprint = hashParts(schema);
    known.set(schema, fingerprint);
  }
  return fingerprint;
}

function hashParts(schema: z.ZodType): string {
  const hash = createHash('sha256');
  // A map visits what is added during its loop, so this is a breadth-first walk that meets each part once.
  const parts = new Map<object, number>([[schema, 0]]);
  for (const [part] of parts) {
    for (const [name, value] of fieldsOf(part)) {
      const isPart = typeof value === 'object' && value !== null && !(value instanceof RegExp);
      if (isPart && !parts.has(value) && parts.size < MOST_PARTS) parts.set(value, parts.size);
      hash.update(JSON.stringify([name, typeof value, isPart ? parts.get(value) : String(value)]));
    }
    hash.update('\n');
  }
  return hash.digest('hex').slice(0, 32);
}

function fieldsOf(part: object): [string, unknown][] {
  const internals = (part as Partial<z.ZodLazy>)._zod;
  if (!internals) return Object.entries(part);
  if (internals.def.type === 'lazy') return [['lazy', internals.innerType]];
  const names = Object.keys(internals.def).filter((name) => !IGNORED.has(name));
  return names.sort().map((name) => [name, Reflect.get(internals.def, name)]);
}
