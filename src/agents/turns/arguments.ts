import type { z } from 'zod';
import { OncewardError } from '../../domain/errors';
import { MAX_BYTES, MAX_DEPTH, mayBeRounded, requirePlainJson, ROUNDED } from '../../domain/json';
import { objectWith } from '../../domain/snapshot';
import { allows, InputSchema, listed, PREPROCESSED, type JsonSchema, type JsonType, type Subschema } from './schema';
import { isExact, isRejectedBlank, readScalar } from './text-values';

type Fields = Record<string, unknown>;

/**
 * Arguments as a model sent them, made into what it meant: text is read where the schema wants an object, an array, a
 * number or a boolean, and `null` or `""` leaves out an optional field that cannot take it. The zod schema has yet to
 * see the result.
 */
export function readArguments(input: z.ZodType, sent: unknown): unknown {
  const schema = InputSchema.of(input);
  const path: (string | number)[] = [];
  /** Inside a value that the action preprocesses, where `"10"` may not mean 10. */
  let preprocessed = false;
  const spread = (schemas: Subschema[]): JsonSchema[] =>
    schemas.length === 1 ? schema.choices(schemas[0]!) : [...new Set(schemas.flatMap((one) => schema.choices(one)))];

  function refuse(problem: string): never {
    const where = path.length > 0 ? `${path.join('.').slice(0, 200)}: ` : '';
    throw new OncewardError('invalid_input', `Invalid input: ${where}${problem}`);
  }

  function decode(value: unknown, choices: JsonSchema[]): unknown {
    if (typeof value !== 'string' || any(choices, 'string')) return value;
    if (!any(choices, 'object') && !any(choices, 'array')) return value;
    if (value.length > MAX_BYTES) refuse('it is over 1 MiB');
    if (path.length === 0 && value.trim() === '') return {};
    try {
      return decode(JSON.parse(value), choices);
    } catch {
      // In a field, the schema's own message says best what was expected.
      return path.length === 0 ? refuse('the arguments are not a complete JSON object') : value;
    }
  }

  /** Whether an object could be this member of a union, judged by its own fields. */
  function fits(choice: JsonSchema, value: Fields): boolean {
    const present = (field: string): boolean =>
      value[field] === null ? any(spread([fieldOf(choice, field)]), 'null') : value[field] !== undefined;
    const agrees = ([field, held]: [string, unknown]): boolean =>
      held == null || spread([fieldOf(choice, field)]).some((one) => listed(one)?.includes(held) ?? true);
    return (choice.required ?? []).every(present) && Object.entries(value).every(agrees);
  }

  function readFields(value: Fields, objects: JsonSchema[]): Fields {
    const fitting = objects.length > 1 ? objects.filter((choice) => fits(choice, value)) : [];
    const choices = fitting.length > 0 ? fitting : objects;
    const names: string[] = [];
    const values: unknown[] = [];
    let undeclared: JsonSchema[] | undefined;
    // Not `Object.entries`, which is several times slower on an object with many keys.
    for (const field of Object.keys(value)) {
      const held = value[field];
      const declaring = choices.filter((choice) => declares(choice, field));
      const among = (some: JsonSchema[]): JsonSchema[] => spread(some.map((choice) => fieldOf(choice, field)));
      const schemas = declaring.length > 0 ? among(declaring) : (undeclared ??= among(choices));
      const optional = declaring.some(({ required }) => !required?.includes(field));
      if (optional && standsForNothing(held, schemas)) continue;
      names.push(field);
      values.push(within(field, held, schemas));
    }
    return objectWith(names, values);
  }

  function standsForNothing(value: unknown, choices: JsonSchema[]): boolean {
    if (value === null) return !any(choices, 'null');
    return typeof value === 'string' && !preprocessed && !isPreprocessed(choices) && isRejectedBlank(value, choices);
  }

  function readText(text: string, choices: JsonSchema[]): unknown {
    if (preprocessed || any(choices, 'string')) return text;
    // A coercing schema would make it 0 or false.
    if (isRejectedBlank(text, choices)) refuse('must not be empty');
    const value = readScalar(text, choices);
    if (typeof value === 'number' && !isExact(value, text)) refuse('has more digits than a number can hold');
    return value;
  }

  function within(step: string | number, value: unknown, choices: JsonSchema[]): unknown {
    path.push(step);
    const outside = preprocessed;
    preprocessed ||= isPreprocessed(choices);
    const result = read(decode(value, choices), choices);
    preprocessed = outside;
    path.pop();
    return result;
  }

  function read(value: unknown, choices: JsonSchema[]): unknown {
    // What is too deep or has no place in the schema is refused later, as it stands.
    if (choices.length === 0 || path.length > MAX_DEPTH) return value;
    // Refused here because a coercing schema would make it 0, false or "null".
    if (value === null && !any(choices, 'null')) refuse('must not be null');
    // Whoever parsed the call has rounded it, and two IDs may have become one.
    if (mayBeRounded(value)) refuse(`this number ${ROUNDED}`);
    if (typeof value === 'string') return readText(value, choices);
    if (typeof value !== 'object' || value === null) return value;
    const kind = choices.filter((choice) => allows(choice, Array.isArray(value) ? 'array' : 'object'));
    if (!Array.isArray(value)) return readFields(value as Fields, kind);
    return value.map((item, index) => within(index, item, spread(kind.map((choice) => itemOf(choice, index)))));
  }

  const choices = schema.choices(schema.root);
  preprocessed = isPreprocessed(choices);
  const value = decode(sent, choices);
  requirePlainJson(value, 'input');
  return read(value, choices);
}

const any = (choices: JsonSchema[], type: JsonType): boolean => choices.some((choice) => allows(choice, type));

const isPreprocessed = (choices: JsonSchema[]): boolean => choices.some((choice) => choice[PREPROCESSED]);

const declares = ({ properties = {} }: JsonSchema, field: string): boolean => Object.hasOwn(properties, field);

const fieldOf = (choice: JsonSchema, field: string): Subschema =>
  declares(choice, field) ? choice.properties![field]! : (choice.additionalProperties ?? true);

const itemOf = ({ prefixItems, items }: JsonSchema, index: number): Subschema =>
  prefixItems?.[index] ?? (items as Subschema | undefined) ?? true;
