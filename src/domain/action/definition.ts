import { z } from 'zod';
import type { Duration } from '../duration';
import type { OutgoingRequest } from '../ending/request';
import { OncewardError, parse } from '../errors';
import { defaultTimeout, definitionSchema, policyOf, storableName } from './checks';
import { findNonJson } from './input';
import type { LimitDefinition } from './limit';
import type { Policy } from './policy';

type Awaitable<T> = T | Promise<T>;

/** A number stands for its text. */
export type Name = string | number | bigint;

/** Who asked for an operation: an ID, or any plain JSON that `authorize` understands. */
export type Actor = string | Record<string, unknown>;

/** What the provider promises. Declare nothing that its documentation does not. */
export interface ContractDefinition {
  /** How long the provider remembers an idempotency key, or `'none'`. */
  keyRetention: Duration;
  /** A lookup begun this long after an attempt's deadline that finds nothing is proof. */
  absenceProvenAfter?: Duration;
  /** How long after a deadline an operator must wait before saying "it did not happen". The default is one minute. */
  settleTime?: Duration;
  /** How long an operation may be `processing` before it goes to an operator. The default is 14 days. */
  completesWithin?: Duration;
}

/** Whose operation it is, as its request said. */
export interface Requester {
  tenant: string;
  /** Who asked, for credentials that differ by user. */
  actor?: Actor;
  metadata?: Record<string, unknown>;
}

interface CallContext<Prepared> extends Requester {
  /** Put it on the object at the provider, so that a lookup can find the object. */
  operationId: string;
  /** Aborts when the action's `timeout` runs out. */
  signal: AbortSignal;
  /** What `prepare` returned. */
  prepared: Prepared;
}

export interface ExecuteContext<Prepared = unknown> extends CallContext<Prepared> {
  /** Pass it to the provider. It stays the same for as long as a resend must be matched with the first request. */
  idempotencyKey: string;
  /** Which attempt this is, counting from 1. */
  attempt: number;
}

export interface LookupContext<Prepared = unknown> extends CallContext<Prepared> {
  /** No object of this operation is older, by the ledger's clock. */
  firstSentAt: Date;
  /** The operation's object, if it is known, as it is while the operation is `processing`. */
  objectId?: string;
}

/** What `execute` returns when the provider has accepted the request. */
export interface Receipt<Result = unknown> {
  /** The provider's ID of the object that was made. Search and webhooks find the operation by it. */
  objectId?: string;
  /** The provider's ID of the request, for its logs and its support. */
  requestId?: string;
  /** What callers get back, repeats too. It must be JSON of at most 1 MiB. */
  result?: Result;
  /** The provider has the object, and its result is still to come. Give the `objectId` with it. */
  processing?: boolean;
  /** Why the object came to nothing. The operation fails with this reason. */
  failed?: string;
  /** What was left undone, such as a recipient who was refused. A model is told it with the success. */
  caveat?: string;
}

export type LookupAnswer<Result = unknown> = ({ found: true } & Receipt<Result>) | { found: false };

/** A URL, or a URL with the provider's name, which the console shows as "Look in Stripe". */
export type Link = string | { url: string; provider: string };

export interface Caller<Input> {
  tenant: string;
  actor: Actor | undefined;
  input: Input;
}

export interface ActionDefinition<Schema extends z.ZodType = z.ZodType, Result = unknown, Prepared = unknown> {
  /** The name of the action, and of its tool. It may have up to 64 letters, digits, `_` and `-`. */
  name: string;
  /** Up to ten earlier names, oldest first. They keep their keys, holds and open operations. Never drop one. */
  formerly?: readonly string[];
  /** What a model is told that the tool does. */
  description?: string;
  /** The arguments' schema. What it parses them to is frozen, and sent on every attempt. */
  input: Schema;
  /** The schema of a success's `result`. A result that fails it is still a success, and is marked `invalid`. */
  output?: z.ZodType<Result>;
  /**
   * Names the thing that the write affects, such as a payment or a recipient. Leave out amounts and free text, so that
   * a reworded call has the same target.
   */
  target(input: z.output<Schema>): Name;
  /**
   * Set it where many conversations write to one target, such as a channel, so that they do not hold each other. The
   * default is `false`.
   */
  sharedTarget?: boolean;
  /** How many writes one request may make to one target. The default is 1, and the most 1,000. */
  perRequest?: number;
  /** How long an identical payload is held in the same conversation, even after the user was told. The default is none. */
  cooldown?: Duration;
  /**
   * Names the intent from the input, such as an invoice's number. Calls with the same key are one operation, in turns
   * and in `client.run` alike.
   */
  key?(input: z.output<Schema>): Name;
  /** The people whose data an input holds, for `erase`. They are added to those that the request or turn names. */
  subjects?(input: z.output<Schema>): Name[];
  /** What the provider promises about keys and lookups. `'none'` is short for `{ keyRetention: 'none' }`. */
  contract: ContractDefinition | 'none';
  /** How long one attempt or lookup may take. The default is 30 seconds, and the most an hour or `keyRetention`. */
  timeout?: Duration;
  /** How often to try, up to 1,000 times. The default is 30 attempts, from one second to five minutes apart. */
  retry?: { maxAttempts?: number; initialDelay?: Duration; maxDelay?: Duration };
  /** How many attempts may be in flight, or be made in a period. The others wait, and spend no attempt. */
  limit?: LimitDefinition;
  /** An operation not sent this long after it was cleared to run fails as expired. The default is 24 hours. */
  startWithin?: Duration;
  /** An operation not approved in this time fails as expired. The default is 7 days. */
  approveWithin?: Duration;
  /**
   * Fetches what `execute` and `lookup` need, before each is called. A throw spends no attempt and leaves no doubt, and
   * only the error's name is stored.
   */
  prepare?(context: Requester): Awaitable<Prepared>;
  /** Sends the request once. `NoEffectError` is the only way to say that it did nothing. */
  execute(input: z.output<Schema>, context: ExecuteContext<Prepared>): Promise<Receipt<Result>>;
  /** Searches for this operation's object. A throw means "don't know". It is tried for 20 seconds before anyone is paged. */
  lookup?(input: z.output<Schema>, context: LookupContext<Prepared>): Promise<LookupAnswer<Result>>;
  /** The provider's own page for the operation, where an operator can look. The console links to it. */
  link?(input: z.output<Schema>, ids: { objectId?: string; operationId: string }): Link | undefined;
  /**
   * Whether this caller may run the action. It is asked for every call, repeats too, and again before every attempt.
   * A call waits for this, `input` and `needsApproval` as long as its `wait`, but at least 2 seconds, and at most 30
   * seconds or the `timeout`. It then fails as `unavailable`.
   */
  authorize?(caller: Caller<z.output<Schema>>): Awaitable<boolean>;
  /**
   * Whether a person must approve it. It runs for a new call, and again on the worker before the first attempt.
   * `unresolved` counts this action's `unknown` operations on the same target.
   */
  needsApproval?(caller: Caller<z.output<Schema>> & { unresolved: number }): Awaitable<boolean>;
}

export interface Action<
  Schema extends z.ZodType = z.ZodType,
  Result = unknown,
  Prepared = unknown,
  Name extends string = string,
> extends Readonly<ActionDefinition<Schema, Result, Prepared>> {
  readonly name: Name;
  readonly policy: Policy;
  /** @internal It is a wrapped tool with no `target`, so the identifiers in its input say what a call is about. */
  readonly untargeted?: boolean;
  /** @internal What an MCP server calls the tool, and so what its rule goes under. */
  readonly mcpName?: string;
  /** @internal A wrapped tool's rule of that name. */
  readonly harmless?: (request: OutgoingRequest) => boolean;
}

/**
 * Checks an action's definition and throws `invalid_input`, naming the field, if it is wrong.
 *
 * @example
 * const refund = defineAction({
 *   name: 'refund',
 *   input: z.object({ charge: z.string(), cents: z.int().positive() }),
 *   target: ({ charge }) => charge,
 *   contract: { keyRetention: '24h' },
 *   async execute(input, { idempotencyKey, signal }) {
 *     return { objectId: (await payments.refund(input, { idempotencyKey, signal })).id };
 *   },
 * });
 */
export function defineAction<
  Schema extends z.ZodType,
  Result = unknown,
  Prepared = undefined,
  Name extends string = string,
>(definition: ActionDefinition<Schema, Result, Prepared> & { name: Name }): Action<Schema, Result, Prepared, Name> {
  const subject = `action ${definition?.name ?? 'definition'}`;
  const checked = parse(definitionSchema, definition, subject);
  const nonJson = findNonJson(definition.input);
  if (nonJson) throw new OncewardError('invalid_input', `Invalid ${subject}: input: ${nonJson}`);
  return Object.freeze({ ...definition, policy: policyOf(checked) });
}

/** What is known of an action whose code is in its caller's process. */
export type CallerOnlyDefinition = Omit<ActionDefinition, 'input' | 'execute' | 'retry'>;

const anyJson = z.unknown();

/** An action that only its caller can run. It may have any name, and whoever calls it supplies `execute`. */
export function defineCallerOnly(definition: CallerOnlyDefinition): Action {
  const { name, contract, timeout = defaultTimeout(contract) } = definition;
  const complete = {
    ...definition,
    timeout,
    input: anyJson,
    retry: { maxAttempts: 3 },
    execute: () => Promise.reject(new Error(`Only its caller can run ${name}`)),
  };
  parse(storableName, name, 'name');
  const checked = parse(definitionSchema, { ...complete, name: 'any' }, `rule for ${name}`);
  return Object.freeze({ ...complete, policy: { ...policyOf(checked), callerOnly: true as const } });
}

const defined = z.custom<Action>((value) => 'policy' in Object(value), 'expected the result of defineAction');

/**
 * Every name that an action has had, oldest first. Keys and targets are hashed under the first, so that callers from
 * before a rename and after it meet each other's operations.
 */
export function namesOf({ formerly = [], name }: Action): string[] {
  return [...new Set([...formerly, name])];
}

/** Indexes actions by name, and refuses a list in which a name, present or former, is taken twice. */
export function byName(actions: readonly Action[]): Map<string, Action> {
  const list = z.array(defined).superRefine((all, context) => {
    const twice = all.flatMap(namesOf).find((name, index, names) => names.indexOf(name) < index);
    if (twice) context.addIssue(`two are named ${twice}`);
  });
  return new Map(parse(list, actions, 'actions').map((action) => [action.name, action]));
}

/** Indexes actions by their former names too, which stored operations and older callers still use. */
export function byAnyName(actions: readonly Action[]): Map<string, Action> {
  return new Map([...byName(actions).values()].flatMap((action) => namesOf(action).map((name) => [name, action])));
}
