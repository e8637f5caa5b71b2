import { z } from 'zod';
import { OncewardError } from '../../domain/errors';

export type JsonSchema = z.core.JSONSchema.JSONSchema;
export type Subschema = JsonSchema | boolean;
export type ObjectSchema = JsonSchema & { type: 'object' };

/** Marks a value that the action's own code reads before its schema does, and so may understand in its own way. */
export const PREPROCESSED = 'x-onceward-preprocessed';

/** What a zod schema accepts, as JSON Schema. */
export class InputSchema {
  static readonly #known = new WeakMap<z.ZodType, InputSchema>();
  readonly #expanded = new WeakMap<JsonSchema, JsonSchema[]>();

  private constructor(readonly root: JsonSchema) {}

  static of(input: z.ZodType): InputSchema {
    const known = this.#known.get(input);
    if (known) return known;
    const { $schema: _, ...root } = z.toJSONSchema(input, {
      io: 'input',
      unrepresentable: 'any',
      // Left as "anything", a coerced date would turn null into 1970.
      override: ({ zodSchema, jsonSchema }) => {
        if (zodSchema._zod.def.type === 'date') Object.assign(jsonSchema, { type: 'string', format: 'date-time' });
        const { def } = zodSchema._zod;
        if (def.type === 'pipe' && def.in._zod.def.type === 'transform') jsonSchema[PREPROCESSED] = true;
      },
    });
    const schema = new InputSchema(root);
    this.#known.set(input, schema);
    return schema;
  }

  /** The plain schemas of which a value must fit one: references followed, unions spread, intersections merged. */
  choices(schema: Subschema): JsonSchema[] {
    if (typeof schema === 'boolean') return schema ? [ANYTHING] : [];
    const known = this.#expanded.get(schema);
    if (known) return known;
    // A union that names itself adds nothing to itself.
    this.#expanded.set(schema, []);

    const { $ref, anyOf, oneOf, allOf = [], ...own } = schema;
    const parts = [...allOf, ...($ref ? [this.#follow($ref)] : [])].map((part) => this.choices(part));
    for (const union of [anyOf, oneOf]) if (union) parts.push(union.flatMap((part) => this.choices(part)));
    const choices = parts.reduce((all, part) => all.flatMap((a) => part.flatMap((b) => both(a, b))), [own]);
    this.#expanded.set(schema, choices);
    return choices;
  }

  /** A copy to offer as a tool's parameters, which every vendor wants to be one object. */
  parameters(tool: string): ObjectSchema {
    const [only, ...others] = this.choices(this.root);
    if (only?.type === 'object' && others.length === 0) {
      return JSON.parse(JSON.stringify(only, (key, value: unknown) => (key === PREPROCESSED ? undefined : value)));
    }
    const advice = 'Put it in a field, as in z.object({ value: ... })';
    throw new OncewardError('invalid_input', `${tool} cannot be a tool: its input is not an object schema. ${advice}.`);
  }

  #follow(ref: string): Subschema {
    if (ref === '#') return this.root;
    return this.root.$defs?.[ref.replace('#/$defs/', '').replaceAll('~1', '/').replaceAll('~0', '~')] ?? true;
  }
}

const ANYTHING: JsonSchema = {};

export type JsonType = 'null' | 'string' | 'number' | 'boolean' | 'object' | 'array';

/** Whether a plain schema lets a value be of this JSON type. */
export function allows(schema: JsonSchema, type: JsonType): boolean {
  if (schema.not) return false;
  if (schema.type) return [schema.type].flat().some((own) => (own === 'integer' ? 'number' : own) === type);
  return listed(schema)?.some((value) => (value === null ? 'null' : typeof value) === type) ?? true;
}

/** The only values that a plain schema takes, if it lists them. */
export const listed = (schema: JsonSchema): unknown[] | undefined => ('const' in schema ? [schema.const] : schema.enum);

function both(a: JsonSchema, b: JsonSchema): JsonSchema[] {
  const merged = { ...b, ...a };
  if (a.type && b.type) {
    const types = [a.type].flat().filter((type) => [b.type].flat().includes(type));
    if (types.length === 0 && (allows(a, 'null') || allows(b, 'null'))) return [];
    if (types.length === 1) merged.type = types[0];
  }
  if (a.required && b.required) merged.required = [...new Set([...a.required, ...b.required])];
  if (a.properties && b.properties) {
    const shared = Object.entries(a.properties)
      .filter(([field]) => Object.hasOwn(b.properties!, field))
      .map(([field, schema]) => [field, { allOf: [schema, b.properties![field]] }]);
    merged.properties = { ...a.properties, ...b.properties, ...Object.fromEntries(shared) };
  }
  return [merged];
}
