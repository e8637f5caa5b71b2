// What admission is told: the call, and what the ledger holds around it. Names and contents are keyed hashes.
import type { Actor } from '../action/definition';
import type { Status, Summary } from '../operation/outcome';
import type { About } from './apart';
import type { Fingerprint } from './identity';
import type { OfRequest } from './memory';

/** An operation of the same tenant and action as the call. */
export interface Known extends Fingerprint {
  id: string;
  intent: string;
  generation: number;
  /** Whether the caller's key, the action's `key` or its place in a turn gave it its name. */
  namedBy: 'caller' | 'action' | 'turn';
  targetHash: string;
  conversation: string | null;
  request: string | null;
  /** The operation beside which a person is asked about this one. */
  follows: string | null;
  action?: string;
  toolCallId?: string | null;
  /** The model got something else in place of its result. */
  undelivered?: boolean | null;
  about?: About;
  actorHash?: string | null;
  summary: Summary;
  createdAt: number;
  closedAt: number | null;
  erased: boolean;
  /** Which conversations have been told of it, and what. */
  reports?: Told[];
}

export interface Told {
  conversation: string;
  status: Status;
  at: number;
}

/** The ledger may leave out operations that no rule could pick, and may include any others. */
export interface Situation<Operation extends Known> {
  /** Oldest first. */
  operations: Operation[];
  /** For a call in a turn. */
  request?: RequestFacts;
}

export interface RequestFacts {
  /** The ledger's clock. */
  now: number;
  /** When the request first reached any process. */
  firstSeenAt: number;
  /** The intents that have held it, each on one target. */
  holds: { targetHash: string; intent: string }[];
  /** For a wrapped tool's call: the request's operations, of every action, oldest first. */
  made?: OfRequest[];
}

/** A write that an application or a model asks for. */
export interface Call {
  argumentsHash: string;
  /** Missing if the arguments have not been parsed, or today's schema rejects them. */
  payloadHash?: string;
  /** Its target under each name that the action has had. New operations are stored under the first. */
  targets: string[];
  /** The intents that the caller's key names, in the same order. */
  callerKey?: string[];
  /** The same for the action's own `key`. Empty if it has one, and there is no payload to work it out from. */
  actionKey?: string[];
  /** There for a wrapped tool's call. */
  about?: About;
  /** There if the call's actor, in other conversations, can hold it and be held by it. */
  actorHash?: string;
  turn?: TurnCall;
}

/** Where in a conversation a call is made. */
export interface TurnCall {
  conversation: string;
  request: string;
  /** Whether a write that a closed operation would stop goes to a person instead. */
  ask: boolean;
  /** A write that the same run called before it has not succeeded. */
  queuedBehindFailure: boolean;
  /** The request's operations whose end this run has seen for itself, and the status that it saw. */
  seen: ReadonlyMap<string, Status>;
  /** The tool calls that have the tool's own result in the model's history. Such a result names no operation. */
  answeredCalls?: ReadonlySet<string>;
  /** The operations that this run's calls were answered with, whether or not they have ended. */
  own?: ReadonlySet<string>;
  /** What the model had been shown, in refusals too, when it wrote the response that has this call. */
  shown?: ReadonlyMap<string, Status>;
  /** The value of the offer that this call takes. */
  again?: string;
  /** How many calls that a `read` rule let by the run has made since its latest operation. */
  looks?: number;
  /**
   * The proxy cannot see the user's messages, so the cooldown stands in for the request. `outdated` are the errors after
   * which it has seen another tool write. `told` is what it had said, before this request, of operations that may be
   * another person's: a report in the ledger would count for that person too.
   */
  proxy?: { outdated: Pick<ReadonlySet<string>, 'has'>; told?: ReadonlyMap<string, Status> };
  // The action's own settings.
  /** It is a wrapped tool with no `target`, so its identifiers say what a call is about. */
  untargeted?: boolean;
  sharedTarget: boolean;
  perRequest: number;
  cooldown: number;
}

/** A request to send a failed operation again. */
export interface Retry {
  retryOf: string;
  /** Who asks, if it is an agent and not an operator. */
  agent?: Actor;
  /** The failed operation's actor. */
  owner?: Actor;
}

/** The call is answered with an operation that exists, and starts nothing. */
export interface Match<Operation> {
  kind: 'repeat' | 'conflict' | 'held';
  operation: Operation;
  /** Other operations in the call's way, which the same refusal names. */
  others?: Operation[];
  /** They hold the call only because the model has not been shown them. */
  untilShown?: true;
}

/** The call may be a second wish or a second try, so it is neither sent nor said to be done. */
export interface Offer<Operation> {
  kind: 'offer';
  operation: Operation;
  /** What makes the call run after all. Without it there is only a refusal. */
  again?: string;
}

export interface New<Operation> {
  kind: 'new';
  /** If present, the new operation awaits a person's approval, beside this one. */
  follows?: Operation;
  /** For a call that no key names: how many operations its request has made on the target before. */
  ordinal?: number;
  /** For a call whose key has named only operations that hold nothing: the generation after theirs. */
  generation?: number;
}

export interface Skipped {
  kind: 'skipped';
}

/** The call can never be made as it stands. */
export interface Refused {
  kind: 'refused';
  code: 'conflict' | 'invalid_input' | 'not_authorized';
  message: string;
}

export type Admission<Operation> = Match<Operation> | Offer<Operation> | New<Operation> | Skipped | Refused;
