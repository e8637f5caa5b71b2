import type { z } from 'zod';
import { toJsonText } from '../json';
import { parsingOf } from '../size';
import type { Action } from './definition';
import { fingerprintOf } from './fingerprint';

/** A request as its caller's version of the action froze it. The first two are JSON text. */
export interface FrozenPayload {
  arguments: string;
  payload: string;
  /** The fingerprint of that version's schema. 0.1 froze none. */
  schemaHash: string | null;
}

export type PayloadCheck = { kind: 'same' } | { kind: 'new_defaults'; payload: string } | { kind: 'different' };

type Fields = Record<string, unknown>;

/** A copy of the payload for one of the action's functions. A wrapped tool's take their input from their caller instead. */
export function payloadFor({ policy }: Action, text: string): unknown {
  return policy.callerOnly ? undefined : JSON.parse(text);
}

/**
 * Whether this version of an action would have made the frozen payload. Callers and workers of two versions always
 * overlap, and a payload means what its own version meant: an `amount` of 500 is five dollars to one, and five hundred
 * to the other.
 */
export async function checkPayload(schema: z.ZodType, frozen: FrozenPayload): Promise<PayloadCheck> {
  const made = await parseToText(schema, JSON.parse(frozen.arguments));
  if (made === frozen.payload) return { kind: 'same' };
  // The same schema may still make another payload, if it stamps the time or makes up an ID.
  if (frozen.schemaHash === fingerprintOf(schema)) return { kind: made === undefined ? 'different' : 'same' };

  const [given, payload]: unknown[] = [JSON.parse(frozen.arguments), JSON.parse(frozen.payload)];
  const check = comparePayloads(payload, made, given);
  if (check.kind !== 'different') return check;

  // A default may differ from one parse to the next. The frozen value stands if this version takes it as an argument.
  const completed = withFrozenDefaults(given, payload, made === undefined ? undefined : JSON.parse(made));
  return comparePayloads(payload, await parseToText(schema, structuredClone(completed)), completed);
}

async function parseToText(schema: z.ZodType, given: unknown): Promise<string | undefined> {
  const parsed = await schema.safeParseAsync(given, parsingOf(given));
  return parsed.success ? toJsonText(parsed.data, 'input after parsing') : undefined;
}

function comparePayloads(frozen: unknown, madeText: string | undefined, given: unknown): PayloadCheck {
  if (madeText === undefined) return { kind: 'different' };
  const kind = compare(frozen, JSON.parse(madeText), given);
  return kind === 'new_defaults' ? { kind, payload: madeText } : { kind };
}

/** A field that only `made` has is a new default, unless the caller gave it and their version dropped it. */
function compare(frozen: unknown, made: unknown, given: unknown): PayloadCheck['kind'] {
  if (!isContainer(frozen) || !isContainer(made)) return frozen === made ? 'same' : 'different';
  if (Array.isArray(frozen) !== Array.isArray(made)) return 'different';

  const added = Object.keys(made).filter((field) => !Object.hasOwn(frozen, field));
  if (added.some((field) => Array.isArray(made) || fieldOf(given, field) !== undefined)) return 'different';

  let result: PayloadCheck['kind'] = added.length > 0 ? 'new_defaults' : 'same';
  for (const field of Object.keys(frozen)) {
    const inner = compare(frozen[field], fieldOf(made, field), fieldOf(given, field));
    if (inner === 'different') return inner;
    if (inner === 'new_defaults') result = inner;
  }
  return result;
}

/** The arguments, with the frozen value of each field that they left out and that this version fills in otherwise. */
function withFrozenDefaults(given: unknown, frozen: unknown, made: unknown): unknown {
  if (given === undefined) return compare(frozen, made, undefined) === 'different' ? frozen : undefined;
  if (!isContainer(given) || !isContainer(frozen)) return given;

  const complete = (field: string): unknown =>
    withFrozenDefaults(fieldOf(given, field), fieldOf(frozen, field), fieldOf(made, field));
  if (Array.isArray(given)) return Object.keys(given).map(complete);
  const fields = [...new Set([...Object.keys(given), ...Object.keys(frozen)])];
  return Object.fromEntries(fields.map((field) => [field, complete(field)]).filter(([, value]) => value !== undefined));
}

function isContainer(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null;
}

function fieldOf(value: unknown, field: string): unknown {
  return isContainer(value) && Object.hasOwn(value, field) ? value[field] : undefined;
}
