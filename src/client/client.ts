import type { z } from 'zod';
import type { Answer, Answered } from '../commands/answer';
import { approve } from '../commands/approve';
import { batch, type Batched, type BatchRequest } from '../commands/batch';
import { cancel, type CancelRequest } from '../commands/cancel';
import { clearFlag, type ClearFlagRequest } from '../commands/clear-flag';
import { confirm, type ConfirmObjectRequest, type ConfirmRequest } from '../commands/confirm';
import { deny } from '../commands/deny';
import { erase, type Erased, type EraseRequest } from '../commands/erase';
import type { Kept } from '../commands/late-word';
import { markReported, type Reported, type ReportedRequest } from '../commands/mark-reported';
import { pause, type Pause, type Paused, type PauseRequest } from '../commands/pause';
import { prune, type PruneRequest } from '../commands/prune';
import { recheck, type Rechecked, type RecheckRequest } from '../commands/recheck';
import { reconcile, type ReconcileRequest } from '../commands/reconcile';
import { reportFailure, type FailObjectRequest, type FailureRequest } from '../commands/report-failure';
import { reportObject, type ReportObjectRequest } from '../commands/report-object';
import type { ReviewRequest } from '../commands/request';
import { resume, type Resumed, type ResumeRequest } from '../commands/resume';
import { retry, type RetryRequest } from '../commands/retry';
import { unsubscribe, type Unsubscribed, type UnsubscribeRequest } from '../commands/unsubscribe';
import { runCommand, type CommandSpec } from '../commands/command';
import { namesOf, type Action } from '../domain/action/definition';
import type { Duration } from '../domain/duration';
import { OncewardError, parse } from '../domain/errors';
import type { Event } from '../domain/operation/events';
import type { Outcome } from '../domain/operation/outcome';
import { outcomeOf } from '../ledger/operations/read';
import { RemoteCalls } from '../agents/tools/remote-calls';
import { Turn, type TurnOptions } from '../agents/turns/turn';
import { waitField } from '../engine/admission/call';
import { find, type Context, type OperationRef } from '../engine/context';
import { inbox, nextInInbox, type Inbox, type InboxRequest, type NextRequest, type Waiting } from '../queries/inbox';
import * as inspect from '../queries/inspect';
import { list, type ListRequest, type Page } from '../queries/list';
import { overview, type Overview, type OverviewRequest } from '../queries/overview';
import { related, type Related } from '../queries/related';
import { verify, type Verified, type VerifyRequest } from '../queries/verify';
import { runUntilRest } from '../engine/run';
import { submit, type RunRequest, type SubmitRequest } from '../engine/submit';
import { logActivity } from '../telemetry/log';
import { Metrics } from '../telemetry/metrics';
import { Tokens } from '../ledger/tokens';

const waitSchema = inspect.refSchema.extend({ wait: waitField });

/** What backends and operators call. It throws only `OncewardError`. */
export class Client {
  /** Credentials for `onceward serve`. */
  readonly tokens: Tokens;
  /** @internal Behind `/v1/attempts`. */
  readonly remoteCalls: RemoteCalls;
  readonly #context: Context;
  readonly #metrics: Metrics;
  readonly #close?: () => Promise<void>;

  /** Use `createClient`, or a worker's `client`. */
  constructor(context: Context, close?: () => Promise<void>) {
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
    return submit(this.#context, action, request, true) as Promise<Outcome<Result>>;
  }

  /** `run` without the wait. */
  submit<Schema extends z.ZodType, Result>(
    action: Action<Schema, Result>,
    request: SubmitRequest<z.input<Schema>>,
  ): Promise<Outcome<Result>> {
    return submit(this.#context, action, request, false) as Promise<Outcome<Result>>;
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
    return new Turn(this.#context, options);
  }

  /**
   * Waits until the operation is closed or needs a person, for 30 seconds by default. Given its action, an inline client
   * takes the steps that are due meanwhile.
   */
  async wait(request: OperationRef & { wait?: Duration }, action?: Action): Promise<Outcome> {
    const { wait, ...ref } = parse(waitSchema, request, 'request');
    const row = await find(this.#context, ref);
    // Another action would send this operation's payload to the wrong place.
    if (action && !namesOf(action).includes(row.action)) {
      throw new OncewardError('invalid_input', `The action of ${row.id} is ${row.action}, not ${action.name}.`);
    }
    return outcomeOf(await runUntilRest(this.#context, row, { wait, action }));
  }

  /** The outcome with its frozen request. */
  get(request: OperationRef): Promise<inspect.Operation> {
    return inspect.get(this.#context, request);
  }

  /** Everything that happened to the operation, in order. */
  events(request: OperationRef): Promise<Event[]> {
    return inspect.events(this.#context, request);
  }

  /** Which layers tried to do it twice, and what an operator may decide now. */
  explain(request: OperationRef): Promise<inspect.Explanation> {
    return inspect.explain(this.#context, request);
  }

  /** A page of operations, of all tenants unless one is named. */
  list(request: ListRequest = {}): Promise<Page> {
    return list(this.#context, request);
  }

  /** The other operations on an operation's target, and in its conversation. */
  related(request: OperationRef): Promise<Related> {
    return related(this.#context, request);
  }

  /** What waits for a person, most urgent first, with totals. */
  inbox(request: InboxRequest = {}): Promise<Inbox> {
    return inbox(this.#context, request);
  }

  /** The item of the filtered inbox that follows this one, if there is any other. */
  nextInInbox(request: NextRequest): Promise<Waiting | undefined> {
    return nextInInbox(this.#context, request);
  }

  /** Operations, duplicates stopped and doubt settled, over the last day and week. */
  overview(request: OverviewRequest = {}): Promise<Overview> {
    return overview(this.#context, request);
  }

  /** All pauses, or those that hold for one tenant. */
  pauses(request: { tenant?: string } = {}): Promise<Pause[]> {
    return inspect.pauses(this.#context, request);
  }

  /** @internal Any command, for the ways in that are made from the list of them. */
  runCommand<Schema extends z.ZodObject, Result extends Answer>(
    command: CommandSpec<Schema, Result>,
    request: unknown,
    confinedTo?: string,
  ): Promise<Result> {
    return runCommand(this.#context, command, request, confinedTo);
  }

  /**
   * Lets an operation that awaits approval run. Like every command, it says what it really changed.
   *
   * @example
   * const { change, message } = await client.approve({ tenant: 'acme', operationId, by: 'ada' });
   */
  approve(request: ReviewRequest): Promise<Answered> {
    return this.runCommand(approve, request);
  }

  /** Closes an operation that awaits approval, with nothing sent. */
  deny(request: ReviewRequest): Promise<Answered> {
    return this.runCommand(deny, request);
  }

  /** Stops further attempts, a retry's too. The status becomes `cancelled` only if nothing can have happened. */
  cancel(request: CancelRequest): Promise<Answered> {
    return this.runCommand(cancel, request);
  }

  /** Makes a failed operation's one successor, however often it is called. That awaits approval if it may be a duplicate. */
  retry(request: RetryRequest): Promise<Answered> {
    return this.runCommand(retry, request);
  }

  /** Records an operator's decision. One that the rules refuse throws `conflict`. */
  reconcile(request: ReconcileRequest): Promise<Answered> {
    return this.runCommand(reconcile, request);
  }

  /** Records an object that an operator found, whatever the status. It is flagged if that is a surprise. */
  reportObject(request: ReportObjectRequest): Promise<Answered> {
    return this.runCommand(reportObject, request);
  }

  /** Clears the flag that the operator saw. It undoes nothing at the provider. */
  clearFlag(request: ClearFlagRequest): Promise<Answered> {
    return this.runCommand(clearFlag, request);
  }

  /** Records a provider's word that it happened, such as a webhook. Safe to repeat, in any order. */
  confirm(request: ConfirmRequest): Promise<Answered>;
  confirm(request: ConfirmRequest | ConfirmObjectRequest): Promise<Answered | Kept>;
  confirm(request: ConfirmRequest | ConfirmObjectRequest): Promise<Answered | Kept> {
    return this.runCommand(confirm, request);
  }

  /**
   * Records a provider's word that it failed, even after a success. Safe to repeat, in any order.
   *
   * @example
   * await client.reportFailure({ tenant: 'acme', objectId: 're_1', reason: 'The card has expired.', source: 'webhook' });
   */
  reportFailure(request: FailureRequest): Promise<Answered>;
  reportFailure(request: FailureRequest | FailObjectRequest): Promise<Answered | Kept>;
  reportFailure(request: FailureRequest | FailObjectRequest): Promise<Answered | Kept> {
    return this.runCommand(reportFailure, request);
  }

  /** Says that the user has been told how it ended, so that asking for the same again is a second wish. */
  markReported(request: ReportedRequest): Promise<Reported> {
    return this.runCommand(markReported, request);
  }

  /** Has open operations looked up again, and resent under the same key where that is still safe. */
  recheck(request: RecheckRequest): Promise<Rechecked> {
    return this.runCommand(recheck, request);
  }

  /** Approves, denies or rechecks up to 500 operations. Each has its own result, and one that fails stops no other. */
  batch(request: BatchRequest): Promise<Batched> {
    return this.runCommand(batch, request);
  }

  /** Stops new attempts of an action, and spends none. Lookups and attempts in flight go on. */
  pause(request: PauseRequest): Promise<Paused> {
    return this.runCommand(pause, request);
  }

  /** Lifts the pause of exactly this action and tenant, and wakes what waited on it. */
  resume(request: ResumeRequest): Promise<Resumed> {
    return this.runCommand(resume, request);
  }

  /** Removes personal data from closed operations, and reports those that it had to leave. */
  erase(request: EraseRequest): Promise<Erased> {
    return this.runCommand(erase, request);
  }

  /** `erase` for everything that closed long enough ago. */
  prune(request: PruneRequest): Promise<Erased> {
    return this.runCommand(prune, request);
  }

  /** Stops queueing for a hook that no worker has any more, and drops its undelivered notices. */
  unsubscribe(request: UnsubscribeRequest): Promise<Unsubscribed> {
    return this.runCommand(unsubscribe, request);
  }

  /** Refolds every operation's events and compares them with its stored state. It changes nothing. */
  verify(request: VerifyRequest = {}): Promise<Verified> {
    return verify(this.#context, request);
  }

  /** Prometheus text: what is unfinished in the ledger, and what this client or its worker has done. */
  metrics(): Promise<string> {
    return this.#metrics.text();
  }

  /** Waits for inline requests in flight. Operations go on without it. A worker's client is closed by the worker, and this does nothing. */
  async close(): Promise<void> {
    await this.#close?.();
  }
}
