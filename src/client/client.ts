import type { z } from 'zod';
import type { Answer } from '../commands/answer';
import type { Pause } from '../commands/pause';
import { runCommand, type CommandSpec } from '../commands/command';
import { namesOf, type Action } from '../domain/action/definition';
import type { Duration } from '../domain/duration';
import { OncewardError, parse } from '../domain/errors';
import type { Event } from '../domain/operation/events';
import type { Outcome } from '../domain/operation/outcome';
import { outcomeOf } from '../ledger/operations/read';
import { beginTurn } from '../agents/observing/invalid-turn';
import { RemoteCalls } from '../agents/tools/remote-calls';
import type { Turn, TurnOptions } from '../agents/turns/turn';
import { waitField } from '../engine/admission/call';
import { find, type Context, type OperationRef } from '../engine/context';
import { inbox, nextInInbox, type Inbox, type InboxRequest, type NextRequest, type Waiting } from '../queries/inbox';
import * as inspect from '../queries/inspect';
import { list, type ListRequest, type Page } from '../queries/list';
import { observed, type Observed, type ObservedRequest } from '../queries/observed/report';
import { overview, type Overview, type OverviewRequest } from '../queries/overview';
import { related, type Related } from '../queries/related';
import { verify, type Verified, type VerifyRequest } from '../queries/verify';
import { runUntilRest } from '../engine/run';
import { submit, type RunRequest, type SubmitRequest } from '../engine/submit';
import { logActivity } from '../telemetry/log';
import { Metrics } from '../telemetry/metrics';
import { Tokens } from '../ledger/tokens';
import { Commands } from './commands';

const waitSchema = inspect.refSchema.extend({ wait: waitField });

/** What backends and operators call. It throws only `OncewardError`. */
export class Client extends Commands {
  /** Credentials for `onceward serve`. */
  readonly tokens: Tokens;
  /** @internal Behind `/v1/attempts`. */
  readonly remoteCalls: RemoteCalls;
  readonly #context: Context;
  readonly #metrics: Metrics;
  readonly #close?: () => Promise<void>;

  /** Use `createClient`, or a worker's `client`. */
  constructor(context: Context, close?: () => Promise<void>) {
    super();
    this.#close = close;
    this.#context = context;
    this.#metrics = new Metrics(context.ledger, context.logger);
    logActivity(context.ledger, context.logger);
    this.tokens = new Tokens(context.ledger);
    this.remoteCalls = new RemoteCalls(context);
  }

  /** @internal For the layers below that are handed a client, such as the MCP proxy. */
  get context(): Context {
    return this.#context;
  }

  /**
   * Runs the action at most once for this key, and waits until it is closed or needs a person.
   *
   * @example
   * const outcome = await client.run(refund, { tenant: 'acme', key: 'return-1042', input: { charge, cents: 500 } });
   * if (outcome.effect === 'possible') console.log('Not confirmed yet');
   */
  run<Schema extends z.ZodType, Result>(
    action: Action<Schema, Result>,
    request: RunRequest<z.input<Schema>>,
  ): Promise<Outcome<Result>> {
    return this.#ask(submit, action, request, true) as Promise<Outcome<Result>>;
  }

  /** `run` without the wait. */
  submit<Schema extends z.ZodType, Result>(
    action: Action<Schema, Result>,
    request: SubmitRequest<z.input<Schema>>,
  ): Promise<Outcome<Result>> {
    return this.#ask(submit, action, request, false) as Promise<Outcome<Result>>;
  }

  /**
   * Begins one run of a model. Call it as soon as the request arrives.
   *
   * @example
   * const turn = client.turn({ tenant: 'acme', conversationId: message.chatId, requestId: message.id });
   * const result = await turn.call(sendEmail, argumentsFromTheModel);
   * await deliver(result.message);
   * await turn.finish();
   */
  turn(options: TurnOptions): Turn {
    return beginTurn(this.#context, options);
  }

  /**
   * Waits until the operation is closed or needs a person, for 30 seconds by default. Given its action, an inline client
   * takes the steps that are due meanwhile.
   */
  async wait(request: OperationRef & { wait?: Duration }, action?: Action): Promise<Outcome> {
    const { wait, ...ref } = parse(waitSchema, request, 'request');
    const row = await this.#ask(find, ref);
    // Another action would send this operation's payload to the wrong place.
    if (action && !namesOf(action).includes(row.action)) {
      throw new OncewardError('invalid_input', `The action of ${row.id} is ${row.action}, not ${action.name}.`);
    }
    return outcomeOf(await runUntilRest(this.#context, row, { wait, action }));
  }

  /** The outcome with its frozen request. */
  get(request: OperationRef): Promise<inspect.Operation> {
    return this.#ask(inspect.get, request);
  }

  /** Everything that happened to the operation, in order. */
  events(request: OperationRef): Promise<Event[]> {
    return this.#ask(inspect.events, request);
  }

  /** Which layers tried to do it twice, and what an operator may decide now. */
  explain(request: OperationRef): Promise<inspect.Explanation> {
    return this.#ask(inspect.explain, request);
  }

  /** A page of operations, of all tenants unless one is named. */
  list(request: ListRequest = {}): Promise<Page> {
    return this.#ask(list, request);
  }

  /** The other operations on an operation's target, and in its conversation. */
  related(request: OperationRef): Promise<Related> {
    return this.#ask(related, request);
  }

  /** What waits for a person, most urgent first, with totals. */
  inbox(request: InboxRequest = {}): Promise<Inbox> {
    return this.#ask(inbox, request);
  }

  /** The item of the filtered inbox that follows this one, if there is any other. */
  nextInInbox(request: NextRequest): Promise<Waiting | undefined> {
    return this.#ask(nextInInbox, request);
  }

  /** Operations, duplicates stopped and doubt settled, over the last day and week. */
  overview(request: OverviewRequest = {}): Promise<Overview> {
    return this.#ask(overview, request);
  }

  /** What the guard would have done to the calls that ran under `observe`, and what to change before it is switched on. */
  observed(request: ObservedRequest = {}): Promise<Observed> {
    return this.#ask(observed, request);
  }

  /** All pauses, or those that hold for one tenant. */
  pauses(request: { tenant?: string } = {}): Promise<Pause[]> {
    return this.#ask(inspect.pauses, request);
  }

  /** @internal Any command, for the ways in that are made from the list of them. */
  runCommand<Schema extends z.ZodObject, Result extends Answer>(
    command: CommandSpec<Schema, Result>,
    request: unknown,
    confinedTo?: string,
  ): Promise<Result> {
    return this.#ask(runCommand<Schema, Result>, command, request, confinedTo);
  }

  /** Refolds every operation's events and compares them with its stored state. It changes nothing. */
  verify(request: VerifyRequest = {}): Promise<Verified> {
    return this.#ask(verify, request);
  }

  /** Prometheus text: what is unfinished in the ledger, and what this client or its worker has done. */
  metrics(): Promise<string> {
    return this.#metrics.text();
  }

  /** Waits for inline requests in flight. Operations go on without it. A worker's client is closed by the worker, and this does nothing. */
  async close(): Promise<void> {
    await this.#close?.();
  }

  /** A client that observes is made before its ledger is open. */
  #ask<Given extends unknown[], T>(
    work: (context: Context, ...given: Given) => Promise<T>,
    ...given: Given
  ): Promise<T> {
    return this.#context.ledger.whenOpen(() => work(this.#context, ...given));
  }
}
