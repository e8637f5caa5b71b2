import { z } from 'zod';
import type { Action, Actor } from '../domain/action/definition';
import { invalidInput } from '../domain/action/input';
import { toIdentifier } from '../domain/action/receipt';
import { identifiersIn } from '../domain/admission/identifiers';
import { duration } from '../domain/duration';
import { OncewardError, parse } from '../domain/errors';
import { name } from '../domain/fields';
import { toJsonText } from '../domain/json';
import { spellingsOf, subjectsOfAddress } from '../domain/subject';
import { consult, patienceFor } from './consult';
import type { Context } from './context';

/** Who is calling, and what the application attaches to the operation. */
export interface Origin {
  /** Whose operation it is. Keys and targets of different tenants never meet. */
  tenant: string;
  /** Who asked, for the action's `authorize` and `needsApproval`. */
  actor?: Actor;
  /** Handed back by `get` and to hooks. No rule reads it. */
  metadata?: Record<string, unknown>;
  /** The people whose data this is, for `erase`. */
  subjects?: string[];
}

/** The same for a call in a turn. */
export interface TurnOrigin extends Origin {
  conversationId?: string;
  requestId?: string;
}

export const originFields = {
  tenant: name,
  actor: z.custom<Actor>().optional(),
  metadata: z.record(z.string(), z.unknown()).optional(),
  subjects: z.array(name).max(100).optional(),
};

export const waitField = duration.prefault('30s');

/** A call with its arguments frozen, so that the caller can no longer change them. */
export interface FrozenCall extends TurnOrigin {
  action: Action;
  toolCallId?: string;
  argumentsText: string;
  argumentsHash: string;
  /** A wrapped tool's identifiers, and the subjects that its addresses are. */
  about?: string[];
  addresses?: string[];
  /** How long each of the action's checks may take. */
  patience: number;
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
  { tenant, actor, metadata, subjects, conversationId, requestId }: TurnOrigin,
  { toolCallId, wait }: { toolCallId: unknown; wait: number },
): FrozenCall {
  if (!action?.policy) throw new OncewardError('invalid_input', 'Invalid action: expected the result of defineAction');
  const argumentsText = toJsonText(input, 'input');
  const hasOrigin = actor !== undefined || metadata !== undefined;
  const copy: Partial<Origin> = hasOrigin ? JSON.parse(toJsonText({ actor, metadata }, 'request')) : {};
  const found = action.policy.callerOnly && identifiersIn(input);
  return {
    action,
    tenant,
    actor: copy.actor,
    metadata: copy.metadata,
    subjects,
    conversationId,
    requestId,
    toolCallId: toIdentifier(toolCallId),
    argumentsText,
    argumentsHash: ledger.identity.content(input),
    about: found?.identifiers.map((identifier) => ledger.identity.identifier(identifier)),
    addresses: found?.addresses.flatMap(subjectsOfAddress),
    patience: patienceFor(action, wait),
  };
}

const declaredSubjects = z.array(name).max(1000);
const targetField = z.string().min(1, 'must not be empty');

/** The one parse whose result is kept: what it gives is what every attempt sends. */
export async function parseCall({ ledger: { identity } }: Context, call: FrozenCall): Promise<ParsedCall> {
  const { action, argumentsText } = call;
  // A wrapped tool's input has been through its own schema, and is taken as it is.
  const { callerOnly } = action.policy;
  const payload: unknown = callerOnly ? JSON.parse(argumentsText) : await parseArguments(call);
  const payloadText = callerOnly ? argumentsText : toJsonText(payload, 'input after parsing');
  const payloadHash = payloadText === argumentsText ? call.argumentsHash : identity.content(payload);
  const derive = async <T>(what: 'target' | 'key' | 'subjects', schema: z.ZodType<T>): Promise<T> =>
    parse(schema, await consult(call, what, 'invalid_input', () => action[what]?.(payload)), what);

  const target = await derive('target', targetField);
  const key = action.key && (await derive('key', name));
  const declared = action.subjects ? await derive('subjects', declaredSubjects) : [];
  const subjects = [...new Set([...(call.subjects ?? []), ...declared].flatMap(spellingsOf))];
  return { payload, payloadText, payloadHash, target, key, ...call, subjects };
}

async function parseArguments(call: FrozenCall): Promise<unknown> {
  const { input } = call.action;
  const given: unknown = JSON.parse(call.argumentsText);
  const parsed = await consult(call, 'schema', 'invalid_input', () => input.safeParseAsync(given));
  if (!parsed.success) throw invalidInput(input, parsed.error);
  return parsed.data;
}

export async function authorize(call: FrozenCall, input: unknown): Promise<void> {
  const { action, tenant, actor } = call;
  if (!action.authorize) return;
  // A check that could not be made says nothing about an earlier call with this key, hence `unavailable`.
  if (await consult(call, 'authorize', 'unavailable', () => action.authorize?.({ tenant, actor, input }))) return;
  throw new OncewardError('not_authorized', `This caller is not authorized to run ${action.name}.`);
}
