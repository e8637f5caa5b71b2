import { z } from 'zod';
import { namesOf, type Action, type Actor } from '../../domain/action/definition';
import { toIdentifier } from '../../domain/action/receipt';
import { identifiersIn } from '../../domain/admission/identifiers';
import { duration } from '../../domain/duration';
import { OncewardError } from '../../domain/errors';
import { name } from '../../domain/fields';
import { toJsonText, toJsonTexts } from '../../domain/json';
import { subjectsOfAddress } from '../../domain/subject';
import type { Entry } from '../../ledger/admission/entry';
import type { PlacedCall } from '../../ledger/admission/situation';
import type { Queryable } from '../../ledger/connection/database';
import type { Position } from '../../ledger/turns/request';
import type { Context } from '../context';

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

/** How a call came in. */
export interface AdmitOptions extends Pick<Entry, 'claimIf' | 'known'> {
  /** The caller's key. */
  key?: string;
  after?: string[];
  /** The caller's transaction. */
  tx?: Queryable;
  turn?: PlacedCall['turn'] & Position;
  /** The caller will make the first attempt at once, so the claim may carry its fence. The caller must then send `fenced`. */
  sendsNow?: boolean;
}

/** A call in the one shape that it has from `freeze` to the rules of admission. Each step on the way only adds to it. */
export interface Call extends TurnOrigin, AdmitOptions, Omit<PlacedCall, 'turn'> {
  action: Action;
  toolCallId?: string;
  argumentsText: string;
  /** What every attempt sends. An action's call has it once it is parsed. */
  payloadText?: string;
  /** What the action's `target` makes of the payload. */
  target?: string;
  /** The subjects that a wrapped tool's addresses are. */
  addresses?: string[];
  /** How long its caller waits for the outcome, and how long each of the action's checks may take. */
  wait: number;
  patience: number;
}

const LEAST_PATIENCE = 2000;
const MOST_PATIENCE = 30_000;

/** Makes a call whose arguments the caller can no longer change. */
export function freeze(
  { ledger }: Context,
  action: Action,
  input: unknown,
  { tenant, actor, metadata, subjects, conversationId, requestId }: TurnOrigin,
  { toolCallId, wait }: { toolCallId: unknown; wait: number },
): Call {
  if (!action?.policy) throw new OncewardError('invalid_input', 'Invalid action: expected the result of defineAction');
  const { text: argumentsText, canonical } = toJsonTexts(input, 'input');
  const hasOrigin = actor !== undefined || metadata !== undefined;
  const copy: Partial<Origin> = hasOrigin ? JSON.parse(toJsonText({ actor, metadata }, 'request')) : {};
  const found = action.policy.callerOnly && identifiersIn(input);
  return {
    action,
    actions: namesOf(action),
    tenant,
    actor: copy.actor,
    metadata: copy.metadata,
    subjects,
    conversationId,
    requestId,
    toolCallId: toIdentifier(toolCallId),
    argumentsText,
    argumentsHash: ledger.identity.contentOfText(canonical),
    // A wrapped tool's input has been through its own schema, and is taken as it is.
    payloadText: found && argumentsText,
    about: found?.identifiers.map((identifier) => ledger.identity.identifier(identifier)),
    addresses: found?.addresses.flatMap(subjectsOfAddress),
    targets: [],
    actionKey: action.key && [],
    wait,
    // No longer than a worker would wait. A caller who waits for no outcome still needs the checks made.
    patience: Math.max(LEAST_PATIENCE, Math.min(wait || Infinity, action.policy.timeout, MOST_PATIENCE)),
    // Admission fills these in. Adding fields to so large an object would cost a repeat a tenth of its time.
    key: undefined,
    callerKey: undefined,
    after: undefined,
    tx: undefined,
    sendsNow: undefined,
    payloadHash: undefined,
    target: undefined,
    actorHash: undefined,
  };
}

/** The intents that a key names, under each name that the action has had. */
export function intentsOf({ ledger }: Context, { tenant, actions }: Call, key?: string): string[] | undefined {
  return key === undefined ? undefined : actions.map((name) => ledger.identity.intent(tenant, name, key));
}
