import { z } from 'zod';
import type { Action, Actor, Caller } from '../../domain/action/definition';
import { invalidInput } from '../../domain/action/input';
import { toIdentifier } from '../../domain/action/receipt';
import { identifiersIn } from '../../domain/admission/identifiers';
import { duration } from '../../domain/duration';
import { OncewardError } from '../../domain/errors';
import { name } from '../../domain/fields';
import { toJsonText } from '../../domain/json';
import { parsingOf } from '../../domain/size';
import { spellingsOf, subjectsOfAddress } from '../../domain/subject';
import { consult, patienceFor } from './consult';
import type { Context } from '../context';
import { askRule } from './names';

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

/** The one parse whose result is kept: what it gives is what every attempt sends. */
export async function parseCall(context: Context, call: FrozenCall): Promise<ParsedCall> {
  const { action, argumentsText } = call;
  // A wrapped tool's input has been through its own schema, and is taken as it is.
  const payloadText = action.policy.callerOnly ? argumentsText : await parseArguments(call);
  const payloadHash =
    payloadText === argumentsText ? call.argumentsHash : context.ledger.identity.content(JSON.parse(payloadText));

  const target = await askRule(context, call, 'target', payloadText);
  const key = action.key && (await askRule(context, call, 'key', payloadText));
  const declared = action.subjects ? await askRule(context, call, 'subjects', payloadText) : [];
  const subjects = [...new Set([...(call.subjects ?? []), ...declared].flatMap(spellingsOf))];
  return { payloadText, payloadHash, target, key, ...call, subjects };
}

async function parseArguments(call: FrozenCall): Promise<string> {
  const { input } = call.action;
  const given: unknown = JSON.parse(call.argumentsText);
  const parsed = await consult(call, 'schema', 'invalid_input', () => input.safeParseAsync(given, parsingOf(given)));
  if (!parsed.success) throw invalidInput(input, parsed.error);
  return toJsonText(parsed.data, 'input after parsing');
}

/** Each check gets copies of its own, because it may change what it is given. */
export function callerFor({ tenant, actor }: FrozenCall, payloadText: string): Caller<unknown> {
  return { tenant, actor: structuredClone(actor), input: JSON.parse(payloadText) };
}

export async function authorize(call: FrozenCall, payloadText: string): Promise<void> {
  const { action } = call;
  if (!action.authorize) return;
  // A check that could not be made says nothing about an earlier call with this key, hence `unavailable`.
  if (await consult(call, 'authorize', 'unavailable', () => action.authorize?.(callerFor(call, payloadText)))) return;
  throw new OncewardError('not_authorized', `This caller is not authorized to run ${action.name}.`);
}
