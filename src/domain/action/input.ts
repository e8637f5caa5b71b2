// What can be told of an action's input from the structure of its schema.
import type { z } from 'zod';
import { invalid, type OncewardError } from '../errors';
import { MAX_DEPTH } from '../json';

type Schema = z.core.$ZodType;

/** A schema inside another. `field` is where its value lies, if that is not the same place; `*` is any item or key. */
interface Part {
  schema: Schema;
  field?: string;
}

/** Whether a schema's value comes straight from the arguments, and whether what it gives goes straight into the payload. */
interface Exposure {
  fromJson: boolean;
  toJson: boolean;
}

const INSTEAD: Record<string, string> = {
  date: 'z.iso.datetime() or z.iso.date()',
  bigint: 'z.string().regex(/^\\d+$/)',
  map: 'z.record()',
  set: 'z.array()',
  file: 'z.base64() or z.url()',
  symbol: 'z.string()',
  nan: 'z.null()',
  promise: 'the schema of its value',
  function: 'a name for it, in z.enum()',
};

/** A lazy schema can make new schemas without end. */
const MOST_PARTS = 10_000;

/** Names a field that no call could ever fill, because arguments and payloads are JSON, and says what to use. */
export function findNonJson(input: Schema): string | undefined {
  const ancestors = new Set<Schema>();
  let visited = 0;

  function visit(schema: Schema, path: string[], exposure: Exposure): string | undefined {
    if (ancestors.has(schema) || ancestors.size > MAX_DEPTH || ++visited > MOST_PARTS) return undefined;
    const { def } = (schema as z.core.$ZodTypes)._zod;
    const kind = nonJsonKind(schema);
    const coerces = 'coerce' in def && def.coerce;
    if (kind && (exposure.toJson || (exposure.fromJson && !coerces))) {
      const advice = INSTEAD[kind] ?? 'z.string() or z.object()';
      return `${path.join('.') || 'it'} is a ${kind}, which JSON cannot carry. Use ${advice}, and convert it in execute`;
    }

    ancestors.add(schema);
    const faults =
      def.type === 'pipe'
        ? [visit(def.in, path, { ...exposure, toJson: false }), visit(def.out, path, { ...exposure, fromJson: false })]
        : partsOf(schema).map((part) => visit(part.schema, part.field ? [...path, part.field] : path, exposure));
    ancestors.delete(schema);
    // A call can pass a union by any of its members.
    return def.type === 'union' && faults.includes(undefined) ? undefined : faults.find(Boolean);
  }

  try {
    return visit(input, [], { fromJson: true, toJson: true });
  } catch (error) {
    // A lazy part may name a schema that is defined further down its file. Each call is still checked.
    if ((error as Error).name === 'ReferenceError') return undefined;
    throw error;
  }
}

function nonJsonKind({ _zod: { def, bag } }: Schema): string | undefined {
  const instanceOf = (bag.Class as { name: string } | undefined)?.name;
  if (instanceOf === 'Date') return 'date';
  if (instanceOf && instanceOf !== 'Array' && instanceOf !== 'Object') return instanceOf;
  return def.type in INSTEAD ? def.type : undefined;
}

/** The refusal of arguments. A model that is not told that it may leave a field out makes up a value for it. */
export function invalidInput(input: Schema, error: z.ZodError): OncewardError {
  const issues = error.issues
    .slice(0, 5)
    .map((issue) =>
      isOptional(input, issue.path) ? { ...issue, message: `${issue.message} (it may be left out)` } : issue,
    );
  return invalid('input', { issues } as z.ZodError);
}

function isOptional(schema: Schema, path: readonly PropertyKey[], depth = 0): boolean {
  const [next, ...rest] = path;
  if (next === undefined || depth > MAX_DEPTH) return false;
  return partsOf(schema).some((part) => {
    if (part.field === undefined) return isOptional(part.schema, path, depth + 1);
    if (part.field !== '*' && part.field !== String(next)) return false;
    if (rest.length > 0) return isOptional(part.schema, rest);
    return typeof next === 'string' && part.field === next && part.schema._zod.optin !== undefined;
  });
}

function partsOf(schema: Schema): Part[] {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  switch (def.type) {
    case 'object':
      return Object.entries(def.shape).map(([field, inner]) => ({ field, schema: inner }));
    case 'array':
      return [{ field: '*', schema: def.element }];
    case 'record':
      return [{ field: '*', schema: def.valueType }];
    case 'tuple':
      return def.items.map((inner, index) => ({ field: String(index), schema: inner }));
    case 'union':
      return def.options.map((inner) => ({ schema: inner }));
    case 'intersection':
      return [{ schema: def.left }, { schema: def.right }];
    case 'pipe':
      return [{ schema: def.in }];
    case 'lazy':
      return [{ schema: def.getter() }];
    default:
      return 'innerType' in def ? [{ schema: def.innerType }] : [];
  }
}
