import { z } from 'zod';
import type { Action, Actor } from '../domain/action/definition';
import { duration } from '../domain/duration';
import { invalid, messageOf, OncewardError, parse, type ErrorCode } from '../domain/errors';
import { name } from '../domain/fields';
import { toJsonText } from '../domain/json';
import type { Context } from './context';

/** Who is calling, and what the application attaches to the operation. */
export interface Origin {
  tenant: string;
  actor?: Actor;
  /** Handed back by `get` and to hooks. No rule reads it. */
  metadata?: Record<string, unknown>;
  /** The people whose data this is, for `erase`. */
  subjects?: string[];
}

export const originFields = {
  tenant: name,
  actor: z.custom<Actor>().optional(),
  metadata: z.record(z.string(), z.unknown()).optional(),
  subjects: z.array(name).max(100).optional(),
};

export const waitField = duration.prefault('30s');

/** A call with its arguments frozen, so that the caller can no longer change them. */
export interface FrozenCall extends Origin {
  action: Action;
  toolCallId?: string;
  argumentsText: string;
  argumentsHash: string;
}

export interface ParsedCall extends FrozenCall {
  payload: unknown;
  payloadText: string;
  payloadHash: string;
  target: string;
  /** What the action's own `key` makes of the payload. */
  key?: string;
}

export function freeze(
  { ledger }: Context,
  action: Action,
  input: unknown,
  origin: Origin,
  toolCallId?: string,
): FrozenCall {
  if (!action?.policy) throw new OncewardError('invalid_input', 'Invalid action: expected the result of defineAction');
  const { tenant, actor, metadata, subjects } = origin;
  const argumentsText = toJsonText(input, 'input');
  const attached = JSON.parse(toJsonText({ actor, metadata }, 'request')) as Partial<Origin>;
  const argumentsHash = ledger.identity.content(input);
  return { action, tenant, ...attached, subjects, toolCallId, argumentsText, argumentsHash };
}

/** Runs one of the action's own functions. Whatever it throws becomes one of the client's error codes. */
export async function consult<T>(code: ErrorCode, what: string, run: () => T | Promise<T>): Promise<T> {
  try {
    return await run();
  } catch (cause) {
    throw new OncewardError(code, `The action's ${what} threw: ${messageOf(cause)}`, { cause });
  }
}

const declaredSubjects = z.array(name).max(1000);
const targetField = z.string().min(1, 'must not be empty');

/** The one parse whose result is kept: what it gives is what every attempt sends. */
export async function parseCall(
  { ledger: { identity } }: Context,
  call: FrozenCall,
  inTurn: boolean,
): Promise<ParsedCall> {
  const { action, argumentsText } = call;
  const parsed = await consult('invalid_input', 'schema', () => action.input.safeParseAsync(JSON.parse(argumentsText)));
  if (!parsed.success) throw invalid('input', parsed.error);

  const payload = parsed.data;
  const payloadText = toJsonText(payload, 'input after parsing');
  const payloadHash = payloadText === argumentsText ? call.argumentsHash : identity.content(payload);
  const target = parse(targetField, await consult('invalid_input', 'target', () => action.target(payload)), 'target');
  const key =
    action.key && inTurn
      ? parse(name, await consult('invalid_input', 'key', () => action.key?.(payload)), 'key')
      : undefined;
  const declared = await consult('invalid_input', 'subjects', () => action.subjects?.(payload) ?? []);
  const subjects = [...new Set([...(call.subjects ?? []), ...parse(declaredSubjects, declared, 'subjects')])];
  return { ...call, payload, payloadText, payloadHash, target, key, subjects };
}

export async function authorize({ action, tenant, actor }: FrozenCall, input: unknown): Promise<void> {
  if (!action.authorize) return;
  // A check that could not be made says nothing about an earlier call with this key, hence `unavailable`.
  if (await consult('unavailable', 'authorize', () => action.authorize?.({ tenant, actor, input }))) return;
  throw new OncewardError('not_authorized', `This caller is not authorized to run ${action.name}.`);
}
